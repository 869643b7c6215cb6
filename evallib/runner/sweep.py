"""Run the cells of a sweep side by side, then analyse them."""

import logging
import math
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from multiprocessing.pool import ThreadPool
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from filelock import FileLock, Timeout

from evallib.display import progress
from evallib.errors import InputError
from evallib.files import PathLike, bundled, cache_folder, digest, files_under, write_file
from evallib.models.identity import join_sweep
from evallib.models.ledger import Spending, in_dollars
from evallib.runner.cluster import abandon, connect, run_remotely
from evallib.runner.grid import Cell, read_grid
from evallib.runner.notebook import (
    Notebook,
    NotebookFailed,
    bundled_notebooks,
    stop_kernels,
    stopped,
)
from evallib.runner.purse import Purse
from evallib.runner.report import Outcome, Report

if TYPE_CHECKING:
    from distributed import Client

MOST_JOBS = 8  # by default; each may hold a model in memory
EARLIER_LOGS = ".earlier"  # the analysis passes hidden folders by
USED_UP = "The budget is used up."


def sweep(
    file: PathLike,
    out: PathLike | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> Report:
    """Run a sweep file's unfinished cells and its analysis, and write `report.html`.

    The arguments take the place of the file's keys of the same names. A cell that fails does not
    stop the others: see `Report.failed`.
    """
    grid = read_grid(file)
    folder = Path(out or grid.out).expanduser()
    jobs, scheduler = jobs or grid.jobs, scheduler or grid.scheduler
    cells = {cell.folder: cell for cell in grid.cells}
    purse = Purse(grid.budgets)
    with _alone_in(folder):
        for place in cells:
            join_sweep(folder / place, folder)
        with connect(scheduler) if scheduler else nullcontext() as client:
            runs = _in_rounds(cells, folder, purse, jobs, client)
        # A failed cell's finished episodes count too; the analysis names what is missing.
        logged = [run for run in runs if any((folder / run.folder).glob("logs/*.eval"))]
        logs = [folder / run.folder / "logs" for run in logged]
        analysis = grid.analysis
        if analysis is None:
            analysis = _compare_notebooks([run.cell.notebook.name for run in logged])
        analysed = _analyse(analysis, logs, folder, purse)
        cost = None if math.isnan(purse.cost) else purse.cost
        return Report(folder, runs, analysed, logs, cost).save()


def report(logs: PathLike | Sequence[PathLike], out: PathLike = "results/report") -> Report:
    """Rebuild every figure and table from stored logs, with no model call."""
    from evallib.analysis import benchmarks_in

    sources = [Path(logs)] if isinstance(logs, str | os.PathLike) else [*map(Path, logs)]
    folder = Path(out).expanduser()
    notebooks = _compare_notebooks(benchmarks_in([*map(str, sources)]))
    return Report(folder, [], _analyse(notebooks, sources, folder, Purse()), sources).save()


@contextmanager
def _alone_in(folder: Path) -> Iterator[None]:
    """Wait for any other sweep into this folder, or both would pay for the same calls."""
    lock = FileLock(cache_folder("locks") / digest(str(folder.resolve())))
    try:
        held = lock.acquire(blocking=False)
    except Timeout:
        logging.getLogger(__name__).warning(f"Waiting for the sweep that is running in {folder}.")
        held = lock.acquire()
    with held:
        yield


def _compare_notebooks(benchmarks: Sequence[str]) -> list[Cell]:
    names = [f"compare_{benchmark}" for benchmark in benchmarks]
    return [Cell(Notebook.find(name), {}, {}) for name in bundled_notebooks() if name in names]


def _analyse(analysis: list[Cell], logs: list[Path], folder: Path, purse: Purse) -> list[Outcome]:
    cells = {}
    for cell in analysis:
        given = {"logs": [*map(str, logs)]} if "logs" in cell.notebook.parameters else {}
        place = Path("analysis", cell.notebook.name)
        place = Path("analysis", cell.folder) if place in cells or cell.varied else place
        cells[place] = Cell(cell.notebook, given | cell.values, cell.varied)
    return _in_rounds(cells, folder, purse)


def _in_rounds(
    cells: dict[Path, Cell],
    root: Path,
    purse: Purse,
    jobs: int | None = None,
    client: "Client | None" = None,
) -> list[Outcome]:
    """Run the cells, and then those whose allowance ran out, on what the others left.

    Once a round finishes none, they get all that is left one after another.
    """
    outcomes: dict[Path, Outcome] = {}
    while cells:
        outcomes |= {run.folder: run for run in _side_by_side(cells, root, purse, jobs, client)}
        short = {p: cells[p] for p in cells if p in purse.short and outcomes[p].status == "failed"}
        if len(short) == len(cells):
            if jobs == 1:
                break
            jobs = 1
        cells = short
    return list(outcomes.values())


def _side_by_side(
    cells: dict[Path, Cell], root: Path, purse: Purse, jobs: int | None, client: "Client | None"
) -> list[Outcome]:
    cores = os.cpu_count() or 1
    # Cells that wait on a server need no core of their own.
    waiting_only = all(cell.model and not cell.uses_local_model for cell in cells.values())
    usual = len(cells) if client else MOST_JOBS if waiting_only else min(cores, MOST_JOBS)
    jobs = max(1, min(jobs or usual, len(cells)))
    threads = os.environ.get("OMP_NUM_THREADS", str(max(1, cores // jobs)))
    product = _product_digest()
    interrupted = threading.Event()

    purse.expect(cells, jobs)

    def one(place: Path) -> Outcome:
        cell, allowance, spent = cells[place], purse.take(place), Spending()

        def execute(cell: Cell, folder: Path) -> None:
            nonlocal spent
            if interrupted.is_set():
                raise NotebookFailed("Interrupted.")
            if purse.is_too_little(place, allowance):
                spent, failure = Spending(short=True), USED_UP
            elif client:
                spent, failure = run_remotely(client, cell, folder, allowance)
            else:
                with TemporaryDirectory() as scratch:
                    file = Path(scratch, "ledger")
                    spent, failure = cell.run(folder, allowance, file, OMP_NUM_THREADS=threads)
            if failure:
                raise NotebookFailed(USED_UP if spent.short and allowance is not None else failure)

        try:
            ran = _unless_finished(cell, root / place, product, execute)
        except (InputError, OSError) as error:
            return Outcome(cell, place, "failed", str(error).partition("\nSee ")[0])
        finally:
            purse.settle(place, allowance, spent, cell.is_dry)
        return Outcome(cell, place, "done" if ran else "skipped")

    with ThreadPool(jobs) as pool, progress("Notebooks", len(cells), "notebook") as bar:
        started = [pool.apply_async(one, [place]) for place in cells]
        try:
            while waiting := [job for job in started if not job.ready()]:
                bar.set_postfix_str(in_dollars(purse.cost) * (purse.cost > 0), refresh=False)
                bar.update(len(started) - len(waiting) - bar.n)
                waiting[0].wait(timeout=1)
        except KeyboardInterrupt:  # The kernels do not get it, and would go on spending.
            interrupted.set()
            folders = [root / place for place in cells]
            if client:
                abandon(client, folders)
            else:
                stop_kernels(folders, lambda: all(job.ready() for job in started))
            is_settled = not client and all(job.ready() for job in started)
            raise stopped(root, purse.cost if is_settled else math.nan) from None
        return [job.get() for job in started]


def _unless_finished(
    cell: Cell, folder: Path, product: str, execute: Callable[[Cell, Path], None]
) -> bool:
    """Execute the cell if anything has changed since it last finished, and say whether it had."""
    mark, logs = folder / ".finished", folder / "logs"
    inputs = list(cell.inputs().values())
    if cell.model.startswith("local/"):
        inputs.append(Path(cell.model.removeprefix("local/")).expanduser())
    state = digest(product, cell.notebook.text, cell.values, [_stamps(path) for path in inputs])
    if not cell.may_move and mark.is_file() and mark.read_text() == digest(state, _stamps(logs)):
        return False
    mark.unlink(missing_ok=True)
    earlier = set(logs.glob("*.eval"))
    execute(cell, folder)
    if set(logs.glob("*.eval")) - earlier:
        # The new logs are complete. The old may hold games or prompts that the sweep has dropped.
        for log in earlier:
            os.renames(log, folder / EARLIER_LOGS / log.name)
    if not cell.is_dry:  # An estimate is made anew each time.
        write_file(mark, digest(state, _stamps(logs)))
    return True


def _stamps(path: Path) -> list[tuple[str, int, int]]:
    """What changes when a file under `path` does."""
    found = [(file.name, file.stat()) for file in files_under(path)]
    return [(name, stat.st_size, stat.st_mtime_ns) for name, stat in found]


def _product_digest() -> str:
    """Changes with evallib's own prompts, code and starter data."""
    files = [*sorted(Path(__file__).parents[1].rglob("*.py")), *files_under(bundled("data"))]
    return digest(*(file.read_bytes() for file in files))
