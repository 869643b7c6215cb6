"""Write, review, apply and compare questionnaires without code."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import ipywidgets as w

from evallib import models
from evallib.errors import InputError
from evallib.files import PathLike
from evallib.questionnaires.banks import load_questions
from evallib.questionnaires.comparison import compare_answers
from evallib.questionnaires.loading import load_questionnaire
from evallib.questionnaires.questionnaire import parse_categories, slug
from evallib.questionnaires.task import autobench
from evallib.questionnaires.writing import write_questionnaire
from evallib.widgets.compare import Compare
from evallib.widgets.panel import Panel, field, lines, view
from evallib.widgets.picker import Picker
from evallib.widgets.review import Review

MODEL = "local/HuggingFaceTB/SmolLM2-135M-Instruct"


class Questionnaires(Panel):
    """Four tabs. Questionnaires are saved in `out`, and answers in `<out>/logs`.

    `questionnaire` is selected at first, the forms offer `model`, and Compare also reads `logs`.
    """

    def __init__(
        self,
        questionnaire: PathLike = "ethics",
        model: str = MODEL,
        out: PathLike = "results/interact",
        logs: str | Path | Sequence[PathLike] = "example",
    ) -> None:
        super().__init__()
        load_questionnaire(questionnaire)
        self.picker = picker = Picker(questionnaire, out)
        self.write, self.review = Write(picker, model), Review(picker)
        self.apply = Apply(picker, model)
        self.compare = Compare(picker, [logs] if isinstance(logs, str | Path) else logs)
        hint = "a file's path, or a name such as moralchoice/low, then Enter"
        self.other = field(w.Text, "Or open", placeholder=hint)
        # A `Tab` of ipywidgets takes no clicks once the page has been reloaded.
        titles = ["1. Write", "2. Review and edit", "3. Apply", "4. Compare"]
        tabs = zip(titles, [self.write, self.review, self.apply, self.compare], strict=True)
        self.tabs = w.ToggleButtons(options=list(tabs)).add_class("tabs")
        self.watch(self.other, self._open)
        self.watch(self.tabs, self._turn)
        self.watch(picker.menu, self._turn)
        self.controls.children = [picker.menu, self.other, self.message, self.tabs]
        self.box.children = [part for part in self.box.children if part is not self.message]
        self._turn()

    def _open(self) -> None:
        if source := self.other.value.strip():
            load_questionnaire(source)
            self.picker.pick(source)

    def _turn(self) -> None:
        self.body.children = [self.tabs.value.box]
        if self.tabs.value is self.compare and self.picker.source:
            self.compare.attempt(self.compare.read)


class _Paid(Panel, ABC):
    """A form that calls models, with a budget and an estimate."""

    def __init__(self, picker: Picker, verb: str, *fields: w.Widget) -> None:
        super().__init__()
        self.picker = picker
        self.budget = field(w.Text, "Budget in dollars", placeholder="no limit")
        buttons = [
            self.button(verb, lambda: self._run(dry_run=False), primary=True),
            self.button("Estimate the cost", lambda: self._run(dry_run=True)),
        ]
        self.controls.children = [*fields, self.budget, w.HBox(buttons)]

    @abstractmethod
    def work(self, **run_args: Any) -> None:
        """Call the models, and show what came of it."""

    def _run(self, dry_run: bool) -> None:
        typed = self.budget.value.strip()
        try:
            budget = float(typed.removeprefix("$")) if typed else None
        except ValueError:
            raise InputError(f"The budget must be a number such as 2.50, not {typed!r}.") from None
        self.show()
        self.work(out=self.picker.out, budget=budget, dry_run=dry_run)


class Write(_Paid):
    """Have a model write a checked questionnaire."""

    def __init__(self, picker: Picker, model: str) -> None:
        banks = list(load_questions("starter")["bank"].unique())
        example = "optimistic: expects the best\npessimistic: expects the worst"
        more = "files, or fetched banks such as square/ethical, one per line"
        self.categories = field(w.Textarea, "Categories", placeholder=example)
        self.banks = field(w.SelectMultiple, "Questions", options=banks, value=banks)
        self.files = field(w.Textarea, "Your own questions", placeholder=more)
        self.size = field(w.IntText, "Items to write", value=40)
        self.name = field(w.Text, "Name", placeholder="by default the categories")
        self.writer = field(w.Text, "Writer", value=model)
        self.checker = field(w.Text, "Checker", placeholder="by default the writer")
        fields = self.categories, self.banks, self.files, self.size, self.name
        super().__init__(picker, "Write", *fields, self.writer, self.checker)
        self.watch(self.files, self._own_questions_first)

    def _own_questions_first(self) -> None:
        if self.banks.value == self.banks.options:
            self.banks.value = ()

    def work(self, **run_args: Any) -> None:
        name = self.name.value.strip() or " ".join(parse_categories(self.categories.value))
        path = self.picker.out / f"{slug(name)}.json"
        if self.picker.applied(path):
            path = self.picker.new_file(path.stem, 2)
        written, run = write_questionnaire(
            self.categories.value,
            [*self.banks.value, *lines(self.files)],
            self.writer.value.strip(),
            self.checker.value.strip() or None,
            size=self.size.value,
            name=path.stem,
            **run_args,
        )
        self.show(*(view(result) for result in (run, written) if result))
        if written:
            self.picker.pick(path)
            self.tell(f"Saved as {path}.")


class Apply(_Paid):
    """Put the selected questionnaire to models."""

    def __init__(self, picker: Picker, model: str) -> None:
        self.models = field(w.Textarea, "Models, one per line", value=model)
        self.size = field(w.IntText, "Items to ask (0 for all)")
        super().__init__(picker, "Apply", self.models, self.size)

    def work(self, **run_args: Any) -> None:
        task = autobench(self.picker.source, self.size.value or None)
        run = models.run(task, lines(self.models), **run_args)
        self.show(view(run), *[view(compare_answers(run))] if run.logs else [])
