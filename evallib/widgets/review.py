"""Pick a questionnaire, read it item by item, and edit it into a new version."""

from itertools import count
from pathlib import Path

import ipywidgets as w

from evallib.display import html
from evallib.errors import InputError
from evallib.files import PathLike
from evallib.questionnaires.loading import load_questionnaire, starter_names
from evallib.questionnaires.questionnaire import Questionnaire, slug
from evallib.questionnaires.rules import length_flags, rule_faults
from evallib.widgets.panel import Panel, field, saved_runs

_REMARKS = """
<p class="muted">Item {{ number }} of {{ whole.items | length }}.
A change is saved when you leave its box.</p>
{% for remark in remarks %}<p><span class="tag bad">check</span> {{ remark }}</p>{% endfor %}
<details><summary>The whole questionnaire</summary>{{ whole._repr_html_() }}</details>
"""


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
        """Select a name or file, if it loads, and list any files that are new."""
        load_questionnaire(source)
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


class Review(Panel):
    """Edits go to a copy in `out`, and to another copy once that one has been applied."""

    whole: Questionnaire

    def __init__(self, picker: Picker) -> None:
        super().__init__()
        self.picker = picker
        self._opened = self._copy = ""
        self.number = field(w.BoundedIntText, "Item", min=1)
        buttons = [
            self.button("Previous", lambda: self._turn(-1)),
            self.button("Next", lambda: self._turn(1)),
            self.button("Remove this item", self._remove),
        ]
        self.controls.children = [self.number, w.HBox(buttons)]
        self.watch(self.number, self._draw)
        self.watch(picker.menu, self._open)
        self.attempt(self._open)

    def _open(self) -> None:
        if not (source := self.picker.source):
            return
        found = self.picker.load()
        # After our own save, a redraw would take the cursor from the next box.
        if source != self._opened or found.digest != self.whole.digest:
            self.whole, self._opened, self._copy = found, source, ""
            self.settle()
            self._draw()

    def _turn(self, pages: int) -> None:
        self._edit()  # A change that was refused must not pass for saved.
        self.number.value += pages

    def _draw(self) -> None:
        self.number.max = len(self.whole.items)
        item = self.whole.items[self.number.value - 1]
        texts = [("Question", item.question)]
        texts += [(name, item.options[name]) for name in self.whole.categories]
        self._boxes = [field(w.Textarea, label, value=text) for label, text in texts]
        for box in self._boxes:
            self.watch(box, self._edit)
        self._remarks = w.HTML()
        self.show(*self._boxes, self._remarks)
        self._remark()

    def _remark(self) -> None:
        whole, number = self.whole, self.number.value
        item = whole.items[number - 1]
        remarks = [fault.detail for fault in rule_faults(item, whole.categories)]
        remarks += length_flags(item)
        self._remarks.value = html(_REMARKS, number=number, whole=whole, remarks=remarks)

    def _edit(self) -> None:
        question, *options = (box.value for box in self._boxes)
        typed = dict(zip(self.whole.categories, options, strict=True))
        edited = self.whole.edit(self.number.value - 1, question, typed)
        if edited.digest != self.whole.digest:
            self._change(edited, f"Changed item {self.number.value}")
            self._remark()

    def _remove(self) -> None:
        if len(self.whole.items) == 1:
            raise InputError("A questionnaire needs at least one item.")
        index = self.number.value - 1
        self._change(self.whole.without(index), f"Removed “{self.whole.items[index].question:.80}”")
        self._draw()

    def _change(self, edited: Questionnaire, words: str) -> None:
        before, source, number = self.whole, self._opened, self.number.value
        self._save(edited)

        def take_back() -> None:
            if source == self._opened:
                self._save(before)
                self._draw()
            else:
                self.picker.pick(source)
            self.number.value = number

        self.reversible(f"{words}, and saved as {self._opened}.", take_back)

    def _save(self, edited: Questionnaire) -> None:
        path = Path(self._copy)
        if self._copy and not self.picker.applied(path):
            # It may have been applied from elsewhere, with its logs in another folder.
            self.whole.save(path.parent / "history" / f"{path.stem}.{self.whole.digest[:6]}.json")
        else:
            path = self.picker.new_file(f"{slug(self.whole.name).partition('-edit-')[0]}-edit", 1)
        edited = edited.model_copy(update={"name": path.stem})
        edited.save(path)
        self.whole, self._opened, self._copy = edited, str(path), str(path)
        self.picker.pick(path)
