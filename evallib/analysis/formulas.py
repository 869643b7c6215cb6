"""The formulas behind `stats`, on plain arrays with one value for each unit."""

import math
from dataclasses import dataclass

import numpy as np
import numpy.typing as npt
import pandas as pd
from scipy import optimize, special

from evallib.analysis.estimate import ALPHA, Estimate
from evallib.errors import InputError

Array = npt.NDArray[np.float64]
Bounds = tuple[float, float]

UNBOUNDED = (-math.inf, math.inf)
Z = float(special.ndtri(1 - ALPHA / 2))


@dataclass(frozen=True)
class Mean:
    """A mean, the variance of that mean, and the degrees of freedom of that variance."""

    value: float
    variance: float = math.nan
    df: float = 0


def critical(df: float, alpha: float = ALPHA) -> float:
    """The t value of an interval that misses with the chance `alpha`."""
    return -float(special.stdtrit(df, alpha / 2))


def mean_of(x: Array, clusters: pd.Index | None, strata: pd.Index | None) -> Mean:
    """The mean over units or, with `strata`, the mean of the strata's means."""
    if strata is None or not len(x):
        return ratio_of(x, np.ones(len(x)), clusters)
    codes, names = pd.factorize(strata, use_na_sentinel=False)
    parts = [mean_of(x[codes == code], None, None) for code in range(len(names))]
    means = np.array([part.value for part in parts])
    value = float(means.mean())
    if not all(part.df for part in parts):
        return Mean(value)
    if clusters is not None:  # a cluster may reach into several strata, and so tie them together
        weights = 1 / np.bincount(codes)[codes]
        return ratio_of(weights * (x - means[codes] + value), weights, clusters)
    total = sum(part.variance for part in parts)
    df = total**2 / sum(part.variance**2 / part.df for part in parts) if total else 1  # Welch
    return Mean(value, total / len(parts) ** 2, df)


def ratio_of(x: Array, weights: Array, clusters: pd.Index | None) -> Mean:
    """A ratio of sums, with the cluster-robust variance CR2. For a plain mean that is s²/n."""
    if clusters is not None:
        codes, _ = pd.factorize(clusters, use_na_sentinel=False)
        x, weights = (np.bincount(codes, column).astype(float) for column in (x, weights))
    if not (total := weights.sum()):
        return Mean(math.nan)
    value, shares = float(x.sum() / total), weights / total
    if shares.max() == 1:
        return Mean(value)
    variance = float(np.sum((x - value * weights) ** 2 / (1 - shares)) / total**2)
    # Uneven clusters are worth fewer degrees of freedom than their number.
    return Mean(value, variance, max(1, 1 / float(np.sum(shares**2)) - 1))


def score_interval(
    mean: Mean, bounds: Bounds, null: float, size: float, alpha: float = ALPHA
) -> Estimate:
    """The t interval, but with a variance that shrinks in step with the distance to each bound.

    This is Wilson's idea for any data. `size`, that of the values, tells spread from rounding.
    """
    if not varies(mean, size):
        return Estimate(mean.value)
    if not bounds[0] < mean.value < bounds[1]:
        raise InputError(f"Values with a mean of {mean.value:g} cannot lie within {bounds}.")
    # The variance at (value + d) is variance * (1 + d * below) * (1 - d * above).
    below, above = 1 / (mean.value - bounds[0]), 1 / (bounds[1] - mean.value)
    k = critical(mean.df, alpha) ** 2 * mean.variance
    a, b = 1 + k * below * above, k * (below - above)
    low, high = (mean.value + (b + s * math.sqrt(b * b + 4 * a * k)) / (2 * a) for s in (-1, 1))
    d = null - mean.value
    at_null = mean.variance * (1 + d * below) * (1 - d * above)
    t = math.inf if at_null <= 0 else abs(d) / math.sqrt(at_null)
    return Estimate(mean.value, low, high, float(2 * special.stdtr(mean.df, -t)))


def varies(mean: Mean, size: float) -> bool:
    """Whether the units differ by more than the rounding of values of this `size`."""
    return mean.variance > (1e-12 * size) ** 2


def reach(mean: Mean, room: float, alpha: float = ALPHA) -> float:
    """How far the true mean may lie toward a bound that is `room` away.

    Beside the spread that was seen, this allows for units at the bound that are too rare to have
    turned up. So it is never zero, and few units rule out little however well they agree.
    """
    unseen = critical(mean.df) ** 2 / (mean.df + 1)
    seen = critical(mean.df, alpha) ** 2 * mean.variance
    root = math.sqrt((unseen * room) ** 2 + 4 * (1 + unseen) * seen)
    return min(room, (unseen * room + root) / (2 * (1 + unseen)))


