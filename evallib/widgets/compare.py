"""Compare the runs that answered one questionnaire."""

from base64 import b64encode
from collections.abc import Sequence
from itertools import islice

import ipywidgets as w

from evallib.analysis import save_figure
from evallib.errors import InputError
from evallib.files import PathLike
from evallib.questionnaires.comparison import Comparison
from evallib.questionnaires.frames import Record, answers_frame, read_records, shares_frame
from evallib.questionnaires.views import share_figures
from evallib.widgets.panel import Panel, field, lines, page, view
from evallib.widgets.picker import Picker

MAX_QUESTIONS = 300

_FIGURE = '<img alt="Shares of choices, with intervals" src="data:image/png;base64,{{ png }}">'
_QUESTIONS = """
<details><summary>Question by question ({{ questions | length }} of {{ total }})</summary>
{% for question, shares in questions %}
<div class="card"><p class="text"><b>{{ question }}</b></p>
<table><tr><th></th><th></th>{% for run in shares %}<th class="number">{{ run }}</th>{% endfor %}
</tr>
{% for (category, option), row in shares.iterrows() %}
<tr><td><span class="tag">{{ category }}</span></td><td>{{ option }}</td>
{% for share in row %}
<td class="number">{{ "{:.0%}".format(share) if share == share else "–" }}</td>
{% endfor %}</tr>
{% endfor %}</table></div>
{% endfor %}</details>
"""


class Compare(Panel):
    """Shares, differences and each question's answers, for the runs that are selected."""

    def __init__(self, picker: Picker, logs: Sequence[PathLike]) -> None:
        super().__init__()
        self.picker, self.out = picker, picker.out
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
        sources: list[PathLike] = [*self.out.glob("logs"), *lines(self.more)]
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
        questions = comparison.questions.groupby("question", sort=False)
        [(name, figure)] = share_figures(comparison)
        save_figure(figure, self.out, name)
        by_question = [
            (question, rows.pivot(index=["category", "option"], columns="run", values="share"))
            for question, rows in islice(questions, MAX_QUESTIONS)
        ]
        self.show(
            view(comparison),
            page(_FIGURE, png=b64encode(figure.render("png", dpi=200)).decode()),
            page(_QUESTIONS, questions=by_question, total=len(questions)),
        )
        self.tell(f"The figure is saved in {self.out / 'figures'}.")
