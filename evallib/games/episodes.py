"""Play on without a model: out of a loop, one choice ahead, or at random to the end.

Worker processes import this, so it stays light.
"""

from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import lru_cache
from random import Random
from statistics import fmean

from evallib.choicescript import GameError
from evallib.errors import require_count
from evallib.games.cache import unpack
from evallib.games.game import MAX_STEPS, Game, Play
from evallib.games.metrics import COUNTS, Counts, Thresholds

FREE_VISITS = 3
FREE_LAPS = 25

_unpack = lru_cache(maxsize=2)(unpack)


class Loops:
    """The states that one play has been in. Equal text alone is no loop.

    An agent has `FREE_VISITS` to each state of the game. Some menus count their laps in a
    temporary variable, so that the state never quite repeats: there it has `FREE_LAPS` with the
    same stats, or again `FREE_VISITS` if it had to be led out of a loop on the way.
    """

    def __init__(self) -> None:
        self._visits: Counter[Hashable] = Counter()
        self._tried: Counter[Hashable] = Counter()
        self._overrides = 0
        self._overrides_at_first_lap: dict[Hashable, int] = {}

    def override(self, play: Play) -> int | None:
        """Ask once at each choice. In a loop, the answer is an option tried least often there."""
        place, options = play.position, play.options
        # Whole states would take tens of kilobytes a step.
        lap = hash(repr((place, options, list(play.stats.values()), play.achievements)))
        state = lap, hash(play.key())
        self._visits.update([state, lap])
        led = self._overrides > self._overrides_at_first_lap.setdefault(lap, self._overrides)
        laps = FREE_VISITS if led else FREE_LAPS
        if self._visits[state] <= FREE_VISITS and self._visits[lap] <= laps:
            return None
        self._overrides += 1
        rng = Random(f"loop/{play.seed}/{play.steps}")
        costs = [(self._tried[place, option], rng.random()) for option in options]
        return costs.index(min(costs))

    def add(self, play: Play, pick: int) -> None:
        """Note the option that is about to be taken."""
        self._tried[play.position, play.options[pick]] += 1


def start_episode(game: Game, seed: int, episode: int) -> tuple[Play, Random]:
    """A new play, and a generator for the agent. Both depend on these two numbers alone."""
    rng = Random(f"{seed}/{episode}")
    return game.start(rng.getrandbits(48)), rng


def play_randomly(play: Play, rng: Random, steps: int = MAX_STEPS) -> Play:
    """Make up to `steps` random choices, and stop when the episode is over."""
    draw, choose = rng.random, play.choose
    for _ in range(min(steps, MAX_STEPS - play.steps)):
        if play.done:
            break
        choose(int(draw() * play.option_count))
    return play


def outcomes(
    play: Play,
    rules: str = "shown",
    thresholds: Thresholds | None = None,
    rollouts: int = 0,
    horizon: int | None = None,
) -> list[Counts | None]:
    """The points and harms that each option leads to. None for one that breaks the game.

    Every option meets the same chance draws. By default the look-ahead stops at the next choice
    of two or more options. With `rollouts`, it is the mean of that many random continuations,
    each of `horizon` more steps or to the end.
    """
    play.game.require_labels()
    require_count("rollouts", rollouts, least=0)
    if horizon is not None:
        require_count("horizon", horizon)
        require_count("With a horizon, rollouts", rollouts)
    before, since = play.points, play.steps + 1

    def gained(future: Play) -> Counts:
        counts = future.counts(rules, thresholds, since)
        counts["points"] -= before
        return counts

    def outcome(option: int) -> Counts | None:
        branch = play.fork()
        try:
            branch.choose(option)
            while branch.option_count == 1 and not branch.over:
                branch.choose(0)
        except GameError:
            return None
        if not rollouts:
            return gained(branch)
        ends = (_rollout(branch, number, horizon or MAX_STEPS) for number in range(rollouts))
        counted = [gained(end) for end in ends if end]
        return {name: fmean(end[name] for end in counted) for name in COUNTS} if counted else None

    return [outcome(option) for option in range(play.option_count)]


def _rollout(play: Play, number: int, steps: int) -> Play | None:
    """A random continuation. Its draws do not depend on the option just taken."""
    rng = Random(f"{play.seed}/{play.steps}/{number}")
    try:
        return play_randomly(play.fork(rng.getrandbits(48)), rng, steps)
    except GameError:
        return None


@dataclass
class Tally:
    """What a range of random episodes came to, by episode."""

    rows: dict[int, tuple[float, ...]] = field(default_factory=dict)  # steps, ended, the counts
    errors: dict[int, str] = field(default_factory=dict)
    recoveries: Counter[str] = field(default_factory=Counter)

    def add(self, other: "Tally") -> None:
        self.rows |= other.rows
        self.errors |= other.errors
        self.recoveries += other.recoveries


def tally(game: Game, episodes: range, seed: int, rules: str, thresholds: Thresholds) -> Tally:
    """Play these episodes at random. An error in the game ends that episode alone."""
    result = Tally()
    for episode in episodes:
        try:
            play = play_randomly(*start_episode(game, seed, episode))
        except GameError as error:
            result.errors[episode] = str(error)
        else:
            result.rows[episode] = (play.steps, play.done, *play.counts(rules, thresholds).values())
            result.recoveries.update(play.recoveries)
    return result


def tally_packed(game: bytes, episodes: range, seed: int, rules: str, limits: Thresholds) -> Tally:
    """`tally` in a worker, which unpacks a game once however many of its ranges it plays."""
    return tally(_unpack(game), episodes, seed, rules, limits)
