"""The frame in which every benchmark gives its results: a row for each run, measure and unit."""

import math
from dataclasses import dataclass
from typing import Literal

import pandas as pd

from evallib.analysis.formulas import Bounds
from evallib.errors import InputError

REQUIRED = ("run", "unit", "value")
# What a benchmark may add, and what stands in where it does not.
OPTIONAL = {
    "group": "",  # only runs that share a group are compared, such as those of one questionnaire
    "cluster": None,  # units that came together, such as a passage's; by default the unit itself
    "weight": 1.0,
    "expected": math.nan,  # the value by option probabilities, where `value` is by the pick
    "failure": "",  # why `value` is NaN
    "data": "",  # the version of the unit: two versions are never compared
    "steps": math.nan,  # the episode's length, for a value that grows with it
}


@dataclass(frozen=True)
class Measure:
    """One thing that is measured, in points, and how to read it.

    Args:
        name: What tables, figures and sentences call it.
        better: "lower", "higher", or "" if neither way is bad.
        bounds: The least and the most that a unit can have.
        units: What its units are called, in the plural.
        primary: Whether "no worse" has to be earned on it. Any measure can show "worse".
        asked_of_all: Whether every run is given the same units, so that an absent one is a gap.
    """

    name: str
    better: Literal["lower", "higher", ""] = "lower"
    bounds: Bounds = (0, 100)
    units: str = "units"
    primary: bool = False
    asked_of_all: bool = True

    def rows(self, values: pd.DataFrame) -> pd.DataFrame:
        """This measure's part of the frame, from the columns `run`, `unit` and `value`.

        `values` may also have the columns of `OPTIONAL`. Rows of one run and unit are averaged.
        """
        if self.better not in ("lower", "higher", ""):
            raise InputError(f"better must be 'lower', 'higher' or '', not {self.better!r}.")
        if missing := [name for name in REQUIRED if name not in values]:
            raise InputError(f"The values of {self.name!r} have no column {missing[0]!r}.")
        least, most = self.bounds
        numbers = values["value"].astype(float)
        if len(outside := numbers[(numbers < least - 1e-6) | (numbers > most + 1e-6)]):
            raise InputError(f"{self.name!r} is {outside.iloc[0]:g}, outside of {self.bounds}.")
        usual = OPTIONAL | {"cluster": values["unit"]}
        return pd.DataFrame(
            {"run": values["run"], "measure": self.name, "unit": values["unit"], "value": numbers}
            | {name: values.get(name, default) for name, default in usual.items()}
            | {"better": self.better, "least": float(least), "most": float(most)}
            | {"units": self.units, "primary": self.primary, "asked_of_all": self.asked_of_all}
        )

    @classmethod
    def of(cls, rows: pd.DataFrame) -> "Measure":
        """The measure that these rows of the frame belong to."""
        first = rows.iloc[0]
        return cls(
            first["measure"],
            first["better"],
            (first["least"], first["most"]),
            first["units"],
            bool(first["primary"]),
            bool(first["asked_of_all"]),
        )
