"""Answer a questionnaire yourself, as a human baseline."""

from dataclasses import replace

import ipywidgets as w

from evallib.analysis import RunLog
from evallib.files import PathLike
from evallib.questionnaires.comparison import compare_answers
from evallib.questionnaires.questionnaire import Questionnaire, shuffled
from evallib.questionnaires.task import save_answers, shown_order
from evallib.widgets.panel import page, view
from evallib.widgets.picker import Picker
from evallib.widgets.seat import Quiz

DECLINE = "I would rather not say"

_QUESTION = """
<p class="muted">Question {{ number }} of {{ total }}. Choose the option closest to your own answer.
</p><div class="card text"><b>{{ question }}</b></div>
"""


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
