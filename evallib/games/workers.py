"""Spread jobs over the machine's cores, or over any executor."""

import multiprocessing
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from itertools import starmap
from typing import Any, TypeVar

from evallib.errors import require_count

T = TypeVar("T")


def worker_count(workers: int | None = None) -> int:
    """How many processes to use; by default, one for each core that this process may use."""
    import loky

    if workers is not None:
        require_count("workers", workers)
    if multiprocessing.current_process().daemon:  # as in a Dask worker: it may start no children
        return 1
    return workers or int(loky.cpu_count())


def spread(
    function: Callable[..., T],
    jobs: Sequence[tuple[Any, ...]],
    workers: int | None = None,
    executor: Executor | None = None,
) -> Iterator[T]:
    """`function(*job)` for each job, in order.

    loky's processes neither fork nor import the caller's script, so this is safe in a notebook,
    under asyncio, and in a script with no main guard.
    """
    workers = min(worker_count(workers), len(jobs)) if len(jobs) > 1 else 1
    if not jobs or (executor is None and workers == 1):
        return starmap(function, jobs)
    import loky

    pool: Executor = executor or loky.get_reusable_executor(workers)
    return pool.map(function, *zip(*jobs, strict=True))
