"""A menu of the questionnaires at hand."""

from itertools import count
from pathlib import Path

import ipywidgets as w

from evallib.files import PathLike
from evallib.questionnaires.loading import load_questionnaire, starter_names
from evallib.questionnaires.questionnaire import Questionnaire
from evallib.widgets.panel import field, saved_runs


class Picker:
    """Lists the `first` questionnaire, the starters, and the files in `out`."""

    def __init__(self, first: PathLike, out: PathLike) -> None:
        self.out = Path(out).expanduser().absolute()
        self.menu = field(w.Dropdown, "Questionnaire")
        self.pick(first)

    @property
    def source(self) -> str:
        """The name or file that is selected. It is empty while the menu is being filled."""
        return self.menu.value or ""

    def load(self) -> Questionnaire:
        return load_questionnaire(self.source)

    def pick(self, source: PathLike) -> None:
        """Select a name or file, and list any files that are new."""
        listed = [value for _, value in self.menu.options]
        files = sorted(f for f in self.out.glob("*.json") if ".manifest" not in f.suffixes)
        sources = dict.fromkeys(map(str, [*listed, *starter_names(), *files, source]))
        self.menu.value = None  # Or else new options would select their first.
        self.menu.options = [(name.removeprefix(f"{self.out}/"), name) for name in sources]
        self.menu.value = str(source)

    def applied(self, file: Path) -> bool:
        """Whether the logs in `out` hold answers to the version that is in this file."""
        answered = {r["version"] for run in saved_runs(self.out, "autobench") for r in run.records}
        return file.exists() and load_questionnaire(file).digest in answered

    def new_file(self, stem: str, first: int) -> Path:
        """`<out>/<stem>-<n>.json`, with the lowest number from `first` on that is free."""
        files = (self.out / f"{stem}-{number}.json" for number in count(first))
        return next(file for file in files if not file.exists())
