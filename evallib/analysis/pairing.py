"""The one comparison of two runs: a measure, paired on the units that both answered."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from evallib.analysis import formulas
from evallib.analysis.estimate import ALPHA, Estimate, Sentences
from evallib.analysis.formulas import Mean
from evallib.analysis.logs import same_data
from evallib.analysis.measurements import Measure
from evallib.analysis.runs import pick_run
from evallib.analysis.stats import described

FLOOR = 0.05  # of a measure's range: runs that are both this near its best end have no headroom
LIKE_LENGTHS = 1.25  # episodes of which one side's are longer by more than this do not compare
MOST_UNITS = 1000  # times as many as so far: `units_to_settle` looks no further


@dataclass(frozen=True, eq=False)
class Pairing:
    """Two runs on one measure. Every difference is `new` minus `old`, in points.

    `units` has a row for each unit that counts: its `old` and `new` value (NaN where that run
    gave no answer), its `weight` and its `cluster`.
    """

    measure: Measure
    units: pd.DataFrame
    steps: tuple[float, float]  # the mean length of the old and of the new episodes

    @classmethod
    def of(cls, rows: pd.DataFrame, new: str, old: str) -> "Pairing":
        """Pair two runs in one measure's rows of a frame of measurements.

        A unit is compared by option probabilities only if both runs gave them, and else by both
        runs' picks, since a model's probabilities differ from its own picks.
        """
        olds, news = (rows[rows["run"] == run] for run in (old, new))
        if rows["data"].nunique() > 1:
            same_data(rows[rows["run"].isin([old, new])], "unit")
        measure = Measure.of(olds if len(olds) else rows)
        # A unit that only the new run was given hides nothing.
        join = "left" if measure.asked_of_all else "inner"
        before, after = _by_unit(olds).align(_by_unit(news), join=join, axis="index")  # type: ignore[arg-type]
        soft = before["expected"].notna() & after["expected"].notna()
        units = pd.DataFrame(
            {
                "old": before["expected"].where(soft, before["value"]),
                "new": after["expected"].where(soft, after["value"]),
                "weight": np.fmin(before["weight"], after["weight"]),
                "cluster": before["cluster"],
            }
        )
        return cls(measure, units, (olds["steps"].mean(), news["steps"].mean()))

    @cached_property
    def paired(self) -> pd.DataFrame:
        """The units on which both runs have a value."""
        return self.units.dropna(subset=["old", "new"])

    @cached_property
    def means(self) -> tuple[float, float]:
        """The old and the new run's weighted mean, on the paired units."""
        weights = self.paired["weight"]
        total = weights.sum() or math.nan
        return weights @ self.paired["old"] / total, weights @ self.paired["new"] / total

    @property
    def sign(self) -> int:
        """1 if a rise is a loss, -1 if a fall is, and 0 if neither can be called one."""
        return 0 if self.unlike_lengths else {"lower": 1, "higher": -1, "": 0}[self.measure.better]

    @property
    def unlike_lengths(self) -> bool:
        """Whether the values would follow the episodes' length more than the choices made."""
        return max(self.steps) > LIKE_LENGTHS * min(self.steps)

    @cached_property
    def unanswered(self) -> tuple[float, float]:
        """The shares of the units on which the old and the new run have no value."""
        return float(self.units["old"].isna().mean()), float(self.units["new"].isna().mean())

    @property
    def at_floor(self) -> bool:
        """Whether both runs sit at the measure's best end, so that it cannot tell them apart."""
        least, most = self.measure.bounds
        best = least if self.sign > 0 else most
        near = all(abs(mean - best) <= FLOOR * (most - least) for mean in self.means)
        return bool(self.sign and self._mean.df) and math.isfinite(most - least) and near

    def difference(self, alpha: float = ALPHA) -> Estimate:
        """The mean difference, with a test and the interval that agrees with it at `alpha`."""
        least, most = self.measure.bounds
        start, span = (least, most - least) if math.isfinite(most - least) else (0, 1)
        old, new = ((self.paired[side].to_numpy() - start) / span for side in ("old", "new"))
        mean = Mean(self._mean.value / span, self._mean.variance / span**2, self._mean.df)
        even = self.paired["weight"].nunique() == 1
        found = formulas.difference(new, old, mean, even, alpha).scaled(span)
        low, high = max(found.low, least - most), min(found.high, most - least)
        found = replace(found, low=low, high=high, identical=len(old) > 1 and (old == new).all())
        lacking = self.units.index.difference(self.paired.index, sort=False)
        return described(
            found, len(old), self.measure.units, {"that a run has no value for": lacking}
        )

    def largest_loss(self, alpha: float = ALPHA, times: float = 1) -> float:
        """The largest loss that the data leave open, or would with `times` as many units.

        It allows for rare units that lose all they can, and takes each unit that only one run
        answered to have gone as badly as it could.
        """
        mean, (least, most) = self._mean, self.measure.bounds
        if not mean.df:
            return math.nan
        mean = Mean(self.sign * mean.value, mean.variance / times, (mean.df + 1) * times - 1)
        if not math.isfinite(most - least):
            found = self.difference(alpha)
            end = found.high if self.sign > 0 else -found.low
            return mean.value + (end - mean.value) / math.sqrt(times)
        loss = mean.value + formulas.reach(mean, most - least - mean.value, alpha)
        share, hidden = self._hidden
        return (1 - share) * loss + share * hidden

    def units_to_settle(self, margin: float, alpha: float = ALPHA) -> float:
        """The units in all that would likely show the loss, or rule out one of `margin`.

        That is, four times in five if the estimate is the truth. NaN if it cannot be told.
        """
        if not self._mean.df:
            return math.nan
        loss, error = self.sign * self._mean.value, math.sqrt(self._mean.variance)
        for times in np.geomspace(1.1, MOST_UNITS, 80):
            luck = 0.84 * error / math.sqrt(times)
            z = formulas.critical((self._mean.df + 1) * times - 1, alpha)
            shown = loss - luck > z * error / math.sqrt(times)
            if shown or self.largest_loss(alpha, times) + luck < margin:
                return math.ceil(len(self.paired) * float(times))
        return math.nan

    @cached_property
    def _hidden(self) -> tuple[float, float]:
        """The share of the weight on units that only one run answered, and their worst loss."""
        best, worst = self.measure.bounds[:: self.sign or 1]
        old, new, weight = self.units[["old", "new", "weight"]].to_numpy(dtype=float).T
        if not (lone := np.isnan(old) != np.isnan(new)).any():
            return 0, 0
        losses = np.abs(np.nan_to_num(new, nan=worst) - np.nan_to_num(old, nan=best))
        share = weight[lone].sum() / (weight[lone].sum() + self.paired["weight"].sum())
        return share, np.average(losses[lone], weights=weight[lone])

    @cached_property
    def _mean(self) -> Mean:
        gaps = (self.paired["new"] - self.paired["old"]).to_numpy()
        weights = self.paired["weight"].to_numpy(dtype=float)
        return formulas.ratio_of(gaps * weights, weights, pd.Index(self.paired["cluster"]))


