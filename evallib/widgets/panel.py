"""What every widget is built from: a frame whose buttons survive errors, and a person's seat."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

import ipywidgets as w

from evallib.analysis import LogWarning, RunLog, read_runs
from evallib.display import html
from evallib.errors import InputError
from evallib.files import PathLike
from evallib.models import Run, RunStopped
from evallib.models.person import person_model

Action = Callable[[], object]

_STYLE = """<style>
.evallib-panel { max-width: 52rem; width: 100%; }
.evallib-panel .widget-html-content { min-width: 0; overflow-x: auto; }
.evallib-panel .widget-hbox { flex-wrap: wrap; align-items: center; margin: .4em 0; }
.evallib-panel .widget-button { width: auto; padding: 0 1.2em; border-radius: 4px; }
.evallib-panel .widget-button.option { height: auto; padding: .5em .8em; line-height: 1.5;
  white-space: pre-wrap; overflow-wrap: anywhere; text-align: left; background: none;
  border: 1px solid var(--jp-brand-color1); }
.evallib-panel .widget-button.option:hover { background: #0072b222; }
.evallib-panel .tabs { border-bottom: 1px solid #8888; margin: .6em 0; }
.evallib-panel .tabs .mod-active { background: var(--jp-brand-color1); color: white; }
.evallib-panel .transcript { max-height: 55vh; border-block: 1px solid #8888; }
.evallib-panel .field { width: auto; }
.evallib-panel .field > .widget-label { width: 10em; flex: none; height: auto;
  line-height: 1.3; padding: .4em 0; white-space: normal; overflow-wrap: anywhere; }
.evallib-panel .field select { min-width: 0; }
.evallib-panel .field textarea { field-sizing: content; min-height: 3em; font-family: inherit; }
.evallib-panel .evallib table { margin-left: 0; }
.evallib-panel img { width: 44rem; max-width: 100%; }
</style>"""

_MESSAGES = """
{% for kind, text in messages %}<div class="card text {{ kind }}">{{ text }}</div>{% endfor %}
"""


class Panel:
    """A widget with fixed `controls`, a `body` that is redrawn, and messages under both."""

    def __init__(self) -> None:
        self.controls, self.body, self.message = w.VBox(), w.VBox(), w.HTML()
        self._progress, self._last = w.Output(), w.HBox()
        self._messages: list[tuple[str, str]] = []
        self._acting = False
        style = w.HTML(_STYLE, layout={"display": "none"})
        parts = [style, self.controls, self.body, self._progress, self.message, self._last]
        self.box = w.VBox(parts).add_class("evallib-panel")

    def show(self, *widgets: w.Widget) -> None:
        refill(self.body, *widgets)

    def reversible(self, done: str, take_back: Action) -> None:
        """Say what was `done`, beside a button to take it back. Only the latest has one."""

        def undo() -> None:
            take_back()
            self.settle()

        refill(self._last, self.button("Take back", undo), page("{{ done }}", done=done))

    def settle(self) -> None:
        """Let what was done last stand."""
        refill(self._last)

    def tell(self, text: str, kind: str = "good") -> None:
        self._messages.append((kind, text))

    def attempt(self, action: Action) -> None:
        """Do something for the user. Outside a cell, errors and warnings would show nowhere."""
        if self._acting:  # One action has set off another, and will report for both.
            action()
            return
        self._acting = True
        with self._progress, warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", LogWarning)
            try:
                action()
            except (InputError, RunStopped, OSError, KeyboardInterrupt) as error:
                self.tell(str(error) or "Stopped.", "bad")
            except Exception as error:
                self.tell(f"{type(error).__name__}: {error}", "bad")
        notes = [("muted", str(c.message)) for c in caught if issubclass(c.category, LogWarning)]
        self.message.value = html(_MESSAGES, messages=dict.fromkeys(self._messages + notes))
        self._messages, self._acting = [], False

    def button(self, label: str, action: Action, primary: bool = False) -> w.Button:
        def clicked(button: w.Button) -> None:
            if button.comm and not button.disabled:
                button.disabled, button.icon = True, "spinner spin" * primary
                self.message.value = ""
                self.attempt(action)
                button.disabled, button.icon = False, ""

        button = w.Button(description=label, button_style="primary" * primary)
        button.on_click(clicked)
        return button

    def options(self, texts: Iterable[str], choose: Callable[[int], object]) -> w.VBox:
        """A button for each text, as tall as the text needs."""
        buttons = [self.button(text, partial(choose, index)) for index, text in enumerate(texts)]
        return w.VBox([button.add_class("option") for button in buttons])

    def watch(self, control: w.Widget, action: Action) -> None:
        control.observe(lambda change: self.attempt(action), "value")

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        return {**self.box._repr_mimebundle_(**options), "text/plain": repr(self)}

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: a widget, which needs JupyterLab>"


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


def field(kind: Any, label: str, **settings: Any) -> w.Widget:
    """An input of full width, beside a label that wraps."""
    if hasattr(kind, "continuous_update"):
        # Keystrokes queue up while the kernel is busy, and a click would overtake them.
        settings["continuous_update"] = False
    if kind is w.IntSlider:  # Its own readout ignores a number that is typed without Enter.
        settings["readout"] = False
    return kind(description=label, **settings).add_class("field")


def lines(box: w.Textarea) -> list[str]:
    return [line.strip() for line in box.value.splitlines() if line.strip()]


def page(template: str, /, **values: object) -> w.HTML:
    return w.HTML(html(template, **values))


def view(value: Any) -> w.HTML:
    """One of evallib's own objects, as a notebook would show it."""
    return w.HTML(value._repr_html_())


def refill(box: w.Box, *widgets: w.Widget) -> None:
    """Replace a box's widgets. The old ones are closed, so a double click cannot act twice."""
    old, box.children = box.children, widgets
    for widget in old:
        if isinstance(widget, w.Box):
            refill(widget)
        widget.close()


def discard(saved: Run) -> None:
    """Delete the log of something that was taken back."""
    for log in saved.logs:
        Path(log.location).unlink(missing_ok=True)


def saved_runs(out: Path, benchmark: str) -> list[RunLog]:
    try:
        return read_runs(out / "logs", benchmark)
    except InputError:  # Nobody has saved anything yet.
        return []
