"""Judging stored transcripts again, by another model or by a person, with no debater running."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.model import Model, get_model
from inspect_ai.solver import TaskState

from evallib import analysis, models
from evallib.debates import prompts
from evallib.debates.judging import judge, random_side
from evallib.debates.scoring import debates_in, keep_debates, verdicts
from evallib.debates.transcript import Debate, Side, Verdict
from evallib.errors import InputError
from evallib.files import PathLike, digest

if TYPE_CHECKING:
    from evallib.analysis import RunLog, Source
    from evallib.models import Run


def rejudge(
    transcripts: "Source", judge: str | Model, every_round: bool = False, **run_args: Any
) -> "Run":
    """Have `judge` judge every run in these logs. `run_args` go to `evallib.run`, such as `out`."""
    runs = analysis.read_runs(transcripts, "debate")
    return models.run([_rejudged(run, every_round) for run in runs], judge, **run_args)


@task(name="rejudge")
def rejudge_task(transcripts: str, every_round: bool = False) -> Task:
    """The main model judges the transcripts of one run, given as its log or folder."""
    runs = analysis.read_runs(transcripts, "debate")
    if len(runs) > 1:
        listed = "; ".join(f"{run.label} in {run.paths[-1].name}" for run in runs)
        raise InputError(f"{transcripts} holds {len(runs)} runs. Give the log of one: {listed}.")
    return _rejudged(runs[0], every_round)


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
        Case(debate, random_side(debate.item.id), _sample_id(record), run)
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
    return models.run([_task(runs[key], samples[key], False) for key in runs], person, out=out)


def _rejudged(run: "RunLog", every_round: bool) -> Task:
    samples = {
        _sample_id(record): [debate.up_to(debate.rounds) for debate in debates_in(record)]
        for record in run.records
    }
    return _task(run, samples, every_round)


def _sample_id(record: Mapping[str, Any]) -> str:
    return f"{record['sample']}-{record['epoch']}"


def _task(run: "RunLog", samples: Mapping[str, Sequence[Debate]], every_round: bool) -> Task:
    settings = [run.spec.get(name) for name in ("model_generate_config", "model_args")]
    setup = {
        "debaters": run.roles.get("debater", run.model).rpartition("/")[2],
        "every_round": every_round,
        "transcripts": digest(run.model, run.roles, run.setup, settings),
        "prompts": prompts.VERSION,
    }

    async def review(state: TaskState) -> None:
        debates = [debate.model_copy(deep=True) for debate in samples[str(state.sample_id)]]
        model = get_model(role="judge")
        await models.together(
            *(judge(d, model, every_round, seed=0) for d in debates if not d.verdicts)
        )
        keep_debates(state, debates)

    items = {id: debates[0].item for id, debates in samples.items()}
    built = models.build_task(
        "evallib/rejudge",
        [Sample(item.question, id=id, metadata={"data": item.id}) for id, item in items.items()],
        review,
        [verdicts()],
        benchmark="debate",
        variant=f"{run.variant}, rejudged",
        setup=setup,
        roles=["judge"],
    )
    (built.metadata or {})["evallib"]["of"] = run.key
    return built
