"""Run work on a Dask cluster. Inputs and results travel as zip files, so no disk is shared."""

import io
import secrets
import shutil
import socket
import zipfile
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from evallib.errors import InputError
from evallib.files import cache_folder, digest, files_under, write_file
from evallib.models.ledger import PRICES_FILE, Spending
from evallib.runner.grid import Cell
from evallib.runner.notebook import NotebookFailed, kill_kernels

if TYPE_CHECKING:
    from distributed import Client

CONNECT_SECONDS = 5
MAX_INPUT_BYTES = 600_000_000


def connect(scheduler: str) -> "Client":
    """A client of the scheduler at this address, such as `tcp://127.0.0.1:8786`."""
    try:
        from distributed import Client
    except ImportError:
        raise InputError('A scheduler needs Dask. In the checkout: pip install ".[dask]"') from None
    try:
        return Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {scheduler}: {error}") from None


def run_remotely(
    client: "Client", cell: Cell, folder: Path, allowance: float | None
) -> tuple[Spending, str]:
    """Run a cell on some worker, and leave its results in `folder` as if it had run here.

    Returns what it spent, and the cause if it failed.
    """
    from distributed import KilledWorker

    values = dict(cell.values)
    # What earlier tries paid for goes along.
    sent = {"out": folder, f"work/{PRICES_FILE}": Path(PRICES_FILE)}
    for name, path in cell.inputs().items():
        inside = not path.is_absolute() and ".." not in path.parts
        place = str(path) if inside else f"{digest(name)}/{path.resolve().name}"
        sent[f"work/{place}"] = path
        values = {key: _renamed(value, name, place) for key, value in values.items()}
    scratch = _scratch(folder)
    if sum(f.stat().st_size for p in sent.values() for f in files_under(p)) > MAX_INPUT_BYTES:
        raise NotebookFailed(f"Its files are over the limit of {MAX_INPUT_BYTES:,} bytes to send.")
    bundle = _pack(sent.items())  # not scattered: that copy would die with its worker
    job = Cell(cell.notebook, values, {})
    turn = secrets.token_hex(8)
    try:
        done = client.submit(_work, job, bundle, scratch, allowance, turn, pure=False)
        results, spent, failure = done.result()
    except KilledWorker:
        return Spending(allowance or 0.0), "Every worker that tried this cell died."
    except (InputError, OSError) as error:  # It may have spent its allowance first.
        return Spending(allowance or 0.0), str(error)
    _unpack(results, folder)
    client.run(_discard, scratch, on_error="ignore")
    return spent, failure


def abandon(client: "Client", folders: Iterable[Path]) -> None:
    """End these folders' cells on the workers, which keep the finished calls."""
    address = str(client.scheduler and client.scheduler.address)
    client.close()  # This cancels the cells that wait, but cannot reach those that run.
    with connect(address) as again:
        again.run(_kill, [*map(_scratch, folders)], on_error="ignore")


def _scratch(folder: Path) -> str:
    return digest(socket.gethostname(), str(folder.resolve()))


def _work(
    cell: Cell, bundle: bytes, scratch: str, allowance: float | None, turn: str
) -> tuple[bytes, Spending, str]:
    """On a worker. The folder outlives it, so that another on this machine can carry on."""
    root = cache_folder("sweeps") / scratch
    file = root / f"{turn}.ledger"
    if allowance is not None and _began_before(turn) and not file.exists():
        lost = "Its worker died, so all of its allowance counts as spent."
        return _pack([]), Spending(allowance, short=True), lost
    _unpack(bundle, root, keep=root / "out")
    (root / "work").mkdir(parents=True, exist_ok=True)
    file.touch()
    spent, failure = cell.run(root / "out", allowance, file, root / "work")
    return _pack([(".", root / "out")]), spent, failure


def _began_before(turn: str) -> bool:
    """Whether Dask has given this turn to another worker before. The scheduler remembers."""
    from distributed import Event

    begun = Event(f"evallib-{turn}")
    before = bool(begun.is_set())
    begun.set()
    return before


def _kill(scratches: list[str]) -> None:
    kill_kernels(cache_folder("sweeps") / scratch / "out" for scratch in scratches)


def _discard(scratch: str) -> None:
    shutil.rmtree(cache_folder("sweeps") / scratch, ignore_errors=True)


def _renamed(value: object, old: str, new: str) -> object:
    if isinstance(value, list):
        return [_renamed(item, old, new) for item in value]
    if isinstance(value, str) and (value == old or value.startswith(f"{old}:")):
        return new + value.removeprefix(old)
    return value


def _pack(places: Iterable[tuple[str, Path]]) -> bytes:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", strict_timestamps=False) as archive:
        for place, path in places:
            for file in files_under(path):
                archive.write(file, Path(place) / file.relative_to(path))
    return content.getvalue()


def _unpack(content: bytes, folder: Path, keep: Path | None = None) -> None:
    """Write the files into `folder`. Those that exist under `keep` are newer, and stay."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        for name in archive.namelist():
            target = (folder / name).resolve()
            if not target.is_relative_to(folder.resolve()):
                raise InputError(f"The cluster sent {name!r}, which is outside its folder.")
            if not (keep and target.is_relative_to(keep.resolve()) and target.exists()):
                write_file(target, archive.read(name))