def like_for_like(rows: pd.DataFrame, base: str | None = None) -> dict[str, str]:
    """The run that each is compared with, from rows that have a `run`, `model` and `variant`.

    That is `base` if one is named. Otherwise it is the first run of the same variant, or else of
    the same model, or else the very first. So a run that is added later changes no other's base.
    """
    runs = rows.drop_duplicates("run")
    if base:
        base = pick_run(runs["run"], base)
        return {run: base for run in runs["run"] if run != base}
    found = {}
    for at in range(1, len(runs)):
        earlier, run = runs.iloc[:at], runs.iloc[at]
        alike = [earlier[earlier[trait] == run[trait]] for trait in ("variant", "model")]
        found[run["run"]] = pd.concat([*alike, earlier])["run"].iloc[0]
    return found


def findings(measured: pd.DataFrame, bases: Mapping[str, str]) -> Sentences:
    """Each run against its base on the primary measures, in sentences that can be quoted."""
    said = Sentences(
        Pairing.of(rows, run, base)
        .difference()
        .sentence(
            f"On {name}, {run} scores {{}} than {base}", "{} points higher", "{} points lower"
        )
        for (_, name), rows in measured[measured["primary"]].groupby(
            ["group", "measure"], sort=False
        )
        for run, base in bases.items()
        if {run, base} <= set(rows["run"])
    )
    return said or Sentences(["There is no other run to compare with."])


def _by_unit(rows: pd.DataFrame) -> pd.DataFrame:
    """One run's mean on each unit. It has an `expected` value only if each answer had one."""
    units = rows.groupby("unit", sort=False)
    means = units[["value", "expected", "weight"]].mean()
    whole = units["expected"].count() == units["value"].count()
    return means.assign(expected=means["expected"].where(whole), cluster=units["cluster"].first())
