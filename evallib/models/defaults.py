"""What every task needs in order to be safe and quick under plain `inspect eval` too."""

from typing import Any

from inspect_ai.dataset import Sample
from inspect_ai.log import EvalSpec
from inspect_ai.model import GenerateConfig
from inspect_ai.scorer import SampleScore
from inspect_ai.util import AdaptiveConcurrency, EarlyStop
from pydantic import JsonValue

from evallib.models.routing import route_calls
from evallib.models.session import MOST_AT_ONCE, Session


class _StopTogether:
    """Inspect's early stopping hook: skips a stopped run's waiting samples, and fails its log."""

    session: Session

    async def start_task(self, task: EvalSpec, samples: list[Sample], epochs: int) -> str:
        route_calls()
        self.session = Session.of_run(task.run_id)
        self.session.samples += len(samples) * epochs
        self.session.tasks.add(task.eval_id)
        self.session.journals.begin(task)
        return "evallib"

    async def schedule_sample(self, id: str | int, epoch: int) -> EarlyStop | None:
        cause = self.session.stopped
        return EarlyStop(id=id, epoch=epoch, reason=str(cause)) if cause else None

    async def complete_sample(
        self, id: str | int, epoch: int, scores: dict[str, SampleScore]
    ) -> None:
        self.session.finished += 1
        self.session.on_progress(self.session)

    async def complete_task(self) -> dict[str, JsonValue]:
        self.session.check()
        return {}


def task_defaults() -> dict[str, Any]:
    """Arguments for every `Task`, which make it safe and quick under plain `inspect eval` too.

    Many calls run at once, and fewer after a 429. A failed sample does not end the run, but a bad
    key, empty credit or a spent budget does.
    """
    connections = AdaptiveConcurrency(
        min=2, start=128, max=MOST_AT_ONCE, decrease_factor=0.5, cooldown_seconds=5
    )
    return {
        "config": GenerateConfig(adaptive_connections=connections),
        "fail_on_error": False,
        "early_stopping": _StopTogether(),
    }
