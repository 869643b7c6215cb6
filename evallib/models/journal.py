"""Every finished call, kept beside the logs, so that none is paid for twice."""

import logging
import time
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import anyio
from inspect_ai.model import ChatMessage, GenerateConfig, Model, ModelOutput
from inspect_ai.tool import ToolChoice, ToolInfo
from pydantic_core import to_jsonable_python

from evallib.files import cache_folder, digest
from evallib.models import identity, ledger
from evallib.models.identity import TRANSPORT
from evallib.models.money import Price, estimated_usage
from evallib.models.replystore import ReplyStore, Stored
from evallib.models.served import SERVED, add_call

logger = logging.getLogger(__name__)

FOLDER = ".journal"

Send = Callable[[], Awaitable[ModelOutput]]

# What the running sample is about, which names its draws in place of the task's setup and its id.
SUBJECT: ContextVar[object] = ContextVar("subject", default=None)


class Draw(NamedTuple):
    """One draw from a model, by a `name` that no other sample, epoch or setup has."""

    name: str
    lasting: str | None = None  # its name across setups and edits, if its sample has a subject


@dataclass(frozen=True)
class Request:
    """What is asked of a model. `seed` is the user's."""

    draw: Draw
    messages: Sequence[ChatMessage]
    config: GenerateConfig
    labels: Sequence[str] = ()
    tools: Sequence[ToolInfo] = ()
    tool_choice: ToolChoice = "none"
    seed: int | None = None

    def keys(self) -> Iterator[str]:
        """The key that its reply is kept under, and then any that an older journal may have."""
        said = [(message.role, message.text, *_besides_text(message)) for message in self.messages]
        settings = self.config.model_dump(mode="json", exclude_none=True, exclude=TRANSPORT)
        tools = [to_jsonable_python([self.tools, self.tool_choice])] if self.tools else []
        if lasting := self.draw.lasting:
            # The seed that is sent comes from the draw and the user's own.
            own = {"seed": self.seed}
            yield digest([lasting, said, settings | own, list(self.labels), *tools])
        yield digest(self.draw.name, said, settings, list(self.labels), *tools)


def _besides_text(message: ChatMessage) -> list[object]:
    """Images and the like, calls to tools, and a tool's error."""
    parts = [] if isinstance(message.content, str) else message.content
    found: list[object] = [part for part in parts if part.type not in ("text", "reasoning")]
    if message.role == "assistant":
        found += [(call.function, call.arguments) for call in message.tool_calls or ()]
    elif message.role == "tool" and message.error:
        found.append(message.error.message)
    return [to_jsonable_python(item) for item in found]


class Journal:
    """One model's replies. A stored one is used only if its snapshot still answers to the name."""

    def __init__(self, model: Model, log_dir: str | None, dry_run: bool, penniless: bool) -> None:
        """A run that is `penniless` has a budget of zero, and makes no call to learn a snapshot."""
        self._name, self._who = str(model), identity.identity(model)
        self._store = _store(log_dir, self._who, dry_run) if self._who and log_dir else ReplyStore()
        self.is_kept = self._store.file is not None  # on disk, for the next run
        self._dry_run, self._penniless = dry_run, penniless
        self._where = identity.whereabouts(model)
        self._begun = time.time()
        self._current: set[str] = set()  # the snapshots known to answer now
        self._used = {""}  # the snapshots whose replies the run has used
        self._sending: dict[str, anyio.Event] = {}

    async def answer(
        self, request: Request, send: Send, price: Price | None
    ) -> tuple[ModelOutput, bool]:
        """The reply to a request, and whether it was replayed. `send` gets a new one.

        The call counts towards the running sample's `served`, at `price`.
        """
        reply, replayed = await self._reply(request, send)
        output, snapshot = reply.output, self._snapshot(reply)
        if replayed:
            output.metadata = (output.metadata or {}) | {"replayed": True}
        if snapshot not in self._used and identity.is_served(self._name):
            self._used.add(snapshot)
            ledger.record("answerer", ledger.Answerer(self._name, self._who, snapshot))
        if (served := SERVED.get()) is not None:
            usage = output.usage or estimated_usage(request.messages, output.completion)
            cost = 0.0 if output.error and not output.usage else price(usage) if price else None
            add_call(served, self._name, snapshot, reply.asked, cost, self._where)
        return output, replayed

    async def _reply(self, request: Request, send: Send) -> tuple[Stored, bool]:
        keys = request.keys()
        key = next(keys)
        older = list(keys) if self._store else []
        while True:
            found, in_doubt = self._find(key, older)
            if found:
                return found, True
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

    async def _send(self, key: str, older: list[str], send: Send) -> tuple[Stored, bool]:
        found, in_doubt = self._find(key, older)  # Another command may have sent it meanwhile.
        if found:
            return found, True
        output = await send()
        new = Stored.new(output)
        if not self._dry_run and (snapshot := self._snapshot(new)):
            self._current.add(snapshot)
        # If the snapshot has not moved, the first reply stands: later prompts may build on it.
        found = self._find(key, older)[0] if in_doubt else None
        # An overflow costs nothing, and the server may have more room next time.
        if not (output.error and output.stop_reason == "model_length"):
            self._store.add(key, new)
        return found or new, bool(found)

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


def _store(log_dir: str, who: str, dry_run: bool) -> ReplyStore:
    location = log_dir.removeprefix("file://")
    if "://" in location:  # An object store cannot be appended to.
        own = cache_folder("journals") / digest(location) / who
        folders = [own]
    else:
        own = Path(location) / FOLDER / who
        folders = [logs / FOLDER / who for logs in identity.cells_beside(Path(location))]
    return ReplyStore(folders, None if dry_run else own)
