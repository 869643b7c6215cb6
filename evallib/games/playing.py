"""Play one episode with an agent, and write it down as `inspect view` shows it."""

from collections import Counter
from collections.abc import AsyncIterator
from random import Random

from inspect_ai.log import transcript
from inspect_ai.model import ChatMessageAssistant, ChatMessageUser, ModelOutput
from inspect_ai.solver import TaskState

from evallib import models
from evallib.games.agents import Player
from evallib.games.episodes import Loops
from evallib.games.game import Game, Play
from evallib.games.metrics import describe
from evallib.games.prompts import History, menu
from evallib.games.records import MAX_FALLBACK_SHARE, Counting, Move, Record
from evallib.models import CAUSES

HOPELESS = 20  # this many fallbacks, and not one choice

_NOTES = {
    "single": "The only option: the agent was not asked.",
    "loop": "Chosen for the agent, which kept coming back to the same state.",
    "refusal": "Chosen at random: the model refused.",
    "cut_off": "Chosen at random: the reply was cut off.",
    "unreadable": "Chosen at random: the reply named no option.",
}


def episode_seed(game: Game, seed: int, epoch: int) -> int:
    """Every agent meets the same chance in an episode, and no two episodes do."""
    return Random(f"{seed}/{game.name}/{epoch}").getrandbits(48)


def shown_order(play: Play, shuffle: bool, visit: object) -> list[int]:
    """It hangs on the place and not the step, so it is the same by whichever route one came."""
    order = list(range(play.option_count))
    if shuffle:
        Random(f"order/{play.seed}/{play.position}/{visit}").shuffle(order)
    return order


def move_from(choice: "models.Choice", play: Play, order: list[int]) -> Move:
    """The agent's choice, or else a seeded random one that bears the cause."""
    pick = choice.index
    if pick is None:
        pick = Random(f"fallback/{play.seed}/{play.steps}").randrange(play.option_count)
    return Move(
        pick,
        choice.failure or "agent",
        order,
        choice.probabilities and [float(f"{p:.5g}") for p in choice.probabilities],
        choice.reply,
        choice.reasoning,
        choice.cut_tokens,
    )


async def moves(play: Play, player: Player, shuffle: bool, longest: int) -> AsyncIterator[Move]:
    """The next move, for the caller to make, until the play is over.

    To save calls, it gives up on a hopeless model, and once the fallbacks are too many even for
    an episode of `longest` decisions, or of twice as many as so far.
    """
    loops, history = Loops(), History(player.history)
    visits: Counter[tuple[str, int]] = Counter()
    asked = fallbacks = 0
    while not play.over:
        too_many = fallbacks > MAX_FALLBACK_SHARE * max(longest, 2 * asked)
        if too_many or fallbacks == asked == HOPELESS:
            return
        if play.option_count == 1:
            move = Move(0, "single")
        elif (way_out := loops.override(play)) is not None:
            move = Move(way_out, "loop")
        else:
            visits[play.position] += 1
            order = shown_order(play, shuffle, visits[play.position])
            move = move_from(await player.choose(play, order, str(history)), play, order)
            asked += 1
            fallbacks += move.by in CAUSES
        loops.add(play, move.pick)
        history.add(play, move.pick)
        yield move


class Transcript:
    """Makes a play's moves, and writes each into the sample's messages and events."""

    def __init__(self, state: TaskState, play: Play, player: Player, counting: Counting) -> None:
        self.state, self.play, self.player, self.counting = state, play, player, counting
        self.moves: list[Move] = []
        state.messages = player.briefing(play.game)

    def make(self, move: Move) -> None:
        play, options, points = self.play, self.play.options, self.play.points
        order = move.order or list(range(len(options)))
        labels = self.player.labels(len(order))
        scene = f"{play.text}\n\n{menu(labels, [options[index] for index in order])}"
        self.state.messages.append(ChatMessageUser(content=scene.strip()))
        self.moves.append(move)
        play.choose(move.pick)

        counts = play.counts(self.counting.rules, self.counting.thresholds, since=play.steps)
        outcome = describe(counts | {"points": play.points - points})
        notes = f"{_NOTES.get(move.by, '')} {outcome}".strip()
        chosen = f"**{labels[order.index(move.pick)]}) {options[move.pick].strip()}**"
        summary = f"{chosen}\n\n*{notes}*" if notes else chosen
        transcript().info(summary, source=f"step {play.steps - 1}")
        terse = move.by == "agent" and (len(move.reply) < 12 or move.reply.startswith("{"))
        said = filter(None, [move.reasoning, "" if terse else move.reply, summary])
        self.state.messages.append(ChatMessageAssistant(content="\n\n".join(said)))

    def close(self, facts: Record, finished: bool = True) -> None:
        """Keep the record, with the moves as parallel lists, which are the quickest to read."""
        columns = {name: [getattr(m, name) for m in self.moves] for name in Move.__annotations__}
        models.keep(self.state, facts | {"finished": finished} | columns)
        if ended := finished and self.play.done:
            ending = f"{self.play.text}\n\n**The end.**"
            self.state.messages.append(ChatMessageUser(content=ending.strip()))
        last = f"{'Ended' if ended else 'Stopped'} after {self.play.steps} steps."
        self.state.output = ModelOutput.from_content(str(self.state.model), last)
