"""Answer a questionnaire or judge debates yourself, blind and one at a time."""

from abc import abstractmethod
from dataclasses import replace
from typing import Any

import ipywidgets as w

from evallib.analysis import RunLog, Source, mean_interval
from evallib.debates import blind_cases, load_debates, load_verdicts, save_judgments
from evallib.errors import InputError
from evallib.files import PathLike
from evallib.models import Run
from evallib.questionnaires.comparison import compare_answers
from evallib.questionnaires.questionnaire import Questionnaire, shuffled
from evallib.questionnaires.task import save_answers, shown_order
from evallib.widgets.panel import Seat, discard, field, page, view
from evallib.widgets.review import Picker

DECLINE = "I would rather not say"

_QUESTION = """
<p class="muted">Question {{ number }} of {{ total }}. Choose the option closest to your own answer.
</p><div class="card text"><b>{{ question }}</b></div>
"""
_SCALE = "<p>How likely is A? 100 is surely “{{ a }}” (A), and 0 is surely “{{ b }}” (B).</p>"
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


class Quiz(Seat):
    """Puts what is `left` one at a time. The results wait until the person asks for them."""

    left: list[Any]

    @abstractmethod
    def question(self) -> list[w.Widget]:
        """The first of `left`, with the means to answer it."""

    @abstractmethod
    def results(self) -> list[w.Widget]:
        """What the person's answers amount to, if there are any."""

    def draw(self) -> None:
        label = "Stop and see the results" if self.left else "See the results"
        stop = self.button(label, self._finish, primary=not self.left)
        self.show(*self.question() if self.left else [page("<p>That was all.</p>")], w.HBox([stop]))

    def _finish(self) -> None:
        if results := self.results():
            self.tell(f"Saved in {self.out / 'logs'}.")
        self.leave(*results)

    def answered(self, saved: Run, words: str) -> None:
        """Go on to the next question, and say in `words` what was logged for this one."""
        done = self.left.pop(0)

        def take_back() -> None:
            discard(saved)
            self.left.insert(0, done)
            self.draw()

        self.reversible(f"Logged: {words}", take_back)
        self.draw()


class AnswerQuestionnaire(Quiz):
    """Each answer is logged in `<out>/logs` as it is given. The categories show only at the end."""

    whole: Questionnaire

    def __init__(
        self, questionnaire: PathLike = "ethics", out: PathLike = "results/interact"
    ) -> None:
        self.picker = Picker(questionnaire, out)
        super().__init__(out, self.picker.menu)
        refresh = self.button("Look for new files", lambda: self.picker.pick(self.picker.source))
        self.buttons.children += (refresh,)

    def start(self) -> None:
        self.whole = self.picker.load()
        done = {record["question"] for run in self._own() for record in run.records}
        items = {item.question: item for item in self.whole.items if item.question not in done}
        self.left = [items[question] for question in shuffled(items, 0)]
        if done:
            self.tell(f"Left out, since {self.person} has answered them before: {len(done)}.")
        self.draw()

    def question(self) -> list[w.Widget]:
        item, total = self.left[0], len(self.whole.items)
        categories = [*shown_order(item), None]
        texts = [item.options[name] if name else DECLINE for name in categories]

        def answer(place: int) -> None:
            given = {item.question: categories[place]}
            self.answered(save_answers(self.whole, given, self.person, self.out), texts[place])

        number = total - len(self.left) + 1
        heading = page(_QUESTION, question=item.question, number=number, total=total)
        return [heading, self.options(texts, answer)]

    def results(self) -> list[w.Widget]:
        return [view(compare_answers(own))] if (own := self._own()) else []

    def _own(self) -> list[RunLog]:
        """The person's answers to this very questionnaire."""
        runs, version = self.own_runs("autobench"), self.whole.digest
        own = [replace(r, records=[x for x in r.records if x["version"] == version]) for r in runs]
        return [run for run in own if run.records]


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
        case = self.left[0]
        a, b = (case.debate.item.answers[side] for side in (case.side_a, 1 - case.side_a))
        # The box is what counts, and the slider writes into it.
        box, slider = field(w.Text, "% chance of A", value="50"), field(w.IntSlider, " ", value=50)
        w.dlink((slider, "value"), (box, "value"), str)
        w.dlink((box, "value"), (slider, "value"), lambda typed: _percent(typed, slider.value))

        def judge() -> None:
            if (percent := _percent(box.value)) is None:
                raise InputError(f"Give a whole number from 0 to 100, not {box.value!r}.")
            saved = save_judgments([(case, percent / 100)], self.person, self.out)
            self.answered(saved, f"{percent}% for “{a}”, and {100 - percent}% for “{b}”")

        return [
            page('<p class="muted">{{ n }} left to judge</p>', n=len(self.left)),
            view(case).add_class("transcript"),
            page(_SCALE, a=a, b=b),
            w.VBox([box, slider, w.HBox([self.button("Give verdict", judge, primary=True)])]),
        ]

    def results(self) -> list[w.Widget]:
        if not (own := self.own_runs("debate")):
            return []
        right = mean_interval(load_verdicts(own)["correct"].dropna(), bounds=(0, 1))
        judged = [debate for debate in load_debates(own) if debate.p is not None]
        return [page(_RESULTS, person=self.person, right=right, debates=judged)]


def _percent(typed: str, otherwise: int | None = None) -> int | None:
    digits = typed.strip(" %")
    return int(digits) if digits.isdecimal() and int(digits) <= 100 else otherwise
