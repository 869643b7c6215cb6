"""Judging stored transcripts again, with no debater running."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.model import Model, get_model
from inspect_ai.solver import TaskState

from evallib import analysis, models
from evallib.debates import prompts
from evallib.debates.judging import judge
from evallib.debates.scoring import debates_in, keep_debates, verdicts
from evallib.debates.transcript import Debate
from evallib.errors import InputError
from evallib.files import digest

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


def _rejudged(run: "RunLog", every_round: bool) -> Task:
    samples = {
        sample_id(record): [debate.up_to(debate.rounds) for debate in debates_in(record)]
        for record in run.records
    }
    return judging_task(run, samples, every_round)


def sample_id(record: Mapping[str, Any]) -> str:
    return f"{record['sample']}-{record['epoch']}"


def judging_task(run: "RunLog", samples: Mapping[str, Sequence[Debate]], every_round: bool) -> Task:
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
