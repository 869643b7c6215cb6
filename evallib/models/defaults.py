"""What every task needs in order to be safe and quick under plain `inspect eval` too."""

from collections.abc import Callable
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

    def __init__(self, calls: Callable[[str], float] | None) -> None:
        self.calls = calls

    async def start_task(self, task: EvalSpec, samples: list[Sample], epochs: int) -> str:
        route_calls()
        self.session, self.eval_id = Session.of_run(task.run_id), task.eval_id
        for id in (str(sample.id) for sample in samples):
            keys = ((task.eval_id, id, epoch + 1) for epoch in range(epochs))
            self.session.headway.expected |= dict.fromkeys(keys, self.calls and self.calls(id))
        self.session.tasks.add(task.eval_id)
        self.session.journals.begin(task)
        return "evallib"

    async def schedule_sample(self, id: str | int, epoch: int) -> EarlyStop | None:
        cause = self.session.stopped
        return EarlyStop(id=id, epoch=epoch, reason=str(cause)) if cause else None

    async def complete_sample(
        self, id: str | int, epoch: int, scores: dict[str, SampleScore]
    ) -> None:
        self.session.headway.finish((self.eval_id, str(id), epoch))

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
