"""The one way to build a task, whose log the analysis can then read."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any

from inspect_ai import Task
from inspect_ai.dataset import MemoryDataset, Sample
from inspect_ai.scorer import Scorer
from inspect_ai.solver import Generate, Solver, TaskState, solver

from evallib.models.defaults import task_defaults
from evallib.models.keys import drawing_for
from evallib.models.served import tally

FORMAT = 1

Work = Callable[[TaskState], Awaitable[Mapping[str, object] | None]]


def build_task(
    name: str,
    samples: Sequence[Sample],
    work: Work,
    scorers: Sequence[Scorer] = (),
    *,
    benchmark: str | None,
    variant: str = "",
    setup: Mapping[str, object] | None = None,
    roles: Sequence[str] | None = None,
    source: str | None = None,
    model: str | None = None,
    version: int = 1,
    subject: Callable[[str], object] | None = None,
    calls: Callable[[str], float] | None = None,
) -> Task:
    """A task that does `work` on each sample, with resume, a budget and a dry run.

    Args:
        name: The task's name in Inspect.
        samples: What to work on. Their ids must stay the same from one run to the next.
        work: Calls models, and returns the sample's record, a JSON object. Work that must leave
            a record even when it fails calls `keep` instead.
        scorers: Inspect's scorers, which read the record with `record_of`.
        benchmark: The name by which the analysis finds its logs. With None, it passes them by.
        variant: A short name for this way of running the model, in tables and figures.
        setup: Every setting that changes the answers, but not how many samples are run.
        roles: The model roles that take part, if the task has any.
        source: The name of the data.
        model: Who answers, if the task itself decides that.
        version: Raise it when the same setup comes to mean something else.
        subject: From a sample's id, a JSON value that holds the seed and what the sample is about.
            An unchanged prompt on one subject keeps its reply when the setup or the ids change.
        calls: From a sample's id, about how many calls it makes. The progress bar then shows the
            time left before any sample has finished.
    """

    @solver(name=name.rpartition("/")[2])
    def working() -> Solver:
        async def solve(state: TaskState, generate: Generate) -> TaskState:
            topic = [version, subject(str(state.sample_id))] if subject else None
            with drawing_for(topic), tally() as served:
                try:
                    if (record := await work(state)) is not None:
                        keep(state, record)
                finally:
                    if "evallib" in state.store:
                        keep(state, record_of(state) | {"served": served})
            return state

        return solve

    about: dict[str, object] = {"format": FORMAT}
    if benchmark:
        about |= {"benchmark": benchmark, "variant": str(variant), "setup": dict(setup or {})}
    if roles:
        about["roles"] = list(roles)
    return Task(
        dataset=MemoryDataset(list(samples), name=source),
        solver=working(),
        scorer=list(scorers) or None,
        model=model,
        name=name,
        version=version,
        metadata={"evallib": about},
        **task_defaults(calls),
    )


def keep(state: TaskState, record: Mapping[str, object]) -> None:
    """Make this the sample's record in the log."""
    state.store.set("evallib", dict(record))


def record_of(state: TaskState) -> dict[str, Any]:
    """What the sample's work kept."""
    return dict(state.store.get("evallib"))
