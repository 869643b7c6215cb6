"""What one process may spend and has spent, over all of its runs.

A sweep gives each notebook's kernel a limit, and a file in which to record each amount before it
can be billed. The file then tells what was spent, even after a kill, and who answered.
"""

import json
import math
import os
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

from evallib.errors import InputError

LIMIT = "EVALLIB_BUDGET"
FILE = "EVALLIB_LEDGER"
PRICES_FILE = "prices.yaml"

_spent_under: dict[str, float] = defaultdict(float)  # by the value of LIMIT


class Answerer(NamedTuple):
    """A served model whose replies a run has used. `who` is its `identity`."""

    name: str
    who: str | None
    snapshot: str


@dataclass(frozen=True)
class Spending:
    """Dollars, which are NaN if a price is unknown. `short` says that the budget ended a run."""

    billed: float = 0.0
    estimated: float = 0.0
    short: bool = False
    answerers: tuple[Answerer, ...] = ()

    @classmethod
    def read(cls, file: Path) -> Self:
        """The sums of a ledger, whose lines are `KIND JSON`."""
        values = defaultdict(list)
        whole_lines = file.read_text().split("\n")[:-1] if file.exists() else []
        for kind, _, value in (line.partition(" ") for line in whole_lines):
            values[kind].append(json.loads(value))
        billed, estimated = (sum(values[kind], 0.0) for kind in ("billed", "estimated"))
        answerers = tuple({Answerer(*fields) for fields in values["answerer"]})
        return cls(round(billed, 12) + 0.0, estimated, "short" in values, answerers)


def environment(limit: float | None, file: Path | None = None) -> dict[str, str]:
    """The variables that hold another process to a limit, and have it keep a ledger."""
    values = {LIMIT: limit, FILE: file}
    return {name: str(value) for name, value in values.items() if value is not None}


def record(kind: Literal["billed", "estimated", "short", "answerer"], value: Any = 0.0) -> None:
    """Add dollars, or take them back with a negative amount. Or else note an `Answerer`."""
    if kind == "billed" and LIMIT in os.environ:
        _spent_under[os.environ[LIMIT]] += value
    if file := os.environ.get(FILE):
        with Path(file).open("a") as ledger:
            ledger.write(f"{kind} {json.dumps(value)}\n")


def left(budget: float | None = None) -> float | None:
    """The most that the next run may spend: its own budget, or what the process has left."""
    if (text := os.environ.get(LIMIT)) is None:
        return budget
    file = os.environ.get(FILE)
    spent = Spending.read(Path(file)).billed if file else _spent_under[text]
    rest = max(0.0, read_budget(text, LIMIT) - spent)
    return rest if budget is None else min(budget, rest)


def read_budget(text: object, name: str = "budget") -> float:
    """Dollars from a number or its text. A blank is an error, and not the lack of a limit."""
    try:
        if 0 <= (dollars := float(str(text))) < math.inf:
            return dollars
    except ValueError:
        pass
    raise InputError(f"{name} must be a number of dollars, zero or more, not {text!r}.")


def in_dollars(cost: float | None) -> str:
    """An amount as people read it."""
    if cost is None or math.isnan(cost):
        return "unknown"
    return f"${cost:.4f}" if 0 < cost < 0.1 else f"${cost:,.2f}"


def total_line(cost: float | None, dry_run: bool = False) -> str:
    """The line with which a run, a sweep or a dry run ends."""
    return f"{'Estimated total' if dry_run else 'Total'} cost: {in_dollars(cost)}"
