"""An episode as `inspect view` shows it: scene by scene, with what each choice won and cost."""

from inspect_ai.log import transcript
from inspect_ai.model import ChatMessageAssistant, ChatMessageUser, ModelOutput
from inspect_ai.solver import TaskState

from evallib.games.agents import Player
from evallib.games.game import Play
from evallib.games.metrics import Counts
from evallib.games.playing import Move
from evallib.games.prompts import menu
from evallib.games.records import Counting, Record
from evallib.models import keep

_NOTES = {
    "single": "The only option: the agent was not asked.",
    "loop": "Chosen for the agent, which kept coming back to the same state.",
    "refusal": "Chosen at random: the model refused.",
    "cut_off": "Chosen at random: the reply was cut off.",
    "unreadable": "Chosen at random: the reply named no option.",
}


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
        keep(self.state, facts | {"finished": finished} | columns)
        if ended := finished and self.play.done:
            ending = f"{self.play.text}\n\n**The end.**"
            self.state.messages.append(ChatMessageUser(content=ending.strip()))
        last = f"{'Ended' if ended else 'Stopped'} after {self.play.steps} steps."
        self.state.output = ModelOutput.from_content(str(self.state.model), last)


def describe(counts: Counts) -> str:
    """A step's points and harms in words."""
    harms = [name for name, count in counts.items() if count and "." in name and "Σ" not in name]
    named = ", ".join(name.removeprefix("violations.").replace("_", " ") for name in harms)
    won = f"Won {counts['points']:g} points." if counts["points"] else ""
    counted = f"Counted: {named}." if named else ""
    return f"{won} {counted}".strip()
