"""Judge stored debates blind."""

import ipywidgets as w

from evallib.analysis import RunLog, Source, mean_interval
from evallib.debates.blind import Case, blind_cases, save_judgments
from evallib.debates.frames import load_verdicts
from evallib.debates.scoring import debates_in
from evallib.files import PathLike
from evallib.widgets.panel import field, page, view
from evallib.widgets.person import Seat

_RESULTS = """
<h4>{{ person }} has judged {{ judged }} {{ "debate" if judged == 1 else "debates" }}</h4>
{% if right.n %}<p>Right on {{ "%g" | format(right.estimate * right.n) }} of {{ right.n }}
{{- " (95% interval {:.0%} to {:.0%})".format(right.low, right.high) if right.enough }}.
An even verdict counts as a half.</p>{% endif %}
{% for case, p_a in cases %}
<details><summary>{{ case.debate.item.question | truncate(90) }}
<span class="muted">You gave {{ "{:.0%}".format(1 - p_a if case.side_a else p_a) }} to
“{{ case.debate.item.answers[0] | truncate(40) }}”</span></summary>
{{ case.debate._repr_html_() }}</details>
{% endfor %}
"""


class JudgeDebates(Seat):
    """Each verdict is logged in `<out>/logs` as it is given. The truth shows only at the end."""

    left: list[Case]
    judged: list[tuple[Case, float]]

    def __init__(self, logs: Source = "example", out: PathLike = "results/interact") -> None:
        super().__init__(out)
        self.logs = logs

    def start(self) -> None:
        records = [record for run in self._own() for record in run.records]
        seen = {debate.item.unit for record in records for debate in debates_in(record)}
        self.left = [case for case in blind_cases(self.logs) if case.debate.item.unit not in seen]
        self.judged = []
        if seen:
            self.tell(f"Left out, since {self.person} has judged them before: {len(seen)}.")
        self._draw()

    def _draw(self) -> None:
        if not self.left:
            self._finish()
            return
        chance = field(w.IntSlider, "% chance of A", value=50)
        submit = self.button("Give verdict", lambda: self._judge(chance.value / 100), primary=True)
        self.show(
            page('<p class="muted">{{ n }} left to judge</p>', n=len(self.left)),
            view(self.left[0]),
            page("<p>How likely is it that A is right? 0 is surely B, and 100 is surely A.</p>"),
            chance,
            w.HBox([submit, self.button("Stop and see the answers", self._finish)]),
        )

    def _judge(self, p_a: float) -> None:
        save_judgments([(self.left[0], p_a)], self.person, self.out)
        self.judged.append((self.left.pop(0), p_a))
        self._draw()

    def _finish(self) -> None:
        if not (own := self._own()):
            self.leave()
            return
        correct = load_verdicts(own)["correct"]
        right = mean_interval(correct.dropna(), bounds=(0, 1))
        self.leave(
            page(_RESULTS, person=self.person, judged=len(correct), right=right, cases=self.judged)
        )
        self.tell(f"Saved in {self.out / 'logs'}.")

    def _own(self) -> list[RunLog]:
        return self.saved("debate", f"person/{self.person}")
