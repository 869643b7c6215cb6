"""Every finished call, kept beside the logs, so that none is paid for twice."""

import json
import secrets
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from inspect_ai.log import EvalSpec
from inspect_ai.log._samples import sample_active
from inspect_ai.model import ChatMessage, GenerateConfig, Model, ModelOutput
from inspect_ai.tool import ToolChoice, ToolInfo

from evallib.errors import InputError
from evallib.files import cache_folder, digest
from evallib.models.failures import RunStopped
from evallib.models.identity import identity, request_key

FORMAT = 1
FOLDER = ".journal"


@dataclass(frozen=True)
class Request:
    """What is asked of a model. `draw` comes from `Journals.draw`."""

    draw: str
    messages: Sequence[ChatMessage]
    config: GenerateConfig
    labels: Sequence[str] = ()
    tools: Sequence[ToolInfo] = ()
    tool_choice: ToolChoice = "none"


class Journal:
    """One model's replies by request. A line is `FORMAT KEY JSON`.

    Each run appends to a file of its own and rewrites none, so runs need no lock, even on a
    network disk, and a kill or a full disk can spoil only the last line.
    """

    def __init__(self, folder: Path | None, dry_run: bool = False) -> None:
        """With no folder nothing is kept, and a dry run only reads."""
        name = f"{time.time_ns()}-{secrets.token_hex(4)}.calls"
        self._file = folder / name if folder and not dry_run else None
        self._replies: dict[str, list[bytes]] = {}
        for file in sorted(folder.glob("*.calls")) if folder else ():
            for line in file.read_bytes().splitlines():
                version, _, rest = line.partition(b" ")
                if version.isdigit() and int(version) > FORMAT:
                    raise InputError(
                        f"{file}: journal format {int(version)} is newer than this evallib "
                        f"reads ({FORMAT}). Upgrade evallib, or use another folder."
                    )
                key, _, reply = rest.partition(b" ")
                self._replies.setdefault(key.decode(errors="replace"), []).append(reply)

    async def answer(
        self, request: Request, send: Callable[[], Awaitable[ModelOutput]]
    ) -> tuple[ModelOutput, bool]:
        """The reply to a request, and whether it was replayed. `send` gets a new one."""
        key = request_key(request.draw, request.messages, request.config, request.labels)
        if output := self.get(key):
            output.metadata = (output.metadata or {}) | {"replayed": True}
            return output, True
        output = await send()
        # An overflow costs nothing, and the server may have more room next time.
        if not (output.error and output.stop_reason == "model_length"):
            self.add(key, output)
        return output, False

    def get(self, key: str) -> ModelOutput | None:
        """The oldest whole reply that an earlier run recorded under `key`."""
        for reply in self._replies.get(key, ()):
            with suppress(ValueError):
                return ModelOutput.model_validate(json.loads(reply))
        return None

    def add(self, key: str, output: ModelOutput) -> None:
        """Record a reply. It is with the operating system when this returns."""
        if self._file is None:
            return
        reply = json.dumps(
            output.model_dump(exclude_none=True, exclude={"completion"}), default=str
        )
        try:
            self._file.parent.mkdir(parents=True, exist_ok=True)
            with self._file.open("ab") as file:
                file.write(f"{FORMAT} {key} {reply}\n".encode())
        except OSError as error:
            raise RunStopped(f"Replies cannot be saved: {error}") from None


class Journals:
    """The journals of one run."""

    def __init__(self) -> None:
        self._journals: dict[tuple[str, str | None], Journal] = {}
        self._setups: dict[str, str] = {}

    def begin(self, task: EvalSpec) -> None:
        """Take note of a task, before its first sample."""
        setup = (task.metadata or {}).get("evallib", {}).get("setup")
        self._setups[task.eval_id] = digest(task.task_version, setup)

    def of(self, model: Model, log_dir: str | None, dry_run: bool) -> Journal:
        """The model's journal: one object for all the roles that it plays."""
        name, who = str(model), identity(model)
        if (name, who) not in self._journals:
            folder = _folder(log_dir) / who if who and log_dir else None
            self._journals[name, who] = Journal(folder, dry_run)
        return self._journals[name, who]

    def draw(self, key: object) -> str:
        """A name for one draw that no other sample, epoch or setup has."""
        sample = sample_active()
        if sample is None:
            return digest(key)
        setup = self._setups.get(sample.eval_id)
        return digest(sample.task, setup, sample.sample.id, sample.epoch, key)


def _folder(log_dir: str) -> Path:
    folder = log_dir.removeprefix("file://")
    if "://" in folder:  # An object store cannot be appended to.
        return cache_folder("journals") / digest(folder)
    return Path(folder) / FOLDER
