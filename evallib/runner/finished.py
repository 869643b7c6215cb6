"""Whether what a cell of a sweep left in its folder still stands."""

import asyncio
import json
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from threading import Lock
from typing import Any

from evallib.errors import InputError
from evallib.files import bundled, digest, files_under, write_file
from evallib.models import identity, ledger
from evallib.models.ledger import Answerer
from evallib.runner.grid import Cell

MARK = ".finished"
EARLIER_LOGS = ".earlier"  # the analysis passes hidden folders by


class Finished:
    """Reads and writes the cells' marks, and asks each served model once if it has changed."""

    def __init__(self) -> None:
        code = sorted(Path(__file__).parents[1].rglob("*.py"))
        self._product = digest(*(f.read_bytes() for f in [*code, *files_under(bundled("data"))]))
        self._snapshots: dict[str | None, str] = {}  # by who was asked
        self._asking = Lock()

    def check(self, cell: Cell, folder: Path, allowance: float | None) -> tuple[bool, float]:
        """Whether nothing has changed since the cell finished, and what it cost to find out."""
        try:
            state, logs, listed = json.loads((folder / MARK).read_bytes())
        except (OSError, ValueError, TypeError):
            return False, 0.0
        if (state, logs) != (self._state(cell), digest(_stamps(folder / "logs"))):
            return False, 0.0
        if not listed:  # A notebook may call its served model without evallib.
            return not identity.is_served(cell.model), 0.0
        with self._asking:
            return self._still_answer([Answerer(*each) for each in listed], cell, allowance)

    def begin(self, cell: Cell, folder: Path) -> Callable[[Sequence[Answerer]], None]:
        """Take away the cell's mark. Gives the function that marks it once it has finished."""
        (folder / MARK).unlink(missing_ok=True)
        state, logs = self._state(cell), folder / "logs"
        earlier = set(logs.glob("*.eval"))

        def mark(answerers: Sequence[Answerer]) -> None:
            if set(logs.glob("*.eval")) - earlier:
                for log in earlier:  # They may hold games or prompts that the sweep has dropped.
                    os.renames(log, folder / EARLIER_LOGS / log.name)
            if not cell.is_dry:  # An estimate is made anew each time.
                write_file(folder / MARK, json.dumps([state, digest(_stamps(logs)), answerers]))

        return mark

    def _state(self, cell: Cell) -> str:
        weights = [Path(name.removeprefix("local/")).expanduser() for name in cell.local_models]
        stamps = [_stamps(path) for path in [*cell.inputs().values(), *weights]]
        return digest(self._product, cell.notebook.text, cell.values, stamps)

    def _still_answer(
        self, answerers: list[Answerer], cell: Cell, allowance: float | None
    ) -> tuple[bool, float]:
        """A model that cannot be asked from here may have changed: its cell will find out."""
        from evallib.models import CallError, RunStopped, open_model
        from evallib.models.budget import Budget
        from evallib.models.calls import snapshot_now
        from evallib.models.session import Session

        session = Session(budget=Budget.of(allowance))
        own: Any = cell.values.get("model_args")

        def is_unchanged(name: str, who: str | None, snapshot: str) -> bool:
            for arguments in [own, None] if own and name == cell.model else [None]:
                if who and identity.identity(model := open_model(name, None, arguments)) == who:
                    if not (identity.is_fixed(name, snapshot) or who in self._snapshots):
                        self._snapshots[who] = asyncio.run(snapshot_now(model, session))
                    return self._snapshots.get(who, snapshot) == snapshot
            return False

        stands = False
        with suppress(InputError, CallError, RunStopped):
            stands = all(is_unchanged(*answerer) for answerer in answerers)
        ledger.record("billed", -session.total)  # The sweep records it as the cell's.
        return stands, session.total


def _stamps(path: Path) -> list[tuple[str, int, int]]:
    """What changes when a file under `path` does."""
    found = [(file.name, file.stat()) for file in files_under(path)]
    return [(name, stat.st_size, stat.st_mtime_ns) for name, stat in found]
