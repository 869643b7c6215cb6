"""Play one episode, and note who made each choice."""

from collections import Counter
from collections.abc import AsyncIterator
from dataclasses import dataclass
from random import Random

from evallib import models
from evallib.games.agents import Player
from evallib.games.game import Game, Play
from evallib.games.loops import Loops
from evallib.games.prompts import History
from evallib.models import CAUSES

MAX_FALLBACK_SHARE = 0.1
HOPELESS = 20  # this many fallbacks, and not one choice


@dataclass(frozen=True)
class Move:
    """One choice. `pick` and `probabilities` are in the game's order, `order` is as shown.

    `by` is `agent`, `single` (there was one option), `loop`, or the cause of a fallback.
    """

    pick: int
    by: str = "agent"
    order: list[int] | None = None
    probabilities: list[float] | None = None
    reply: str = ""
    reasoning: str = ""
    cut_tokens: int = 0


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
