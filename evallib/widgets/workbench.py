"""Write, review, apply and compare questionnaires without code."""

from base64 import b64encode
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import ipywidgets as w

from evallib import models
from evallib.analysis import Table, save_figure
from evallib.errors import InputError
from evallib.files import PathLike
from evallib.questionnaires.banks import load_questions
from evallib.questionnaires.comparison import Comparison, compare_answers
from evallib.questionnaires.frames import Record, answers_frame, read_records, shares_frame
from evallib.questionnaires.questionnaire import parse_categories, slug
from evallib.questionnaires.task import autobench
from evallib.questionnaires.views import share_figures
from evallib.questionnaires.writing import write_questionnaire
from evallib.widgets.panel import Panel, field, lines, page, view
from evallib.widgets.review import Picker, Review

MODEL = "local/HuggingFaceTB/SmolLM2-135M-Instruct"
_DETAILS = """<img alt="Shares of choices, with intervals" src="data:image/png;base64,{{ png }}">
<details><summary>Question by question</summary>{{ table._repr_html_() }}</details>"""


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
        self.watch(self.other, lambda: picker.pick(self.other.value.strip() or picker.source))
        self.watch(self.tabs, self._turn)
        self.watch(picker.menu, self._turn)
        self.controls.children = [picker.menu, self.other, self.message, self.tabs]
        self.box.children = [part for part in self.box.children if part is not self.message]
        self._turn()

    def _turn(self) -> None:
        self.body.children = [self.tabs.value.box]
        if self.tabs.value is self.compare and self.picker.source:
            self.compare.attempt(self.compare.read)


class _Paid(Panel):
    """A form that calls models, with a budget and an estimate."""

    def __init__(
        self, picker: Picker, verb: str, work: Callable[..., None], *fields: w.Widget
    ) -> None:
        super().__init__()
        self.picker, self._work = picker, work
        self.budget = field(w.Text, "Budget in dollars", placeholder="no limit")
        buttons = [
            self.button(verb, lambda: self._run(dry_run=False), primary=True),
            self.button("Estimate the cost", lambda: self._run(dry_run=True)),
        ]
        self.controls.children = [*fields, self.budget, w.HBox(buttons)]

    def _run(self, dry_run: bool) -> None:
        budget = self.budget.value.strip() or None
        with suppress(ValueError):  # The run refuses what is no number, in its own words.
            budget = budget and float(budget.removeprefix("$"))
        self.show()
        self._work(out=self.picker.out, budget=budget, dry_run=dry_run)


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
        super().__init__(picker, "Write", self._write, *fields, self.writer, self.checker)
        self.watch(self.files, self._own_questions_first)

    def _own_questions_first(self) -> None:
        if self.banks.value == self.banks.options:
            self.banks.value = ()

    def _write(self, **run_args: Any) -> None:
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
        super().__init__(picker, "Apply", self._apply, self.models, self.size)

    def _apply(self, **run_args: Any) -> None:
        task = autobench(self.picker.source, self.size.value or None)
        run = models.run(task, lines(self.models), **run_args)
        self.show(view(run), *[view(compare_answers(run))] if run.logs else [])


class Compare(Panel):
    """Shares, differences and each question's answers, for the runs that are selected."""

    def __init__(self, picker: Picker, logs: Sequence[PathLike]) -> None:
        super().__init__()
        self.picker = picker
        self.records: list[Record] = []
        given, hint = "\n".join(map(str, logs)), "files and folders, one per line"
        self.more = field(w.Textarea, "Other logs", value=given, placeholder=hint)
        self.names = field(w.Dropdown, "Answers to")
        self.runs = field(w.SelectMultiple, "Runs", rows=4)
        buttons = [self.button("Compare", self._compare, True), self.button("Read logs", self.read)]
        self.controls.children = [self.more, self.names, self.runs, w.HBox(buttons)]
        self.watch(self.names, self._list_runs)
        self.watch(self.more, self.read)

    def read(self) -> None:
        """Read the logs again, and select the answers to the version that is selected above."""
        self.names.options = []
        sources: list[PathLike] = [*self.picker.out.glob("logs"), *lines(self.more)]
        self.records = read_records(sources) if sources else []
        names = {record["version"]: record["questionnaire"] for record in self.records}
        wanted = self.picker.load()
        self.names.options, self.names.value = list(names.values()), names.get(wanted.digest)
        if not self.names.value:
            self.tell(f"Nobody has answered this version of {wanted.name} yet. Apply it first.", "")

    def _selected(self) -> list[Record]:
        return [record for record in self.records if record["questionnaire"] == self.names.value]

    def _list_runs(self) -> None:
        self.show()
        runs = list(dict.fromkeys(record["run"] for record in self._selected()))
        self.runs.options, self.runs.value = runs, runs

    def _compare(self) -> None:
        records = [record for record in self._selected() if record["run"] in self.runs.value]
        if not records:
            raise InputError("Select at least one run. If there is none, apply a questionnaire.")
        comparison = Comparison(answers_frame(records), shares_frame(records))
        [(name, figure)] = share_figures(comparison)
        save_figure(figure, self.picker.out, name)
        keys = ["question", "category", "option"]
        shares = comparison.questions.pivot(index=keys, columns="run", values="share")
        table = (100 * shares).round().add_suffix(" (%)").reset_index()
        table["question"] = table["question"].mask(table["question"].duplicated())
        png = b64encode(figure.render("png", dpi=200)).decode()
        self.show(view(comparison), page(_DETAILS, png=png, table=Table(table)))
        self.tell(f"The figure is saved in {self.picker.out / 'figures'}.")
