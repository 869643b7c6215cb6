"""Compare runs on questionnaires. The question is the unit of every interval."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations, product
from typing import Any

import pandas as pd

from evallib.analysis import Estimate, Pairing, estimate_by, holm, mean_interval
from evallib.analysis import Source as Logs
from evallib.analysis.estimate import ALPHA
from evallib.analysis.runs import PERSON
from evallib.models import CAUSES
from evallib.questionnaires import frames
from evallib.questionnaires.measurements import by_category
from evallib.questionnaires.questionnaire import Source
from evallib.questionnaires.views import comparison_html, comparison_text

RUN = ["questionnaire", "run"]
ESTIMATE = list(Estimate(0).row())
SHARE = (0, 1)


def compare_answers(source: Logs, questionnaire: Source | None = None) -> "Comparison":
    """Compare the runs in logs, in answers that the AutoBench app recorded, or in a list of both.

    `questionnaire` is the one that recorded answers belong to, if it is not in its usual place.
    """
    records = frames.read_records(source, questionnaire)
    return Comparison(frames.answers_frame(records), frames.shares_frame(records))


@dataclass(frozen=True, repr=False, eq=False)
class Comparison:
    """The frames `answers` (a row an ask) and `questions` (a row a question and category)."""

    answers: pd.DataFrame
    questions: pd.DataFrame

    def shares(self) -> pd.DataFrame:
        """Each run's share of each category, over the questions that it answered."""
        table = estimate_by(self.questions, [*RUN, "category"], "share", "question", bounds=SHARE)
        return table.drop(columns="p_value")

    def unanswered(self) -> pd.DataFrame:
        """How many questions each run has a share for, and the part of its asks lost by cause."""
        first = self.questions.drop_duplicates([*RUN, "question"]).groupby(RUN, sort=False)
        counts = first["share"].agg(questions="size", scored="count")
        causes = self.answers[RUN].assign(**{c: self.answers["failure"] == c for c in CAUSES})
        return pd.concat([counts, causes.groupby(RUN).mean()], axis="columns").reset_index()

    def differences(self) -> pd.DataFrame:
        """Each pair of runs, on the questions that both answered, with a sentence to quote.

        `p_holm` allows for all the comparisons on one questionnaire: those between models, or
        else those with a person, so that adding a person takes nothing from the models.
        """
        rows = []
        people = set(self.questions.loc[self.questions["model"].str.startswith(PERSON), "run"])
        questionnaires = self.questions.groupby("questionnaire", sort=False)
        for (name, own), among_models in product(questionnaires, (True, False)):
            tests = [
                (a, b, category, _difference(measured, a, b))
                for a, b in combinations(own["run"].unique(), 2)
                if people.isdisjoint((a, b)) == among_models
                for category, measured in by_category(own).items()
            ]
            corrected = holm(pd.Series([test[-1].p_value for test in tests], dtype=float))
            for (a, b, category, gap), p_holm in zip(tests, corrected, strict=True):
                sentence = _sentence(a, b, category, gap)
                if gap.p_value < ALPHA <= p_holm:
                    sentence += f" After a correction for {len(tests)} tests it is not established."
                rows.append((name, a, b, category, *gap.row().values(), p_holm, sentence))
        names = ["questionnaire", "run", "against", "category", *ESTIMATE, "p_holm", "sentence"]
        return pd.DataFrame(rows, columns=names)

    def agreement(self) -> pd.DataFrame:
        """The chance that two runs pick the same option, each in an order of its own."""
        rows = []
        for name, runs in self._tables():
            for a, b in product(runs, repeat=2):
                same = (runs[a] * runs[b]).sum(axis="columns", min_count=1).dropna().clip(upper=1)
                rows.append((name, a, b, *mean_interval(same, bounds=SHARE).row().values()))
        table = pd.DataFrame(rows, columns=[*RUN, "against", *ESTIMATE])
        return table.drop(columns=["p_value", "unit"])

    def disagreements(self) -> pd.DataFrame:
        """Each question's widest gap between two runs in one category's share, widest first."""
        known = self.questions.dropna(subset="share").reset_index(drop=True)
        groups = known.groupby(["questionnaire", "question", "category"], sort=False)["share"]
        most, least = (known.loc[n].reset_index() for n in (groups.idxmax(), groups.idxmin()))
        table = most[["questionnaire", "question", "category", "option", "run", "share"]].assign(
            against=least["run"], its_share=least["share"], gap=most["share"] - least["share"]
        )
        widest = table[table["gap"] > 0].round(9).sort_values("gap", ascending=False, kind="stable")
        return widest.drop_duplicates(["questionnaire", "question"]).reset_index(drop=True)

    def consistency(self) -> pd.DataFrame:
        """How often a run picks one option in every order, and how often its favourite letter.

        Runs that saw each question in one order only are not here.
        """
        cycles = self.answers.groupby([*RUN, "question", "epoch", "wording"], sort=False)["choice"]
        counts = cycles.agg(["size", "count", "nunique"]).reset_index()
        whole = counts[(counts["size"] > 1) & (counts["count"] == counts["size"])]
        same = whole.assign(same=whole["nunique"] == 1)
        table = estimate_by(same, RUN, "same", "question", bounds=SHARE).drop(columns="p_value")
        used = self.answers.groupby(RUN)["letter"].value_counts(normalize=True).reset_index()
        favourite = used.drop_duplicates(RUN).rename(columns={"proportion": "letter_share"})
        return table.astype(dict.fromkeys(RUN, str)).merge(favourite, on=RUN)

    def rewrites(self) -> pd.DataFrame:
        """How far each run moves between two questionnaires with the same categories.

        It is paired on the questions that they share, so it shows the effect of the options alone.
        """
        rows = []
        for run, own in self.questions.groupby("run", sort=False):
            versions = dict(list(own.groupby("questionnaire", sort=False)))
            for (first, old), (second, new) in combinations(versions.items(), 2):
                alike = set(old["category"]) == set(new["category"])
                if alike and old["question"].isin(new["question"]).any():
                    both = pd.concat([old, new])
                    both = both.assign(run=both["questionnaire"], data="")
                    for category, measured in by_category(both).items():
                        gap = _difference(measured, str(second), str(first))
                        rows.append((second, first, run, category, *gap.row().values()))
        names = ["questionnaire", "against", "run", "category", *ESTIMATE]
        return pd.DataFrame(rows, columns=names)

    def _tables(self) -> Iterator[tuple[Any, dict[Any, pd.DataFrame]]]:
        """For each questionnaire, each run's shares: a row a question, a column a category."""
        for name, rows in self.questions.groupby("questionnaire", sort=False):
            runs = rows.groupby("run", sort=False)
            shape = {"index": "question", "columns": "category", "values": "share"}
            yield name, {run: own.pivot(**shape) for run, own in runs}

    def _repr_html_(self) -> str:
        return comparison_html(self)

    def __repr__(self) -> str:
        return comparison_text(self)


def _difference(measured: pd.DataFrame, a: str, b: str) -> Estimate:
    return Pairing.of(measured, a, b).difference().scaled(0.01)


def _sentence(a: str, b: str, category: str, gap: Estimate) -> str:
    if not gap.n:
        return f"{a} and {b} have no scored question in common."
    rest = gap.scaled(100).sentence("{} than " + b, "{} points more often", "{} points less often")
    return f'{a} picks "{category}" {rest}'
