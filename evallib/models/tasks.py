"""The one way to build a task, whose log the analysis can then read."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextvars import ContextVar
from typing import Any

from inspect_ai import Task
from inspect_ai.dataset import MemoryDataset, Sample
from inspect_ai.log import EvalSpec
from inspect_ai.model import GenerateConfig
from inspect_ai.scorer import SampleScore, Scorer
from inspect_ai.solver import Generate, Solver, TaskState, solver
from inspect_ai.util import AdaptiveConcurrency, EarlyStop
from pydantic import JsonValue

from evallib.files import digest
from evallib.models.journal import SUBJECT
from evallib.models.routing import route_calls, setting
from evallib.models.served import SERVED, Served
from evallib.models.session import MOST_AT_ONCE, Session

FORMAT = 1
_EVAL_ID: ContextVar[str] = ContextVar("eval_id")  # One hook may serve several runs at once.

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
            served: Served = {}
            with setting(SUBJECT, topic), setting(SERVED, served):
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


class _StopTogether:
    """Inspect's early stopping hook: skips a stopped run's waiting samples, and fails its log."""

    def __init__(self, calls: Callable[[str], float] | None) -> None:
        self.calls = calls

    async def start_task(self, task: EvalSpec, samples: list[Sample], epochs: int) -> str:
        route_calls()
        self.session = Session.of_run(task.run_id)
        _EVAL_ID.set(task.eval_id)
        for id in (str(sample.id) for sample in samples):
            keys = ((task.eval_id, id, epoch + 1) for epoch in range(epochs))
            self.session.headway.expected |= dict.fromkeys(keys, self.calls and self.calls(id))
        setup = (task.metadata or {}).get("evallib", {}).get("setup")
        self.session.setups[task.eval_id] = digest(task.task_version, setup)
        return "evallib"

    async def schedule_sample(self, id: str | int, epoch: int) -> EarlyStop | None:
        cause = self.session.stopped
        return EarlyStop(id=id, epoch=epoch, reason=str(cause)) if cause else None

    async def complete_sample(
        self, id: str | int, epoch: int, scores: dict[str, SampleScore]
    ) -> None:
        self.session.headway.finish((_EVAL_ID.get(), str(id), epoch))

    async def complete_task(self) -> dict[str, JsonValue]:
        self.session.check()
        return {}


def task_defaults(calls: Callable[[str], float] | None = None) -> dict[str, Any]:
    """Arguments for every `Task`, which make it safe and quick under plain `inspect eval` too.

    Many calls run at once, and fewer after a 429. A failed sample does not end the run, but a bad
    key, empty credit or a spent budget does. `calls` is as in `build_task`.
    """
    connections = AdaptiveConcurrency(
        min=2, start=128, max=MOST_AT_ONCE, decrease_factor=0.5, cooldown_seconds=5
    )
    return {
        "config": GenerateConfig(adaptive_connections=connections),
        "fail_on_error": False,
        "early_stopping": _StopTogether(calls),
    }
