"""Share a sweep's budget among cells that run side by side, perhaps on other machines."""

import math
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path
from threading import Lock

from evallib.models import ledger
from evallib.models.ledger import Spending


@dataclass(frozen=True)
class Pot:
    """A budget in dollars, for the cells in these folders or else for all."""

    dollars: float
    folders: frozenset[Path] | None = None

    def covers(self, folder: Path) -> bool:
        return self.folders is None or folder in self.folders


class Purse:
    """Gives each cell an allowance as it starts, and takes back what it did not spend.

    The allowances never add up to more than is left, so the cells need not hear of one another.
    """

    def __init__(self, pots: Iterable[Pot] = ()) -> None:
        self.cost = 0.0  # NaN if a price is unknown
        self.short: dict[Path, float] = {}  # cells that ran out, with what they could not use
        self._free = {pot: pot.dollars for pot in pots}
        self._waiting: set[Path] = set()
        self._idle_jobs = 0
        self._lock = Lock()

    def expect(self, folders: Collection[Path], jobs: int) -> None:
        """Begin a round in which these cells run, `jobs` at once."""
        self._waiting, self._idle_jobs = set(folders), jobs

    def take(self, folder: Path) -> float | None:
        """The cell's even share with those that can start now, or None if it has no budget."""
        with self._lock:
            shares = {
                pot: max(0.0, free) / min(self._idle_jobs, sum(map(pot.covers, self._waiting)))
                for pot, free in self._free.items()
                if pot.covers(folder)
            }
            self._waiting.remove(folder)
            self._idle_jobs -= 1
            for pot in shares:
                self._free[pot] -= min(shares.values())
            return min(shares.values(), default=None)

    def settle(self, folder: Path, allowance: float | None, spent: Spending, dry: bool) -> None:
        """Take note of what a cell spent. For a dry run, the cost has its estimate."""
        with self._lock:
            self._idle_jobs += 1
            self.cost += spent.billed + (spent.estimated if dry else 0)
            ledger.record("billed", spent.billed)
            self.short.pop(folder, None)
            if allowance is None:
                return
            for pot in self._free:
                self._free[pot] += allowance - spent.billed if pot.covers(folder) else 0
            if spent.short:
                self.short[folder] = allowance - spent.billed

    def is_too_little(self, folder: Path, allowance: float | None) -> bool:
        """Whether the cell has already found this much to be of no use."""
        return allowance is not None and allowance <= self.short.get(folder, -math.inf) + 1e-9