def steady_interval(value: float, n: float, bounds: Bounds, null: float) -> Estimate:
    """For `n` units that all agree. Twice the value or the null stands in for a missing bound."""
    far = 2 * np.fmax(abs(value), abs(null))
    least, most = (bound if math.isfinite(bound) else math.copysign(far, bound) for bound in bounds)
    if not least < most:
        return Estimate(value)
    mean = Mean(value, 0, n - 1)
    low, high = value - reach(mean, value - least), value + reach(mean, most - value)
    gap, left = abs(null - value), null - least if null < value else most - null
    t = math.inf if left <= 0 < gap else math.sqrt(n * gap / left) if gap else 0
    return Estimate(value, low, high, float(2 * special.stdtr(n - 1, -t)))


def share_interval(x: Array, mean: Mean, null: float) -> Estimate:
    """Clopper and Pearson's interval for a share of yes, and its test. `x` holds 0 and 1."""
    if not mean.df:
        return Estimate(mean.value)
    n = _effective_size(x, mean)
    return _binomial(mean.value * n, n, null, ALPHA)


def difference(x: Array, y: Array, mean: Mean, even: bool, alpha: float = ALPHA) -> Estimate:
    """The interval and test for `mean`, that of `x - y`. `even` units all weigh the same."""
    if not mean.df:
        return Estimate(mean.value)
    if even and is_yes_no(x) and is_yes_no(y):
        return _paired_shares(x - y, mean, alpha)
    size, gaps = np.abs([x, y]).max(), np.abs(x - y)
    if varies(mean, size) and np.mean(gaps > 1e-12 * size) >= 0.5:
        return score_interval(mean, UNBOUNDED, 0, size, alpha)
    # Differences that are mostly zero, or all alike, understate their own spread. Half a unit at
    # plus and at minus the largest of them mends that (after Agresti and Min 2005).
    n = mean.df + 1 if varies(mean, size) or even else len(x)
    value = mean.value * n / (n + 1)
    squares = n * (n - 1) * mean.variance + n * mean.value**2 + gaps.max() ** 2
    padded = Mean(value, (squares - (n + 1) * value**2) / (n * (n + 1)), n - 1)
    found = score_interval(padded, UNBOUNDED, 0, size, alpha)
    shift = mean.value - value  # The padding draws the mean toward zero. The far end is not drawn.
    low, high = found.low + min(shift, 0), found.high + max(shift, 0)
    return Estimate(mean.value, low, high, found.p_value)


def is_yes_no(x: Array) -> bool:
    return len(x) > 0 and bool(np.all((x == 0) | (x == 1)))


def _paired_shares(d: Array, mean: Mean, alpha: float) -> Estimate:
    """McNemar's exact test, and Tango's (1998) interval, widened where that test needs it."""
    n, z = _effective_size(d, mean), -float(special.ndtri(alpha / 2))
    up, down = n * float(np.mean(d > 0)), n * float(np.mean(d < 0))

    def excess(delta: float) -> float:  # negative inside Tango's interval
        b = (2 * n - up + down) * delta - up - down
        root = math.sqrt(max(0, b * b + 8 * n * down * delta * (1 - delta)))
        variance = (root - b) / 2 + n * delta * (1 - delta)
        return (up - down - n * delta) ** 2 - z**2 * variance

    low, high = (
        end if mean.value == end else optimize.brentq(excess, mean.value + end * 1e-9, end)
        for end in (-1.0, 1.0)
    )
    if not (flips := up + down):
        return Estimate(mean.value, low, high, 1.0)
    exact = _binomial(up, flips, 0.5, alpha)
    tangos_p = float(2 * special.ndtr(-abs(up - down) / math.sqrt(flips)))
    low = min(low, (2 * exact.low - 1) * flips / n)
    high = max(high, (2 * exact.high - 1) * flips / n)
    return Estimate(mean.value, low, high, max(exact.p_value, tangos_p))


def _effective_size(x: Array, mean: Mean) -> float:
    """How many independent units these clustered ones are worth (Korn and Graubard 1998)."""
    n = len(x)
    if math.isclose(mean.df, n - 1):
        return n
    if not x.var():
        return mean.df + 1
    worth = float(x.var(ddof=1)) / mean.variance if mean.variance else n
    return min(n, worth) * (critical(n - 1) / critical(mean.df)) ** 2


def _binomial(yes: float, trials: float, null: float, alpha: float) -> Estimate:
    """The exact test with equal tails, and the interval that inverts it."""
    no = trials - yes
    low = float(special.betaincinv(yes, no + 1, alpha / 2)) if yes > 0 else 0.0
    high = float(special.betaincinv(yes + 1, no, 1 - alpha / 2)) if no > 0 else 1.0
    above = special.betainc(yes, no + 1, null) if yes > 0 else 1
    below = special.betaincc(yes + 1, no, null) if no > 0 else 1
    p_value = float(min(1, 2 * above, 2 * below)) if 0 <= null <= 1 else math.nan
    return Estimate(yes / trials, low, high, p_value)
