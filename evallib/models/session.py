"""What the calls of one run share: accounts, journals, the budget, and a reason to stop."""

import asyncio
import math
import os
import signal
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import ClassVar

import anyio
from inspect_ai.model import GenerateConfig, Model, ModelUsage, get_model_info

from evallib.errors import InputError
from evallib.files import digest
from evallib.models import ledger
from evallib.models.budget import Budget
from evallib.models.failures import BudgetSpent, RunStopped
from evallib.models.headway import Headway
from evallib.models.identity import identity
from evallib.models.internals import sample_active
from evallib.models.journal import SUBJECT, Draw, Journal
from evallib.models.money import Price, Terms, find_price, no_price, terms_of

MOST_AT_ONCE = 256  # calls to one model
GRACE_SECONDS = 3  # after Ctrl-C, for the calls in flight to finish
PATIENCE_SECONDS = 15  # after which a second Ctrl-C breaks off whatever is running
_RUNNING = threading.Lock()


@dataclass
class Account:
    """One model's part in a run."""

    name: str
    journal: Journal
    most_tokens: int | None  # in a reply
    prices: dict[Terms, Price | None] = field(default_factory=dict)
    calls: int = 0
    replayed: int = 0
    usage: ModelUsage = field(default_factory=ModelUsage)
    cost: float = 0.0  # NaN if a price is unknown
    lost: int = 0  # requests that may have been billed, and for which no usage came back
    lost_cost: float = 0.0
    sent_again: int = 0  # after a reply ran into the budget's token limit
    in_flight: int = 0
    longest: int = 0  # reply, in tokens
    hidden_tokens: int = 0  # that the provider adds to a prompt
    plan_limit: int | None = None  # a token limit that the user's plan allows
    refuses_most: bool = False  # The server takes no limit as high as `most_tokens`.
    has_summaries: bool = True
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
    headway: Headway = field(default_factory=Headway)
    run_id: str | None = None
    stopped: RunStopped | None = None
    interrupted: float | None = None  # when
    failed_calls: int = 0
    batched: int = 0  # calls that wait for a batch
    setups: dict[str, str] = field(default_factory=dict)  # of our tasks, by their eval_id
    accounts: dict[object, Account] = field(default_factory=dict)  # by who is asked
    _calls: set[anyio.CancelScope] = field(default_factory=set)
    _awaits_person: bool = False
    _by_api: dict[object, Account] = field(default_factory=dict)
    _repeats: Counter[tuple[str, str]] = field(default_factory=Counter)

    latest: ClassVar["Session | None"] = None

    @classmethod
    def of_run(cls, run_id: str) -> "Session":
        """The session that `evallib.run` opened, or else a new one for each of Inspect's runs."""
        if cls.latest is None or cls.latest.run_id not in (None, run_id):
            cls.latest = cls(budget=Budget.of(None))
        cls.latest.run_id = run_id
        return cls.latest

    @classmethod
    def current(cls) -> "Session":
        """The session of the running sample. A call outside any run has one to itself."""
        sample = sample_active()
        if sample is None:
            return cls.latest if cls.latest and _RUNNING.locked() else cls(budget=Budget.of(None))
        session = cls.of_run(sample.run_id or "")
        session.log_dir = session.log_dir or os.path.dirname(sample.log_location)  # noqa: PTH120
        return session

    @classmethod
    def is_running(cls) -> bool:
        """Whether this is `evallib.run`, one of our tasks, or any task under a process's budget."""
        if _RUNNING.locked():
            return True
        if (sample := sample_active()) is None:
            return False
        is_ours = cls.latest is not None and sample.eval_id in cls.latest.setups
        return is_ours or ledger.LIMIT in os.environ

    @contextmanager
    def opened(self) -> Iterator[None]:
        """Make this the session of the next run that Inspect starts, and have Ctrl-C stop it."""
        # JupyterLab runs a widget's buttons on another thread, even while a cell is running.
        if not _RUNNING.acquire(blocking=False):
            raise InputError("Another run is in progress in this kernel. Try again when it ends.")
        Session.latest = self
        usual = signal.getsignal(signal.SIGINT) is signal.default_int_handler
        if handles := usual and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGINT, self._interrupt)
        try:
            yield
        finally:
            if handles:
                signal.signal(signal.SIGINT, signal.default_int_handler)
            Session.latest = None
            _RUNNING.release()

    def _interrupt(self, *signal_arguments: object) -> None:
        """Stop in good order. A `KeyboardInterrupt` in the event loop would tear every task."""
        if self.interrupted is None:
            self.interrupted = time.monotonic()
            self.stop("Stopped.")
            with suppress(RuntimeError):  # With no loop, no call is in flight.
                loop = asyncio.get_running_loop()
                loop.call_soon_threadsafe(loop.call_later, GRACE_SECONDS, self._cancel_calls)
        if self._awaits_person or time.monotonic() > self.interrupted + PATIENCE_SECONDS:
            raise KeyboardInterrupt

    def _cancel_calls(self) -> None:
        for call in self._calls:
            call.cancel()

    @contextmanager
    def calling(self) -> Iterator[None]:
        """Around each call. None starts after a stop, and Ctrl-C soon ends those in flight."""
        self.check()
        with anyio.CancelScope() as call:
            self._calls.add(call)
            try:
                yield
                return
            finally:
                self._calls.remove(call)
        self.check()

    @contextmanager
    def at_the_keyboard(self) -> Iterator[None]:
        """Around a wait for a person to type, which nothing but a `KeyboardInterrupt` ends."""
        self._awaits_person = True
        try:
            yield
        except KeyboardInterrupt:
            self.interrupted = self.interrupted or time.monotonic()
            raise self.stop("Stopped.") from None
        finally:
            self._awaits_person = False

    def account(self, model: Model) -> Account:
        """The model's account, shared by all the roles that it plays."""
        if model.api not in self._by_api:
            if (who := identity(model) or model.api) not in self.accounts:
                penniless = self.budget is not None and self.budget.limit == 0
                journal = Journal(model, self.log_dir, self.dry_run, penniless)
                info = get_model_info(model)
                most = info.output_tokens if info else None
                self.accounts[who] = Account(str(model), journal, most)
            self._by_api[model.api] = self.accounts[who]
        return self._by_api[model.api]

    def price(self, model: Model, config: GenerateConfig) -> Price | None:
        """The model's price under these settings. A budget needs one."""
        prices, terms = self.account(model).prices, terms_of(model, config)
        if terms not in prices:
            prices[terms] = find_price(model, terms)
        if self.budget and prices[terms] is None:
            raise InputError(f"A budget needs a price. {no_price(model)}")
        return prices[terms]

    def charge_usage(self, model: Model, config: GenerateConfig, usage: ModelUsage) -> None:
        """Count a call at its price, or as NaN if that is unknown."""
        price = self.price(model, config)
        self.charge(self.account(model), price(usage) if price else math.nan)

    def charge(self, account: Account, dollars: float) -> None:
        """Count an amount towards the model's cost and the budget."""
        if dollars:
            account.cost += dollars
            if self.budget:
                self.budget.spent += dollars
            ledger.record("estimated" if self.dry_run else "billed", dollars)

    @property
    def total(self) -> float:
        """The dollars for the new calls so far, or NaN if a price is unknown."""
        return sum((account.cost for account in self.accounts.values()), 0.0)

    def draw(self, key: object) -> Draw:
        """The draw that `key` means within the running sample."""
        if (sample := sample_active()) is None:
            return Draw(digest(key))
        setup, subject = self.setups.get(sample.eval_id), SUBJECT.get()
        lasting = None if subject is None else digest([sample.task, subject, sample.epoch, key])
        return Draw(digest(sample.task, setup, sample.sample.id, sample.epoch, key), lasting)

    def repeats(self, what: str) -> tuple[str, int]:
        """`what`, and how often the running sample has named it before."""
        sample = sample_active()
        key = (sample.id if sample else "", what)
        self._repeats[key] += 1
        return what, self._repeats[key] - 1

    def stop(self, cause: str | Exception) -> RunStopped:
        """Let no more calls start. Those in flight finish and are kept."""
        if self.stopped is None:
            spent = isinstance(cause, BudgetSpent)
            self.stopped = (BudgetSpent if spent else RunStopped)(str(cause))
            if spent:
                ledger.record("short")
        return type(self.stopped)(str(self.stopped))

    def check(self) -> None:
        """Raise the cause, if the run has stopped."""
        if self.stopped:
            raise self.stop(self.stopped)
