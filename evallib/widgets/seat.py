"""Widgets in which a person takes a model's seat."""

from abc import ABC, abstractmethod
from pathlib import Path

import ipywidgets as w

from evallib.analysis import RunLog
from evallib.files import PathLike
from evallib.models import Run
from evallib.models.person import person_model
from evallib.widgets.panel import Panel, field, saved_runs


class Seat(Panel, ABC):
    """Asks for a name first. A name that is in the logs goes on from where it stopped."""

    def __init__(self, out: PathLike, *choices: w.Widget) -> None:
        super().__init__()
        self.out = Path(out).expanduser().absolute()
        self.person = ""
        self._name = field(w.Text, "Your name", placeholder="as it should appear in figures")
        self.buttons = w.HBox([self.button("Start", lambda: self.sit(self._name.value), True)])
        self.controls.children = [self._name, *choices, self.buttons]

    @abstractmethod
    def start(self) -> None:
        """Show `self.person` the first thing that they have not yet done."""

    def sit(self, name: str) -> None:
        self.person = name.strip()
        person_model(name)
        self.start()
        self.controls.layout.display = "none"

    def leave(self, *results: w.Widget) -> None:
        """Show these results, which make the answers final, and free the seat."""
        self.show(*results)
        self.settle()
        self._name.value = self.person = ""
        self.controls.layout.display = None

    def own_runs(self, benchmark: str, ending: str = "") -> list[RunLog]:
        """What is logged under the person's name with this ending."""
        model = person_model(self.person + ending)
        return [run for run in saved_runs(self.out, benchmark) if run.model == model]


def discard(saved: Run) -> None:
    """Delete the log of something that was taken back."""
    for log in saved.logs:
        Path(log.location).unlink(missing_ok=True)
