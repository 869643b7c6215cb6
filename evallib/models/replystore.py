"""A journal's files, which several commands may read and add to at once."""

import errno
import json
import os
import secrets
import sys
import time
from collections.abc import AsyncIterator, Iterable, Iterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import anyio
from inspect_ai.model import ModelOutput

from evallib.errors import InputError
from evallib.models.failures import RunStopped

if sys.platform != "win32":
    import fcntl

FORMAT = 1
POLL_SECONDS = 0.05


@dataclass(frozen=True)
class Stored:
    """A reply and its JSON, the time at which it was given, and the file that holds it."""

    output: ModelOutput
    fields: dict[str, Any]
    asked: float
    file: Path | None = None

    @classmethod
    def new(cls, output: ModelOutput) -> "Stored":
        """A reply that has just come."""
        fields = output.model_dump(exclude_none=True, exclude={"completion"})
        return cls(output, fields, time.time())


class ReplyStore:
    """One model's replies by key. A line is `FORMAT KEY JSON`.

    Each run appends to a file of its own and rewrites none, so a kill or a full disk can spoil
    only the last line. Without `own`, new replies are kept in memory alone.
    """

    def __init__(self, folders: Sequence[Path] = (), own: Path | None = None) -> None:
        self.file = own and own / f"{time.time_ns()}-{secrets.token_hex(4)}.calls"
        self._folders = sorted(folders, key=lambda folder: folder != own)
        self._lines: dict[str, list[tuple[bytes, Path | None]]] = {}
        self._by_file: dict[Path, list[bytes]] = {}
        self._read_to: dict[Path, int] = {}
        # Every command adds a byte to this file for each reply, so its size tells of news.
        self._board = Path(os.path.commonpath(folders), f".{own.name}.claims") if own else None
        self._board_size = -1
        self._descriptor, self._claims = -1, 0
        self._read()

    def get(self, key: str) -> Iterator[Stored]:
        """The whole replies under `key`, oldest first."""
        return _whole(self._lines.get(key, ()))

    def latest(self) -> Iterator[Stored]:
        """The replies of other runs, newest first."""
        files = sorted(self._by_file, key=_begun, reverse=True)
        return _whole((line, file) for file in files for line in reversed(self._by_file[file]))

    def add(self, key: str, reply: Stored) -> None:
        """Record a reply. It is with the operating system when this returns."""
        line = json.dumps(reply.fields | {"asked": reply.asked}, default=str).encode()
        self._lines.setdefault(key, []).append((line, self.file))
        if self.file is None:
            return
        try:
            self.file.parent.mkdir(parents=True, exist_ok=True)
            with self.file.open("ab") as file:
                file.write(b"%d %s %s\n" % (FORMAT, key.encode(), line))
            if self._descriptor >= 0:
                self._board_size += os.write(self._descriptor, b".")
        except OSError as error:
            raise RunStopped(f"Replies cannot be saved: {error}") from None

    def __bool__(self) -> bool:
        return bool(self._lines)

    @asynccontextmanager
    async def claim(self, key: str) -> AsyncIterator[None]:
        """Wait until no other command is sending this request, and read what others have added.

        The lock is one byte of a file, and the system frees it if its holder is killed.
        """
        self._claims += 1
        try:
            while not self._lock(key, hold=True):
                await anyio.sleep(POLL_SECONDS)
            if self._descriptor >= 0:
                size = os.fstat(self._descriptor).st_size
                if size != self._board_size:
                    self._board_size = size
                    self._read()
            yield
        finally:
            self._claims -= 1
            if self._claims:
                self._lock(key, hold=False)
            elif self._descriptor >= 0:
                os.close(self._descriptor)
                self._descriptor = -1

    def _lock(self, key: str, hold: bool) -> bool:
        """False if another command has the lock. A disk with no locks goes without."""
        if self._board is None or sys.platform == "win32":
            return True
        with suppress(OSError):
            if self._descriptor < 0:
                if self._board_size < 0:
                    self._board.parent.mkdir(parents=True, exist_ok=True)
                self._descriptor = os.open(self._board, os.O_RDWR | os.O_APPEND | os.O_CREAT, 0o666)
            action = fcntl.LOCK_EX | fcntl.LOCK_NB if hold else fcntl.LOCK_UN
            try:
                fcntl.lockf(self._descriptor, action, 1, int(key[:12], 16))
            except OSError as error:
                return error.errno not in (errno.EACCES, errno.EAGAIN)
        return True

    def _read(self) -> None:
        """Take in the lines that other runs have finished since the last time."""
        for file in (file for folder in self._folders for file in sorted(folder.glob("*.calls"))):
            start = self._read_to.get(file, 0)
            with suppress(FileNotFoundError):
                if file != self.file and file.stat().st_size > start:
                    with file.open("rb") as opened:
                        opened.seek(start)
                        whole = b"".join(opened.read().rpartition(b"\n")[:2])
                    self._read_to[file] = start + len(whole)
                    self._take(whole, file)

    def _take(self, lines: bytes, file: Path) -> None:
        for line in lines.splitlines():
            version, _, rest = line.partition(b" ")
            if version.isdigit() and int(version) > FORMAT:
                raise InputError(
                    f"{file}: journal format {int(version)} is newer than this evallib "
                    f"reads ({FORMAT}). Upgrade evallib, or use another folder."
                )
            key, _, reply = rest.partition(b" ")
            self._lines.setdefault(key.decode(errors="replace"), []).append((reply, file))
            self._by_file.setdefault(file, []).append(reply)


def _whole(lines: Iterable[tuple[bytes, Path | None]]) -> Iterator[Stored]:
    for line, file in lines:
        with suppress(ValueError):  # a torn or spoilt line
            fields = json.loads(line)
            output = ModelOutput.model_validate(fields)
            yield Stored(output, fields, fields.pop("asked", None) or _begun(file), file)


def _begun(file: Path | None) -> float:
    """When a file was begun, which stands for the time of a line that has none."""
    if file is None:
        return 0
    stamp = file.name.partition("-")[0]
    return int(stamp) / 1e9 if stamp.isdigit() else file.stat().st_mtime
