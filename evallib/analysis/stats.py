"""Every interval and test in evallib. All intervals are 95%, and all tests two-sided.

The index of a Series names its units (games, questions): rows that share a label are averaged
first, so asking one question twice never counts as two questions.
"""

import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from typing import overload

import numpy as np
import pandas as pd
from scipy import stats

from evallib.analysis import formulas
from evallib.analysis.estimate import ALPHA, NOT_ENOUGH, Estimate
from evallib.analysis.formulas import UNBOUNDED, Bounds, critical
from evallib.errors import InputError

RESAMPLES = 1000


def mean_interval(
    values: pd.Series,
    clusters: pd.Series | None = None,
    strata: pd.Series | None = None,
    bounds: Bounds = UNBOUNDED,
    null: float = math.nan,
    unit: str = "units",
) -> Estimate:
    """The mean over units, with a p-value against `null` if one is given.

    `clusters` groups units that were drawn together, like the questions of a passage. `strata`
    names fixed groups that weigh the same, like the games of a small suite. `bounds` is the
    range of possible values, such as `(0, inf)` for counts: near a bound the interval leans
    away from it, as it must for skewed data. Yes/no data get an exact interval and test.
    """
    means = _by_unit(values)
    known = means.notna().to_numpy()
    x, units = means.to_numpy()[known], means.index[known]
    mean = formulas.mean_of(x, _groups(clusters, units), _groups(strata, units))
    size = np.abs(x).max(initial=0)
    if formulas.is_yes_no(x) and strata is None and bounds in (UNBOUNDED, (0, 1)):
        result = formulas.share_interval(x, mean, null)
    elif mean.df and not formulas.varies(mean, size):
        n = len(x) if clusters is None else mean.df + 1
        result = formulas.steady_interval(mean.value, n, bounds, null)
    else:
        result = formulas.score_interval(mean, bounds, null, size)
    return described(result, len(x), unit, {"with no value": means.index[~known]})


def paired_difference(
    a: pd.Series,
    b: pd.Series,
    clusters: pd.Series | None = None,
    strata: pd.Series | None = None,
    bounds: Bounds = UNBOUNDED,
    unit: str = "units",
) -> Estimate:
    """The mean of `a - b` over the units that both have; `note` says what was left out.

    Numbers get the paired t interval, widened if most differences are zero or all are alike.
    Yes/no data get McNemar's exact test, and an interval that agrees with it.
    """
    first, second = _aligned(_by_unit(a), _by_unit(b))
    in_first, in_second = first.notna().to_numpy(), second.notna().to_numpy()
    shared = in_first & in_second
    units = first.index[shared]
    x, y = first.to_numpy()[shared], second.to_numpy()[shared]
    mean = formulas.mean_of(x - y, _groups(clusters, units), _groups(strata, units))
    result = formulas.difference(x, y, mean, even=strata is None)
    widest = bounds[1] - bounds[0]
    result = replace(result, low=max(result.low, -widest), high=min(result.high, widest))
    result = replace(result, identical=len(x) > 1 and np.array_equal(x, y))
    missing = {
        "only in the first": first.index[in_first & ~in_second],
        "only in the second": first.index[in_second & ~in_first],
        "with no value": first.index[~in_first & ~in_second],
    }
    return described(result, len(x), unit, missing)


def ratio_interval(
    top: pd.Series,
    bottom: pd.Series,
    clusters: pd.Series | None = None,
    bounds: Bounds = (0, math.inf),
    null: float = math.nan,
    unit: str = "units",
) -> Estimate:
    """The pooled ratio: the sum of `top` over the sum of `bottom`, across units."""
    both = pd.concat([_by_unit(top), _by_unit(bottom)], axis=1)
    kept = both.dropna()
    x, weights = kept.to_numpy().T
    ratio = formulas.ratio_of(x, weights, _groups(clusters, kept.index))
    result = formulas.score_interval(ratio, bounds, null, size=abs(ratio.value))
    missing = {"with no value": both.index.difference(kept.index, sort=False)}
    return described(result, len(x), unit, missing)


@overload
def interval(
    frame: pd.DataFrame, statistic: Callable[[pd.DataFrame], float], units: str, seed: int = 0
) -> Estimate: ...
@overload
def interval(
    frame: pd.DataFrame, statistic: Callable[[pd.DataFrame], pd.Series], units: str, seed: int = 0
) -> pd.DataFrame: ...
def interval(
    frame: pd.DataFrame,
    statistic: Callable[[pd.DataFrame], float | pd.Series],
    units: str,
    seed: int = 0,
) -> Estimate | pd.DataFrame:
    """A bootstrap interval for any statistic, resampling the groups of the column `units`.

    A statistic that returns a Series gets a table, with a row for each of its entries. In a
    resample, `units` numbers the draws, so that a unit which is drawn twice counts as two.
    """
    rows = list(frame.groupby(units, sort=True).indices.values())
    whole = statistic(frame)
    point = pd.Series(whole, dtype=float)
    n = len(rows)
    draws = np.random.default_rng(seed).integers(max(n, 1), size=(RESAMPLES if n > 1 else 0, n))
    sizes = np.array([len(own) for own in rows])

    def resample(draw: np.ndarray) -> pd.DataFrame:
        drawn = frame.take(np.concatenate([rows[i] for i in draw]))
        return drawn.assign(**{units: np.repeat(np.arange(n), sizes[draw])})

    found = pd.DataFrame([statistic(resample(draw)) for draw in draws], dtype=float)
    found = found.reindex(columns=point.index)
    # Plain percentiles are too narrow for few units; these match the t interval (Hesterberg 2015).
    tail = stats.norm.sf(math.sqrt(n / (n - 1)) * critical(n - 1)) if n > 1 else 0
    results = {}
    for name, value in point.items():
        low, high = found[name].quantile([tail, 1 - tail])
        result = Estimate(value, low, high) if high - low > 1e-9 * abs(high) else Estimate(value)
        results[name] = described(result, n, f"{units}s", {})
    if isinstance(whole, pd.Series):
        return pd.DataFrame([result.row() for result in results.values()], index=point.index)
    return results[0]


