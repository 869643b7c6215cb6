"""What the calls of one run share: accounts, journals, the budget, and a reason to stop."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from threading import Lock
from typing import Any, ClassVar

import anyio
from inspect_ai.dataset import Sample
from inspect_ai.log import EvalSpec
from inspect_ai.log._samples import sample_active
from inspect_ai.model import GenerateConfig, Model, ModelUsage
from inspect_ai.scorer import SampleScore
from inspect_ai.util import AdaptiveConcurrency, EarlyStop
from pydantic import JsonValue

from evallib.errors import InputError
from evallib.models.failures import RunStopped
from evallib.models.journal import Journal, Journals
from evallib.models.money import Budget, Price, find_price, no_price

_RUNNING = Lock()


@dataclass
class Account:
    """One model's part in a run."""

    name: str
    price: Price | None
    journal: Journal
    calls: int = 0
    replayed: int = 0
    usage: ModelUsage = field(default_factory=ModelUsage)
    cost: float = 0.0
    dearest_call: float | None = None
    failures_in_a_row: int = 0
    first_call: anyio.Event | None = None
    rejected: set[str] = field(default_factory=set)
    system_messages: set[str] = field(default_factory=set)


@dataclass
class Session:
    """The state of one `evallib.run` or one `inspect eval`. Inspect allows one at a time."""

    log_dir: str | None = None
    budget: Budget | None = None
    dry_run: bool = False
    on_progress: Callable[["Session"], None] = lambda session: None
    run_id: str | None = None
    stopped: str | None = None
    samples: int = 0
    finished: int = 0
    failed_calls: int = 0
    journals: Journals = field(default_factory=Journals)
    accounts: dict[Journal, Account] = field(default_factory=dict)
    _by_api: dict[object, Account] = field(default_factory=dict)

    _latest: ClassVar["Session | None"] = None

    @classmethod
    def of_run(cls, run_id: str) -> "Session":
        """The session that `evallib.run` opened, or else a new one for each of Inspect's runs."""
        if cls._latest is None or cls._latest.run_id not in (None, run_id):
            cls._latest = cls()
        cls._latest.run_id = run_id
        return cls._latest

    @classmethod
    def current(cls) -> "Session":
        """The session of the running sample. A call outside any run has one to itself."""
        sample = sample_active()
        if sample is None:
            return cls()
        session = cls.of_run(sample.run_id or "")
        session.log_dir = session.log_dir or os.path.dirname(sample.log_location)  # noqa: PTH120
        return session

    @contextmanager
    def opened(self) -> Iterator[None]:
        """Make this the session of the next run that Inspect starts."""
        # JupyterLab runs a widget's buttons on another thread, even while a cell is running.
        if not _RUNNING.acquire(blocking=False):
            raise InputError("Another run is in progress in this kernel. Try again when it ends.")
        Session._latest = self
        try:
            yield
        finally:
            Session._latest = None
            _RUNNING.release()

    def account(self, model: Model) -> Account:
        """The model's account, shared by all the roles that it plays."""
        if model.api not in self._by_api:
            penniless = self.budget is not None and self.budget.limit == 0
            journal = self.journals.of(model, self.log_dir, self.dry_run, penniless)
            if journal not in self.accounts:
                price = find_price(model)
                if self.budget and price is None:
                    raise InputError(f"A budget needs a price. {no_price(model)}")
                self.accounts[journal] = Account(str(model), price, journal)
            self._by_api[model.api] = self.accounts[journal]
        return self._by_api[model.api]

    def stop(self, cause: str) -> RunStopped:
        """Let no more calls start. Those in flight finish and are kept."""
        self.stopped = self.stopped or cause
        return RunStopped(self.stopped)


class _StopTogether:
    """Inspect's early stopping hook: skips a stopped run's waiting samples, and fails its log."""

    session: Session

    async def start_task(self, task: EvalSpec, samples: list[Sample], epochs: int) -> str:
        self.session = Session.of_run(task.run_id)
        self.session.samples += len(samples) * epochs
        self.session.journals.begin(task)
        return "evallib"

    async def schedule_sample(self, id: str | int, epoch: int) -> EarlyStop | None:
        cause = self.session.stopped
        return EarlyStop(id=id, epoch=epoch, reason=cause) if cause else None

    async def complete_sample(
        self, id: str | int, epoch: int, scores: dict[str, SampleScore]
    ) -> None:
        self.session.finished += 1
        self.session.on_progress(self.session)

    async def complete_task(self) -> dict[str, JsonValue]:
        if self.session.stopped:
            raise RunStopped(self.session.stopped)
        return {}


def task_defaults() -> dict[str, Any]:
    """Arguments for every `Task`, which make it safe and quick under plain `inspect eval` too.

    Many calls run at once, and fewer after a 429. A failed sample does not end the run, but a bad
    key, empty credit or a spent budget does.
    """
    connections = AdaptiveConcurrency(
        min=2, start=128, max=256, decrease_factor=0.5, cooldown_seconds=5
    )
    return {
        "config": GenerateConfig(adaptive_connections=connections),
        "fail_on_error": False,
        "early_stopping": _StopTogether(),
    }
