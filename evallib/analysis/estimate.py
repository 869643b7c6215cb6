"""A number with its 95% interval, and how it is put into words."""

import math
from collections.abc import Hashable
from dataclasses import dataclass, replace

import numpy as np

from evallib.display import html

ALPHA = 0.05
NOT_ENOUGH = "not enough data"


@dataclass(frozen=True, repr=False)
class Estimate:
    """An estimate from `n` units. With too little data `low` and `high` are NaN; see `note`."""

    estimate: float
    low: float = math.nan
    high: float = math.nan
    p_value: float = math.nan
    n: int = 0
    unit: str = "units"
    note: str = ""
    left_out: tuple[Hashable, ...] = ()
    identical: bool = False  # of a difference: both sides had the same value on every unit

    @property
    def enough(self) -> bool:
        """Whether the data support an interval."""
        return not math.isnan(self.low)

    def scaled(self, factor: float) -> "Estimate":
        """The same estimate in another unit, such as points for a share."""
        low, high = sorted([self.low * factor, self.high * factor])
        return replace(self, estimate=self.estimate * factor, low=low, high=high)

    def row(self) -> dict[str, float | str]:
        """The columns that every table of estimates has."""
        names = ("estimate", "low", "high", "n", "unit", "p_value", "note")
        return {name: getattr(self, name) for name in names}

    def sentence(
        self, claim: str, more: str = "{} more", less: str = "{} less", digits: int = 2
    ) -> str:
        """A difference in words. `more` or `less`, holding its size, fills the `{}` of `claim`."""
        if math.isnan(self.estimate):
            return f"No comparison: {self.note}."
        shown, direction = (self.scaled(-1), less) if self.estimate < 0 else (self, more)
        size, support = shown._texts(digits)
        before, _, after = claim.partition("{}")
        established = shown.low > 0
        verdict = "" if established else " The difference is not established."
        return (
            f"{before}{direction.replace('{}', size)}{after} ({support}).{verdict}{self._remark()}"
        )

    def __repr__(self) -> str:
        value, support = self._texts(digits=3)
        return f"{value} ({support})" + (f".{self._remark()}" if self.note else "")

    def _repr_html_(self) -> str:
        return html("<p>{{ text }}</p>", text=repr(self))

    def _texts(self, digits: int) -> tuple[str, str]:
        value, low, high = rounded(self.estimate, self.low, self.high, digits)
        parts = [f"95% interval {low} to {high}" if self.enough else NOT_ENOUGH]
        parts.append(f"{self.n} {self.unit.removesuffix('s') if self.n == 1 else self.unit}")
        if not math.isnan(self.p_value):
            parts.append("p < 0.001" if self.p_value < 0.001 else f"p = {self.p_value:.2g}")
        return value, "; ".join(parts)

    def _remark(self) -> str:
        remark = self.note.removeprefix(f"{NOT_ENOUGH}: ")
        return f" {remark[0].upper()}{remark[1:]}." if remark else ""


class Sentences(list[str]):
    """Sentences that display as paragraphs."""

    def __repr__(self) -> str:
        return "\n".join(self)

    def _repr_html_(self) -> str:
        return html("{% for text in texts %}<p>{{ text }}</p>{% endfor %}", texts=self)


def rounded(estimate: float, low: float, high: float, digits: int = 3) -> tuple[str, str, str]:
    """The three numbers as text: `digits` of the estimate, or two of a narrow interval."""
    half = (high - low) / 2
    wanted = [(np.fmax(abs(estimate), half), digits), (half, 2)]
    places = max([0, *(n - 1 - math.floor(math.log10(x)) for x, n in wanted if x > 1e-12)])
    a, b, c = ("n/a" if math.isnan(x) else f"{x:z.{places}f}" for x in (estimate, low, high))
    return a, b, c
