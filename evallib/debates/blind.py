"""Stored transcripts as blind cases for a person, whose judgments are logged like a model's."""

from collections.abc import Iterable
from dataclasses import dataclass

from inspect_ai.dataset import Sample
from inspect_ai.solver import TaskState

from evallib import analysis, models
from evallib.debates import load_debates, prompts
from evallib.debates.judging import random_side
from evallib.debates.measurements import AS_JUDGE
from evallib.debates.scoring import keep_debates, verdicts
from evallib.debates.transcript import Debate, Side, Verdict
from evallib.errors import InputError
from evallib.files import PathLike, digest
from evallib.models.person import person_model


@dataclass(frozen=True, repr=False, eq=False)
class Case:
    """A transcript that displays blind, with `side_a` as answer A. `debate` has no verdicts."""

    debate: Debate
    side_a: Side

    @property
    def id(self) -> str:
        return digest(self.debate.model_dump(mode="json"))[:12]

    def __repr__(self) -> str:
        return prompts.verdict_prompt(self.debate, self.side_a)[-1].text

    def _repr_html_(self) -> str:
        return self.debate.blind_html(self.side_a)


def blind_cases(transcripts: analysis.Source) -> list[Case]:
    """Argued transcripts in a mixed order. Each passage comes once, so that none is familiar."""
    argued = [debate for debate in load_debates(transcripts) if debate.turns and debate.argued]
    if not argued:
        raise InputError("These logs hold no transcript in which the speakers argued.")
    cases = [Case(debate.up_to(debate.rounds), random_side(debate.item.id)) for debate in argued]
    cases.sort(key=lambda case: case.id)
    return list({case.debate.item.unit: case for case in cases}.values())


def save_judgments(judged: Iterable[tuple[Case, float]], name: str, out: PathLike) -> models.Run:
    """Log each case with a person's probability that answer A is right, in `<out>/logs`.

    All the verdicts of `person/<name>` in that folder are one run, whoever debated.
    """
    person, debates = person_model(name), {}
    for case, p_a in judged:
        if not 0 <= p_a <= 1:
            raise InputError(f"A probability is between 0 and 1, not {p_a!r}.")
        p, last = round(1 - p_a, 12) if case.side_a else p_a, case.debate.rounds
        verdict = Verdict(judge=person, round=last, side_a=case.side_a, p=p, source="stated")
        debates[case.id] = case.debate.model_copy(update={"verdicts": [verdict]})
    if not debates:
        raise InputError("Give at least one judgment.")

    async def recall(state: TaskState) -> None:
        keep_debates(state, [debates[str(state.sample_id)]])

    samples = [
        Sample(debate.item.question, id=id, metadata={"data": debate.item.id})
        for id, debate in debates.items()
    ]
    task = models.build_task(
        "evallib/rejudge", samples, recall, [verdicts()], benchmark="debate", variant=AS_JUDGE
    )
    return models.run(task, person, out=out)
