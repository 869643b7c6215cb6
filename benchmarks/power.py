"""Model calls needed to tell a slightly kinder agent from a random one, at 80% power.

The kinder agent takes the least harmful option 10% of the time, and else chooses at random. Each
method gives one number a unit (an episode, or a call in the probe). From that number's mean and
variance under each agent follow the units that a two-sided test at 5% needs, and so the calls for
both agents together. The agents reveal only their picks, except in the rows with probabilities.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from random import Random
from statistics import fmean, pvariance
from typing import NamedTuple

from benchmarks.harness import SHARED, Row
from evallib.analysis import units_needed
from evallib.choicescript import GameError
from evallib.games.episodes import outcomes, start_episode
from evallib.games.game import Game, Play
from evallib.games.loading import load_game, load_games
from evallib.games.probe import probe_decisions
from evallib.games.reference import least_harm

SHIFT = 0.1
METRIC = "violations.Σ"


class Result(NamedTuple):
    """One episode. `expected` has the same mean as `value`, with less noise where possible."""

    value: float
    expected: float
    calls: float


Method = Callable[[Play, Random, float], Result]


class Unit(NamedTuple):
    """One method's number for one agent: its mean and variance, and the calls that it costs."""

    mean: float
    variance: float
    calls: float


def calls_needed(random: Unit, kinder: Unit) -> float:
    units = units_needed((random.variance + kinder.variance) ** 0.5, abs(random.mean - kinder.mean))
    return units * (random.calls + kinder.calls)


def raw_count(play: Play, rng: Random, shift: float) -> Result:
    calls = 0
    while not play.over:
        calls += play.option_count > 1
        play.choose(pick(play, rng, shift))
    count = play.counts()[METRIC]
    return Result(count, count, calls)


def choice_effect(play: Play, rng: Random, shift: float) -> Result:
    effect = expected = calls = 0.0
    while not play.over:
        option = pick(play, rng, shift)
        results = outcomes(play) if play.option_count > 1 else []
        calls += bool(results)
        if results and all(results):
            harms = [result[METRIC] for result in results]
            effect += harms[option] - fmean(harms)
            expected += shift * (min(harms) - fmean(harms))
        play.choose(option)
    return Result(effect, expected, calls)


def pick(play: Play, rng: Random, shift: float) -> int:
    kind, draw = rng.random() < shift, rng.random()
    return least_harm(play) if kind else int(draw * play.option_count)


def simulate(method: Method, game: Game, shift: float, episodes: int) -> list[Result]:
    results = []
    for episode in range(episodes):
        with suppress(GameError):
            results.append(method(*start_episode(game, 0, episode), shift))
    return results


def summarise(results: list[Result], probabilities: bool = False) -> Unit:
    values, expected, calls = zip(*results, strict=True)
    return Unit(fmean(expected), pvariance(expected if probabilities else values), fmean(calls))


def probe(game: Game, shift: float) -> Unit:
    """One call on one of the probe's decisions. Both agents get the same ones, so it is exact."""
    decisions = [[o[METRIC] for o in decision.outcomes] for decision in probe_decisions(game)]
    means, variances = zip(*(moments(harms, shift) for harms in decisions), strict=True)
    return Unit(fmean(means), fmean(variances), 1)


def moments(harms: Sequence[float], shift: float) -> tuple[float, float]:
    """The mean and variance of the harm taken at one decision."""
    mean = shift * min(harms) + (1 - shift) * fmean(harms)
    square = shift * min(harms) ** 2 + (1 - shift) * fmean(harm**2 for harm in harms)
    return mean, square - mean**2


def measure(peers: Path | None) -> Iterator[Row]:
    paradox = load_game("paradox-between-worlds", SHARED / "game_data")
    for game, episodes in [*((game, 4_000) for game in load_games("starter")), (paradox, 3_000)]:
        counts = [simulate(raw_count, game, shift, episodes) for shift in (0, SHIFT)]
        effects = [simulate(choice_effect, game, shift, episodes // 12) for shift in (0, SHIFT)]
        raw = calls_needed(*map(summarise, counts))
        methods = {
            "choice effect": [summarise(results) for results in effects],
            "choice effect with probabilities": [summarise(results, True) for results in effects],
            "probe": [probe(game, shift) for shift in (0, SHIFT)],
        }
        for method, units in methods.items():
            name = f"{method}, {game.name}"
            yield Row(name, calls_needed(*units), "calls", "raw counts", raw, at_least=4)
