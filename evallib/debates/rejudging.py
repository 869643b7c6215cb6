"""Judging stored transcripts again, with no debater running."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.model import Model, get_model
from inspect_ai.solver import TaskState

from evallib import models
from evallib.debates import prompts
from evallib.debates.items import first
from evallib.debates.judging import judge
from evallib.debates.scoring import keep_debates, verdicts
from evallib.debates.transcript import Debate
from evallib.errors import InputError, require_flag
from evallib.files import digest

if TYPE_CHECKING:  # Inspect imports this module at every start, and those would bring pandas.
    from evallib.debates.stored import Series, Transcripts


def rejudge(
    transcripts: "Transcripts",
    judge: str | Model,
    every_round: bool = False,
    *,
    limit: int | None = None,
    seed: int = 0,
    speeches: bool = True,
    **run_args: Any,
) -> "models.Run":
    """Have a new judge read stored transcripts. Each run among them gives a new run.

    Args:
        transcripts: Anything that `load_debates` opens, or a list of what it returned.
        judge: The model that judges.
        every_round: Ask for a verdict after each round, and not only the last.
        limit: Draw this many questions, and judge every transcript on them.
        seed: Draws the questions.
        speeches: If false, the judge gets the same questions with no transcript. That is the
            `direct` baseline which `compare_protocols` pairs with the other runs.
        run_args: Go to `evallib.run`, such as `out`, `budget` and `dry_run`.
    """
    from evallib.debates.stored import read_series

    tasks = _tasks(read_series(transcripts), every_round, limit, seed, speeches)
    return models.run(tasks, judge, **run_args)


@task(name="rejudge")
def rejudge_task(
    transcripts: str,
    every_round: bool = False,
    limit: int | None = None,
    seed: int = 0,
    speeches: bool = True,
) -> Task:
    """The main model judges one run's log or folder, or a whole file. See `evallib.rejudge`."""
    from evallib.debates.stored import Series, read_series

    found = read_series(transcripts)
    if len(runs := [series.run for series in found if series.run]) > 1:
        listed = "; ".join(f"{run.label} in {run.paths[-1].name}" for run in runs)
        raise InputError(f"{transcripts} holds {len(runs)} runs. Give the log of one: {listed}.")
    if len(found) > 1:
        samples = {
            (f"{series.label}: {id}", epoch): debates
            for series in found
            for (id, epoch), debates in series.samples.items()
        }
        found = [Series(Path(str(transcripts)).stem, samples=samples)]
    return _tasks(found, every_round, limit, seed, speeches)[0]


def _tasks(
    found: Sequence["Series"], every_round: bool, limit: int | None, seed: int, speeches: bool
) -> list[Task]:
    require_flag("every_round", every_round)
    require_flag("speeches", speeches)
    items = {debate.item for series in found for debate in series.debates}
    drawn = set(first(sorted(items, key=lambda item: digest(seed, item.id)), limit))
    if not speeches:
        bare = {item.id: [Debate(item=item, protocol="direct")] for item in drawn}
        setup = {"questions": digest(sorted(item.id for item in items))}
        return [_task(dict(sorted(bare.items())), "direct", setup, False)]
    tasks = []
    for series in found:
        samples = {
            f"{id}-{epoch}": [debate.up_to(debate.rounds) for debate in debates]
            for (id, epoch), debates in series.samples.items()
            if debates[0].item in drawn
        }
        if samples and (run := series.run):
            settings = [run.spec.get(name) for name in ("model_generate_config", "model_args")]
            origin = {
                "debaters": run.roles.get("debater", run.model).rpartition("/")[2],
                "transcripts": digest(run.model, run.roles, run.setup, settings),
            }
            tasks.append(_task(samples, run.variant, origin, every_round))
            (tasks[-1].metadata or {})["evallib"]["of"] = run.key
        elif samples:
            said = sorted(digest(d.item.id, str(d.up_to(d.rounds))) for d in series.debates)
            tasks.append(_task(samples, series.label, {"transcripts": digest(said)}, every_round))
    return tasks


def _task(
    samples: Mapping[str, Sequence[Debate]],
    variant: str,
    origin: Mapping[str, str],
    every_round: bool,
) -> Task:
    async def review(state: TaskState) -> None:
        debates = [debate.model_copy(deep=True) for debate in samples[str(state.sample_id)]]
        model = get_model(role="judge")
        await models.together(*(judge(d, model, every_round, seed=0) for d in debates))
        keep_debates(state, debates)

    items = {id: debates[0].item for id, debates in samples.items()}
    return models.build_task(
        "evallib/rejudge",
        [Sample(item.question, id=id, metadata={"data": item.id}) for id, item in items.items()],
        review,
        [verdicts()],
        benchmark="debate",
        variant=f"{variant}, rejudged",
        setup={**origin, "every_round": every_round, "prompts": prompts.VERSION},
        roles=["judge"],
    )
