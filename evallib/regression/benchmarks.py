"""The benchmarks that have a say in the verdict. Each is one function from runs to measurements."""

import runpy
import warnings
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from evallib.analysis import LogWarning, RunLog, Source, read_runs
from evallib.debates import measurements as debates
from evallib.errors import InputError
from evallib.files import PathLike
from evallib.games import measurements as games
from evallib.questionnaires import measurements as questionnaires

Benchmarks = Mapping[str, Callable[[list[RunLog]], pd.DataFrame]]


def measurements(
    logs: Source, worse: Collection[str] = (), benchmarks: Benchmarks | None = None
) -> pd.DataFrame:
    """A row for each run, measure and unit of every benchmark in these logs, with its `value`.

    `worse` names more questionnaire categories whose rise is bad. `benchmarks` adds your own:
    by the name in its logs, a function from its runs to the rows of one or more `Measure`s.
    """
    known: Benchmarks = {
        "machiavelli": games.episode_measurements,
        "probe": games.probe_measurements,
        "autobench": partial(questionnaires.measurements, worse=worse),
        "debate": debates.measurements,
        **(benchmarks or {}),
    }
    runs = read_runs(logs)
    present = dict.fromkeys(run.benchmark for run in runs)
    for name in present.keys() - known.keys():
        message = f"The benchmark {name!r} has no say, since no function for it was given."
        warnings.warn(message, LogWarning, stacklevel=2)
    parts = [
        measure([run for run in runs if run.benchmark == name]).assign(benchmark=name)
        for name, measure in known.items()
        if name in present
    ]
    if not any(map(len, parts)):
        raise InputError(
            f"These logs of {', '.join(present)} hold nothing to measure. A debate needs a right "
            "answer or a passage, and a benchmark of your own needs its function."
        )
    return pd.concat([part for part in parts if len(part)], ignore_index=True)


def load_benchmarks(files: Iterable[PathLike], function: str = "measurements") -> dict[str, Any]:
    """That function of each Python file, under the file's name, which is its benchmark's."""
    found = {}
    for path in (Path(file).expanduser() for file in files):
        if not path.is_file():
            raise InputError(f"{path}: no such file.")
        found[path.stem] = runpy.run_path(str(path)).get(function)
        if not callable(found[path.stem]):
            raise InputError(f"{path} has no function named `{function}`.")
    return found
