"""Every finished call, kept beside the logs, so that none is paid for twice."""

import logging
import time
from collections.abc import Awaitable, Callable
from pathlib import Path

import anyio
from inspect_ai.log import EvalSpec
from inspect_ai.model import Model, ModelOutput

from evallib.files import cache_folder, digest
from evallib.models import identity
from evallib.models.internals import sample_active
from evallib.models.keys import Draw, Request
from evallib.models.money import Price, estimated_usage
from evallib.models.replystore import ReplyStore, Stored
from evallib.models.served import add_call, running_tally

logger = logging.getLogger(__name__)

FOLDER = ".journal"

Send = Callable[[], Awaitable[ModelOutput]]
Answer = tuple[Stored, ModelOutput | None]  # with the output itself, if it is new


class Journal:
    """One model's replies. A stored one is used only if its snapshot still answers to the name."""

    def __init__(self, model: Model, store: ReplyStore, dry_run: bool, penniless: bool) -> None:
        self._name, self._store = str(model), store
        self.is_kept = store.file is not None  # on disk, for the next run
        self._dry_run, self._penniless = dry_run, penniless
        self._where = identity.whereabouts(model)
        self._begun = time.time()
        self._current: set[str] = set()  # the snapshots known to answer now
        self._sending: dict[str, anyio.Event] = {}

    async def answer(
        self, request: Request, send: Send, price: Price | None
    ) -> tuple[ModelOutput, bool]:
        """The reply to a request, and whether it was replayed. `send` gets a new one.

        The call counts towards the running sample's `served`, at `price`.
        """
        reply, new = await self._reply(request, send)
        output = new or ModelOutput.model_validate(reply.fields)
        if not new:
            output.metadata = (output.metadata or {}) | {"replayed": True}
        if (served := running_tally()) is not None:
            cost = _cost(request, output, price)
            add_call(served, self._name, self._snapshot(reply), reply.asked, cost, self._where)
        return output, not new

    async def _reply(self, request: Request, send: Send) -> Answer:
        keys = request.keys()
        key = next(keys)
        older = list(keys) if self._store else []
        while True:
            found, in_doubt = self._find(key, older)
            if found:
                return found, None
            # Any call in flight will show which snapshot answers now.
            awaited = next(iter(self._sending), key) if in_doubt else key
            if awaited not in self._sending:
                break
            await self._sending[awaited].wait()
        self._sending[key] = anyio.Event()
        try:
            async with self._store.claim(key):
                return await self._send(key, older, send)
        finally:
            self._sending.pop(key).set()

    async def _send(self, key: str, older: list[str], send: Send) -> Answer:
        found, in_doubt = self._find(key, older)  # Another command may have sent it meanwhile.
        if found:
            return found, None
        output = await send()
        new = Stored.new(output)
        if not self._dry_run and (snapshot := self._snapshot(new)):
            self._current.add(snapshot)
        # If the snapshot has not moved, the first reply stands: later prompts may build on it.
        found = self._find(key, older)[0] if in_doubt else None
        # An overflow costs nothing, and the server may have more room next time.
        if not (output.error and output.stop_reason == "model_length"):
            self._store.add(key, new)
        return (found, None) if found else (new, output)

    def _find(self, key: str, older: list[str]) -> tuple[Stored | None, bool]:
        """A reply that may be used. If none, whether one may be once the snapshot is known."""
        replies = [(under, reply) for under in (key, *older) for reply in self._store.get(under)]
        if not self._dry_run:  # What was answered since this run began is as good as a call.
            recent = (reply for _, reply in replies if reply.asked >= self._begun)
            self._current |= set(map(self._snapshot, recent)) - {""}
        if replies and not self._current and (self._dry_run or self._penniless):
            self._assume_no_change()
        for under, reply in sorted(replies, key=lambda pair: not self._is_own(pair[1])):
            if self._is_current(reply):
                if under != key or not self._is_own(reply):
                    self._store.add(key, reply)
                return reply, False
        return None, bool(replies) and not self._current

    def _assume_no_change(self) -> None:
        """Take the snapshot that answered last for the current one."""
        latest = next(filter(None, map(self._snapshot, self._store.latest())), "")
        self._current = {latest}
        if not (self._dry_run or identity.is_fixed(self._name, latest)):
            logger.warning(
                f"With no budget to ask whether {self._name} has changed, the run replays the "
                f"replies of {latest}."
            )

    def _is_own(self, reply: Stored) -> bool:
        own = self._store.file
        return own is None or reply.file is None or reply.file.parent == own.parent

    def _is_current(self, reply: Stored) -> bool:
        snapshot = self._snapshot(reply)
        return (
            snapshot in {"", *self._current}
            or reply.asked >= self._begun
            or identity.is_fixed(self._name, snapshot)
        )

    def _snapshot(self, reply: Stored) -> str:
        return identity.snapshot_in(self._name, reply.fields)


def _cost(request: Request, output: ModelOutput, price: Price | None) -> float | None:
    if output.error and not output.usage:
        return 0.0
    usage = output.usage or estimated_usage(request.messages, output.completion)
    return price(usage) if price else None


class Journals:
    """The journals of one run."""

    def __init__(self) -> None:
        self._journals: dict[object, Journal] = {}
        self._setups: dict[str, str] = {}

    def begin(self, task: EvalSpec) -> None:
        """Take note of a task, before its first sample."""
        setup = (task.metadata or {}).get("evallib", {}).get("setup")
        self._setups[task.eval_id] = digest(task.task_version, setup)

    def of(self, model: Model, log_dir: str | None, dry_run: bool, penniless: bool) -> Journal:
        """The model's journal: one object for all the roles that it plays.

        A run that is `penniless` has a budget of zero, and spends no call to learn a snapshot.
        """
        who = identity.identity(model)
        if (who or model.api) not in self._journals:
            store = _store(log_dir, who, dry_run) if who and log_dir else ReplyStore()
            self._journals[who or model.api] = Journal(model, store, dry_run, penniless)
        return self._journals[who or model.api]

    def draw(self, key: object) -> str:
        """The name of the draw that `key` means within the running sample."""
        sample = sample_active()
        if sample is None:
            return digest(key)
        setup = self._setups.get(sample.eval_id)
        return Draw.of(sample.task, setup, sample.sample.id, sample.epoch, key)


def _store(log_dir: str, who: str, dry_run: bool) -> ReplyStore:
    location = log_dir.removeprefix("file://")
    if "://" in location:  # An object store cannot be appended to.
        own = cache_folder("journals") / digest(location) / who
        folders = [own]
    else:
        own = Path(location) / FOLDER / who
        folders = [logs / FOLDER / who for logs in identity.cells_beside(Path(location))]
    return ReplyStore(folders, None if dry_run else own)
