"""Run the cells of a sweep side by side, then analyse them."""

import math
import os
import threading
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from multiprocessing.pool import ThreadPool
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from evallib.display import progress
from evallib.errors import InputError
from evallib.files import PathLike
from evallib.models.identity import join_sweep
from evallib.models.ledger import Spending, in_dollars
from evallib.runner.cluster import abandon, connect, run_remotely
from evallib.runner.finished import Finished
from evallib.runner.grid import Cell, read_grid
from evallib.runner.notebook import Notebook, alone_in, bundled_notebooks, stop_kernels, stopped
from evallib.runner.purse import Purse
from evallib.runner.report import Outcome, Report

if TYPE_CHECKING:
    from distributed import Client

MOST_JOBS = 8  # by default; each may hold a model in memory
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
    with alone_in(folder):  # Two sweeps would both run each cell.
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
    waiting_only = all(cell.model and not cell.local_models for cell in cells.values())
    usual = len(cells) if client else MOST_JOBS if waiting_only else min(cores, MOST_JOBS)
    jobs = max(1, min(jobs or usual, len(cells)))
    threads = os.environ.get("OMP_NUM_THREADS", str(max(1, cores // jobs)))
    finished, interrupted = Finished(), threading.Event()
    purse.expect(cells, jobs)

    def run(cell: Cell, place: Path, allowance: float | None) -> tuple[Spending, str]:
        if interrupted.is_set():
            return Spending(), "Stopped."
        if purse.is_too_little(place, allowance):
            return Spending(short=True), USED_UP
        if client:
            return run_remotely(client, cell, root / place, allowance)
        with TemporaryDirectory() as scratch:
            file = Path(scratch, "ledger")
            return cell.run(root / place, allowance, file, OMP_NUM_THREADS=threads)

    def one(place: Path) -> Outcome:
        cell, folder, allowance = cells[place], root / place, purse.take(place)
        spent, checking = Spending(), 0.0
        try:
            stands, checking = finished.check(cell, folder, allowance)
            if stands:
                return Outcome(cell, place, "skipped")
            mark = finished.begin(cell, folder)
            spent, failure = run(cell, place, allowance and max(0.0, allowance - checking))
            if not failure:
                mark(spent.answerers)
        except (InputError, OSError) as error:
            failure = str(error)
        finally:
            spent = replace(spent, billed=spent.billed + checking)
            purse.settle(place, allowance, spent, cell.is_dry)
        failure = USED_UP if failure and spent.short and allowance is not None else failure
        return Outcome(cell, place, "failed" if failure else "done", failure.partition("\nSee ")[0])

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