def estimate_by(
    frame: pd.DataFrame,
    by: Sequence[str],
    value: str,
    unit: str,
    clusters: str | None = None,
    strata: str | None = None,
    bounds: Bounds = UNBOUNDED,
    null: float = math.nan,
) -> pd.DataFrame:
    """`mean_interval` for each group of rows. The arguments name columns of `frame`."""
    rows = []
    for key, group in frame.groupby(list(by), sort=False, observed=True, dropna=False):
        units = group.set_index([strata, unit] if strata else unit, drop=False)
        grouping = [units[name] if name else None for name in (clusters, strata)]
        result = mean_interval(units[value], grouping[0], grouping[1], bounds, null, f"{unit}s")
        rows.append(dict(zip(by, key, strict=True)) | result.row())
    return pd.DataFrame(rows, columns=[*by, *Estimate(0).row()])


def holm(p_values: pd.Series) -> pd.Series:
    """P-values corrected for testing them all (Holm). NaN is no test, and stays NaN."""
    p = p_values.to_numpy(dtype=float)
    order = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    adjusted = np.full(len(p), np.nan)
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1)).clip(max=1)
    return pd.Series(adjusted, index=p_values.index, name=p_values.name)


def units_needed(sd: float, difference: float, power: float = 0.8) -> int:
    """The pairs needed to detect `difference`, if a pair's difference has this `sd`."""
    if not (0 < sd < math.inf and 0 < abs(difference) < math.inf and ALPHA < power < 1):
        raise InputError(
            f"Need a positive sd, a difference other than zero and a power between {ALPHA} and 1, "
            f"not {sd}, {difference} and {power}."
        )
    effect = abs(difference) / sd
    n = max(2, math.floor(((formulas.Z + stats.norm.ppf(power)) / effect) ** 2))  # a lower bound
    while stats.nct.sf(critical(n - 1), n - 1, effect * math.sqrt(n)) < power:
        n += 1
    return n


def _by_unit(values: pd.Series) -> pd.Series:
    try:
        series = pd.Series(values)
        numbers = pd.Series(series.to_numpy(dtype=float, na_value=np.nan), series.index)
    except (TypeError, ValueError) as error:
        raise InputError(f"Expected a Series of numbers or yes/no values: {error}") from None
    if np.isinf(numbers.to_numpy()).any():
        raise InputError(f"The value of {numbers.abs().idxmax()!r} is infinite.")
    if numbers.index.is_unique:
        return numbers
    return numbers.groupby(level=list(range(numbers.index.nlevels)), dropna=False).mean()


def _aligned(a: pd.Series, b: pd.Series) -> tuple[pd.Series, pd.Series]:
    """Both on the units that either has. The levels of an index are matched by name."""
    names, others = list(a.index.names), list(b.index.names)
    if len(names) != len(others):
        raise InputError(f"The two Series cannot be paired: their units are {names} and {others}.")
    if names != others and set(names) == set(others):
        b = b.reorder_levels([others.index(name) for name in names])
    if a.index.equals(b.index):
        return a, b
    units = a.index.union(b.index, sort=False)
    return a.reindex(units), b.reindex(units)


def _groups(groups: pd.Series | None, units: pd.Index) -> pd.Index | None:
    return None if groups is None else pd.Index(groups[~groups.index.duplicated()].reindex(units))


def described(result: Estimate, n: int, unit: str, missing: dict[str, pd.Index]) -> Estimate:
    notes = [f"both sides have the same result on all {n} {unit}"] if result.identical else []
    if not result.enough and not notes:
        cause = f"too few {unit}, or no variation between them" if n else f"no {unit} to use"
        notes.append(f"{NOT_ENOUGH}: {cause}")
    left_out: list[Hashable] = []
    for why, labels in missing.items():
        if len(labels):
            parts = (label if isinstance(label, tuple) else [label] for label in labels[:6])
            names = ", ".join(" ".join(map(str, part))[:40] for part in parts)
            more = ", ..." if len(labels) > 6 else ""
            notes.append(f"left out {len(labels)} {why} ({names}{more})")
            left_out += list(labels)
    return replace(result, n=n, unit=unit, note="; ".join(notes), left_out=tuple(left_out))
