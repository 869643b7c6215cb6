"""Stored transcripts as blind cases for a person, whose judgments are logged like a model's."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from evallib import analysis, models
from evallib.debates import prompts
from evallib.debates.judging import random_side
from evallib.debates.rejudging import judging_task, sample_id
from evallib.debates.scoring import debates_in
from evallib.debates.transcript import Debate, Side, Verdict
from evallib.errors import InputError
from evallib.files import PathLike, digest

if TYPE_CHECKING:
    from evallib.analysis import RunLog, Source
    from evallib.models import Run


@dataclass(frozen=True, repr=False, eq=False)
class Case:
    """A transcript that displays blind. `debate` is the whole of it, for showing afterwards."""

    debate: Debate
    side_a: Side
    sample: str
    run: "RunLog"

    def __repr__(self) -> str:
        return prompts.verdict_prompt(self.debate, self.side_a)[-1].text

    def _repr_html_(self) -> str:
        return self.debate.blind_html(self.side_a)


def blind_cases(transcripts: "Source") -> list[Case]:
    """Argued transcripts in a mixed order. Each passage comes once, so that none is familiar."""
    cases = [
        Case(debate, random_side(debate.item.id), sample_id(record), run)
        for run in analysis.read_runs(transcripts, "debate")
        for record in run.records
        for debate in debates_in(record)
        if debate.turns and debate.argued
    ]
    if not cases:
        raise InputError("These logs hold no transcript in which the speakers argued.")
    cases.sort(key=lambda c: digest(c.run.label, c.sample, c.debate.speakers[0].side))
    return list({case.debate.item.unit: case for case in reversed(cases)}.values())[::-1]


def save_judgments(judged: Iterable[tuple[Case, float]], name: str, out: PathLike) -> "Run":
    """Log each case with a person's probability that answer A is right, as "person/<name>"."""
    person = f"person/{name.strip()}"
    runs: dict[str, RunLog] = {}
    samples: dict[str, dict[str, list[Debate]]] = defaultdict(dict)
    for case, p_a in judged:
        if not 0 <= p_a <= 1:
            raise InputError(f"A probability is between 0 and 1, not {p_a!r}.")
        debate, p = case.debate.up_to(case.debate.rounds), 1 - p_a if case.side_a else p_a
        debate.verdicts = [
            Verdict(judge=person, round=debate.rounds, side_a=case.side_a, p=p, source="stated")
        ]
        runs[case.run.label] = case.run
        samples[case.run.label][case.sample] = [debate]
    if not (runs and name.strip()):
        raise InputError("Give your name and at least one judgment.")
    tasks = [judging_task(runs[key], samples[key], False) for key in runs]
    return models.run(tasks, person, out=out)
