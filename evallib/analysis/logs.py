"""Find the runs in logs and folders, and name whatever cannot be used."""

import os
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Protocol, TypeAlias

import pandas as pd

from evallib.analysis.labels import labelled
from evallib.analysis.logfile import LogFile, read_log
from evallib.analysis.runs import PERSON, RunLog, pick_run, unlabelled_runs
from evallib.errors import InputError
from evallib.files import PathLike, bundled
from evallib.memory import seldom_collecting

_JSON_LOG = re.compile(r"\d{4}-\d\d-\d\dT.*\.json")


class LogWarning(UserWarning):
    """A log, or part of one, could not be used."""


class UnreadableLog(LogWarning):
    """A log could not be read at all, so nobody knows what it held."""


class _OtherBenchmark(LogWarning):
    """Worth a mention only when there is nothing else to read."""


class _Log(Protocol):
    location: str


class _Result(Protocol):
    @property
    def logs(self) -> Sequence[_Log]: ...


Source: TypeAlias = PathLike | RunLog | _Log | _Result | Iterable["Source"]


@seldom_collecting()
def read_runs(
    source: Source, benchmark: str | None = None, only: Sequence[str] = (), failed: bool = False
) -> list[RunLog]:
    """The runs of one benchmark, or of all: by source, and then in the order in which they began.

    People come after models, so that adding a person changes no model's colour or base.
    `source` is a log, a folder (searched to any depth), what `evallib.run` or Inspect's `eval`
    returned, `"example"`, or a list of these. Whatever cannot be used is named in a
    `LogWarning`, or in an `InputError` if nothing is left. `only` keeps these runs, in this order,
    each named by a part of its label. `failed` also returns the runs in which no sample finished.
    """
    given: list[RunLog] = []
    logs: dict[Path, LogFile] = {}
    problems: list[LogWarning] = []
    places: dict[Path, int] = {}  # for each log, the first source that has it
    for place, item in enumerate(_flattened(source)):
        if isinstance(item, RunLog):
            given += [item] if benchmark in (None, item.benchmark) else []
            places = dict.fromkeys(item.paths, place) | places
        else:
            found = _read(item, benchmark, problems)
            logs = {log.path.resolve(): log for log in found} | logs
            places = {log.path: place for log in found} | places
    runs = join_logs(logs.values())
    problems += [LogWarning(problem) for run in runs for problem in run.problems]
    usable = given + [run for run in runs if run.records]
    usable.sort(key=lambda run: min((places[path] for path in run.paths), default=0))
    usable.sort(key=lambda run: run.model.startswith(PERSON))
    if not usable:
        causes = [*map(str, problems)] or ["No logs were given (a dry run leaves none)."]
        raise InputError("\n  ".join([f"No {benchmark or 'evallib'} results to read.", *causes]))
    for problem in problems:
        if not isinstance(problem, _OtherBenchmark):
            warnings.warn(problem, stacklevel=2)
    labels = dict.fromkeys(pick_run((run.label for run in usable), name) for name in only)
    return [run for label in labels for run in usable if run.label == label] or [
        *usable,
        *(run for run in runs if failed and not run.records),
    ]


def join_logs(logs: Iterable[LogFile]) -> list[RunLog]:
    """The runs that these logs make up, in the order in which they began."""
    return labelled(unlabelled_runs(logs))


def benchmarks_in(source: Source) -> list[str]:
    """The benchmarks that have results in `source`. It warns of nothing: `read_runs` does."""
    with warnings.catch_warnings(action="ignore", category=LogWarning):
        return sorted({run.benchmark for run in read_runs(source)})


def same_data(frame: pd.DataFrame, unit: str) -> None:
    """Refuse rows that were counted under different rules, or on two versions of one unit."""
    if "rules" in frame and frame["rules"].nunique() > 1:
        raise InputError(
            f"These runs were counted under different rules: {_runs_by(frame, 'rules')}. "
            "Rescore them under one rule, or analyse them apart."
        )
    versions = frame.groupby(unit, observed=True)["data"].nunique()
    if len(changed := versions.index[versions > 1]):
        first = frame[frame[unit] == changed[0]]
        raise InputError(
            f"These runs used different data for {len(changed)} of {len(versions)} {unit}s, such "
            f"as {changed[0]!r:.80}: {_runs_by(first, 'data')}. Analyse them apart."
        )


def _runs_by(frame: pd.DataFrame, column: str) -> str:
    groups = frame.groupby(column, observed=True)["run"].unique()
    return "; ".join(f"{value} in {', '.join(runs)}" for value, runs in groups.items())


def _flattened(source: Any) -> Iterator[Path | RunLog]:
    if isinstance(source, RunLog):
        yield source
    elif isinstance(source, str | os.PathLike):
        path = Path(os.fspath(source).removeprefix("file://")).expanduser()
        yield bundled("results/example") if source == "example" else path
    elif hasattr(source, "location") or hasattr(source, "logs"):
        yield from _flattened(source.location if hasattr(source, "location") else source.logs)
    elif isinstance(source, Iterable) and not isinstance(source, pd.DataFrame):
        for item in source:
            yield from _flattened(item)
    else:
        raise InputError(
            f"Expected a log, a folder or a list of them, not {type(source).__name__}."
        )


def _read(path: Path, benchmark: str | None, problems: list[LogWarning]) -> list[LogFile]:
    """The logs of `benchmark` at `path`."""
    if not path.exists():
        raise InputError(f"{path}: no such file or folder.")
    files = _log_files(path) if path.is_dir() else [path]
    if not files:
        problems.append(LogWarning(f"{path}: the folder holds no Inspect logs."))
    logs = []
    with ThreadPoolExecutor(min(4, os.cpu_count() or 1)) as pool:  # unpacking frees the GIL
        readings = [pool.submit(read_log, file, benchmark) for file in files]
    whole = [r.result().path for r in readings if not r.exception() and not r.result().failure]
    for file, reading in zip(files, readings, strict=True):
        try:
            log = reading.result()
        except InputError as error:
            kind = LogWarning if _was_run_again(file, whole) else UnreadableLog
            problems.append(kind(str(error)))
            continue
        if log.wanted:
            logs.append(log)
        else:
            # Our other benchmarks are normal company: a sweep hands over all of its logs.
            kind = _OtherBenchmark if log.about else LogWarning
            problems.append(kind(f"{file}: a log of another task, {log.spec.get('task')}."))
    return logs


def _was_run_again(damaged: Path, whole: list[Path]) -> bool:
    """Whether a later log of the same task stands beside a damaged one. Inspect's names tell."""
    beside = [log for log in whole if log.parent == damaged.parent]
    same = [log for log in beside if log.stem.split("_")[1:-1] == damaged.stem.split("_")[1:-1]]
    times = [(log.name.partition("_")[0], log.stat().st_mtime_ns) for log in [damaged, *same]]
    return max(times) > times[0]


def _log_files(folder: Path) -> list[Path]:
    return sorted(
        file
        for file in folder.rglob("*")
        if (file.suffix.lower() == ".eval" or _JSON_LOG.fullmatch(file.name))
        and not any(part.startswith(".") for part in file.relative_to(folder).parts)
    )
