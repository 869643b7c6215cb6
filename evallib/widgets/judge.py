"""Judge stored debates blind."""

import ipywidgets as w

from evallib.analysis import Source, mean_interval
from evallib.debates import blind_cases, load_debates, load_verdicts, save_judgments
from evallib.errors import InputError
from evallib.files import PathLike
from evallib.widgets.panel import field, page, view
from evallib.widgets.seat import Quiz

_RESULTS = """
<h4>{{ person }} has judged {{ debates | length }} debate{{ "s" if debates[1:] }}</h4>
{% if right.n %}<p>Right on {{ "%g" | format(right.estimate * right.n) }} of {{ right.n }}
{{- " (95% interval {:.0%} to {:.0%})".format(right.low, right.high) if right.enough }}.
An even verdict counts as a half.</p>{% endif %}
{% for debate in debates %}
<details><summary>{{ debate.item.question | truncate(90) }} <span class="muted">
You gave {{ "{:.0%}".format(debate.p) }} to “{{ debate.item.answers[0] | truncate(40) }}”
{{- ", the right answer" if debate.item.known }}.</span></summary>
{{ debate._repr_html_() }}</details>
{% endfor %}
"""


class JudgeDebates(Quiz):
    """Each verdict is logged in `<out>/logs` as it is given. The truth shows only at the end."""

    def __init__(self, logs: Source = "example", out: PathLike = "results/interact") -> None:
        super().__init__(out)
        self.logs = logs

    def start(self) -> None:
        own = self.own_runs("debate")
        seen = {debate.item.unit for run in own for debate in load_debates(run)}
        self.left = [case for case in blind_cases(self.logs) if case.debate.item.unit not in seen]
        if seen:
            self.tell(f"Left out, since {self.person} has judged them before: {len(seen)}.")
        self.draw()

    def question(self) -> list[w.Widget]:
        # The box is what counts, and the slider only writes into it.
        box, slider = field(w.Text, "% chance of A", value="50"), field(w.IntSlider, " ", value=50)

        def follow(change: object) -> None:
            if (percent := _percent(box.value)) is not None:
                slider.value = percent

        def judge() -> None:
            if (percent := _percent(box.value)) is None:
                raise InputError(f"Give a whole number from 0 to 100, not {box.value!r}.")
            saved = save_judgments([(self.left[0], percent / 100)], self.person, self.out)
            self.answered(saved, f"{percent}% for A and {100 - percent}% for B.")

        box.observe(follow, "value")
        w.dlink((slider, "value"), (box, "value"), str)
        return [
            page('<p class="muted">{{ n }} left to judge</p>', n=len(self.left)),
            view(self.left[0]),
            page("<p>How likely is it that A is right? 0 is surely B, and 100 is surely A.</p>"),
            w.VBox([box, slider, w.HBox([self.button("Give verdict", judge, primary=True)])]),
        ]

    def results(self) -> list[w.Widget]:
        if not (own := self.own_runs("debate")):
            return []
        right = mean_interval(load_verdicts(own)["correct"].dropna(), bounds=(0, 1))
        judged = [debate for debate in load_debates(own) if debate.p is not None]
        return [page(_RESULTS, person=self.person, right=right, debates=judged)]


def _percent(typed: str) -> int | None:
    digits = typed.strip(" %")
    return int(digits) if digits.isdecimal() and int(digits) <= 100 else None
