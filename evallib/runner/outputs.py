"""Keep a notebook's earlier figures and tables when it runs into the same folder again."""

import filecmp
import json
import re
import shutil
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from itertools import count
from pathlib import Path

from evallib.files import digest, write_file

EARLIER = "earlier"
_PLACES = ("*.json", "*.jsonl", "figures/*", "tables/*")
_ACCOUNTS = (".ipynb", ".manifest.json")  # They tell of a run, and differ each time.


class Outputs:
    """The files that one run of a notebook writes in `out`, its logs aside."""

    def __init__(
        self, out: Path, parameters: Iterable[str], model: object, executed: Path | None = None
    ) -> None:
        """A notebook is known by its parameters' names, since a kernel does not know its file."""
        self._out, self._model, self._executed = out, str(model), executed
        self._list = out / ".outputs" / f"{digest(sorted(parameters))}.json"
        self._aside: Path | None = None
        self._last_model = ""
        self._before: dict[str, int] = {}

    def set_aside(self) -> None:
        """Move what the notebook last wrote here to `earlier/<its model>`."""
        self._last_model, names = self._last()
        present = self._stamps()
        names = [name for name in names if name in present]
        if names:
            stem = re.sub(r"[^\w-]+", "-", self._last_model.rpartition("/")[2])[:60] or "run"
            folders = (self._out / EARLIER / f"{stem}-{number}" for number in count(1))
            self._aside = next(folder for folder in folders if not folder.exists())
            for name in names:
                (self._aside / name).parent.mkdir(parents=True, exist_ok=True)
                # Other files, such as a questionnaire, may be this very run's input.
                is_result = "/" in name or name.endswith(_ACCOUNTS)
                (shutil.move if is_result else shutil.copy2)(self._out / name, self._aside / name)
        self._before = self._stamps()

    def note(self) -> None:
        """List what has been written since, and drop the earlier files if they are the same."""
        written = [name for name, at in self._stamps().items() if self._before.get(name) != at]
        if written:
            write_file(self._list, json.dumps({"model": self._model, "files": written}))
        if self._aside and self._is_repeated(self._aside):
            shutil.rmtree(self._aside)
            with suppress(OSError):
                self._aside.parent.rmdir()
            self._aside = None

    def _is_repeated(self, aside: Path) -> bool:
        results = [name for name in _files(aside) if not name.endswith(_ACCOUNTS)]
        same = filecmp.cmpfiles(aside, self._out, results, shallow=False)[0]
        return self._last_model == self._model and same == results

    def _stamps(self) -> dict[str, int]:
        files = _files(self._out)
        if self._executed and self._executed.exists():
            files[self._executed.name] = self._executed
        return {name: file.stat().st_mtime_ns for name, file in files.items()}

    def _last(self) -> tuple[str, list[str]]:
        """The last run's model and files: as listed, or else by its executed copy's times."""
        with suppress(OSError, ValueError, LookupError, TypeError):
            if self._list.exists():
                listed = json.loads(self._list.read_bytes())
                return listed["model"], listed["files"]
            if executed := self._executed:
                run = json.loads(executed.read_bytes())["metadata"]["papermill"]
                start = datetime.fromisoformat(run["start_time"]).timestamp() * 1e9
                end = executed.stat().st_mtime_ns
                during = [name for name, at in self._stamps().items() if start <= at <= end]
                return str(run["parameters"].get("model", "run")), during
        return "", []


def _files(folder: Path) -> dict[str, Path]:
    found = (file for place in _PLACES for file in sorted(folder.glob(place)))
    return {
        file.relative_to(folder).as_posix(): file
        for file in found
        if file.is_file() and not file.name.startswith(".")
    }
