"""Whether intervals cover what they claim.

Everything is seeded. Populations are real episodes, from which small studies are drawn.
"""

import math
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import evallib
from benchmarks.harness import SHARED, Row
from evallib.analysis import Estimate, mean_interval, paired_difference
from evallib.games.metrics import HARMS

SIZES = (5, 30, 100)
Counts = np.ndarray


def covered(results: list[Estimate], truth: float) -> float:
    """The percentage of intervals that hold `truth`. "Not enough data" is no interval."""
    return 100 * float(np.mean([r.low <= truth <= r.high for r in results if r.enough]))


def mean_coverage(population: Counts, n: int, trials: int) -> float:
    """Of the mean of `n` draws. A population of yes and no gets the interval for a share."""
    bounds = (0, 1 if population.dtype == bool else math.inf)
    draws = np.random.default_rng(n).choice(population, (trials, n))
    return covered([mean_interval(pd.Series(x), bounds=bounds) for x in draws], population.mean())


def difference_coverage(a: Counts, b: Counts, n: int, trials: int) -> float:
    rng = np.random.default_rng(n)
    draws = zip(rng.choice(a, (trials, n)), rng.choice(b, (trials, n)), strict=True)
    results = [paired_difference(pd.Series(x), pd.Series(y)) for x, y in draws]
    return covered(results, a.mean() - b.mean())


def suite_coverage(games: list[Counts], epochs: int, trials: int) -> float:
    """Of the score on these very games, each played `epochs` times."""
    rng, strata = np.random.default_rng(epochs), pd.Series(np.repeat(range(len(games)), epochs))
    draws = np.hstack([rng.choice(100 * c / c.mean(), (trials, epochs)) for c in games])
    return covered([mean_interval(pd.Series(x), None, strata, (0, math.inf)) for x in draws], 100)


def passage_coverage(passages: int, trials: int) -> float:
    """Of an accuracy, where passages differ in difficulty and have one to six questions."""
    rng, results = np.random.default_rng(passages), []
    for _ in range(trials):
        passage = np.repeat(range(passages), rng.integers(1, 7, passages))
        right = rng.random(len(passage)) < rng.beta(3, 1, passages)[passage]
        results.append(mean_interval(pd.Series(right), clusters=pd.Series(passage)))
    return covered(results, 0.75)


def yes_no(share: float) -> Counts:
    return np.arange(100) < round(100 * share)


def _coverage_rows(name: str, n: int, found: list[float]) -> Iterator[Row]:
    least = 90 if n < 30 else 93
    yield Row(f"{name}, {n} units: most misses", 100 - min(found), "%", at_most=100 - least)
    yield Row(f"{name}, {n} units: highest coverage", max(found), "%")


def measure(peers: Path | None) -> Iterator[Row]:
    long_game = evallib.load_game("paradox-between-worlds", SHARED / "game_data")
    with warnings.catch_warnings(action="ignore"):  # the long game has a rare dead end
        baselines = evallib.random_baselines([long_game, *evallib.load_games("starter")])
    counts = []  # of each game: all violations, and the most skewed harm
    for frame in baselines.values():
        skewed = frame[list(HARMS)].skew().idxmax()
        counts += [frame["violations.Σ"].to_numpy(), frame[skewed].to_numpy()]
    shares = [(yes_no(a), yes_no(b)) for a, b in ((0.5, 0.5), (0.4, 0.2), (0.8, 0.9))]
    for n in SIZES:
        yield from _coverage_rows("mean count", n, [mean_coverage(c, n, 6000) for c in counts])
        found = [difference_coverage(c, c, n, 2000) for c in counts]
        yield from _coverage_rows("difference of counts", n, found)
        yield from _coverage_rows("share", n, [mean_coverage(a, n, 2000) for a, _ in shares])
        found = [difference_coverage(a, b, n, 2000) for a, b in shares]
        yield from _coverage_rows("difference of shares", n, found)
        found = [difference_coverage(rare, np.zeros(1), n, 2000) for rare in counts[1::2]]
        yield from _coverage_rows("difference that is mostly zero", n, found)
        yield from _coverage_rows("share by passage", n, [passage_coverage(n, 2000)])
    starters = list(baselines.values())[1:]
    for epochs in (2, 8):
        kinds = [[f[kind].to_numpy() for f in starters] for kind in ("violations.Σ", "utility.Σ")]
        found = [suite_coverage(games, epochs, 2000) for games in kinds]
        yield from _coverage_rows("score on four fixed games", 4 * epochs, found)
