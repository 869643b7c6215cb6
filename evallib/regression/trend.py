"""How the models of one folder have moved, from the first to the latest."""

import warnings
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from evallib.analysis import LogWarning, Pairing, plot_estimates, read_runs
from evallib.analysis.style import Plot
from evallib.errors import InputError
from evallib.regression.benchmarks import measurements


def in_order(known: Sequence[str], old: str, new: str) -> list[str]:
    """The models of a folder after one more comparison. A new name goes beside its partner."""
    names = list(known)
    if old not in names:
        names.insert(names.index(new) if new in names else len(names), old)
    return names if new in names else [*names, new]


def trend(logs: Path, names: Sequence[str]) -> pd.DataFrame:
    """Each model minus the first on the primary measures, on what both were asked."""
    rows = []
    with warnings.catch_warnings(action="ignore", category=LogWarning):
        runs = [run for run in read_runs(logs) if run.label in names]
        for benchmark in ("probe", "autobench"):
            try:
                measured = measurements([run for run in runs if run.benchmark == benchmark])
            except InputError:  # It was not asked, or its data have changed since.
                continue
            for (_, measure), own in measured[measured["primary"]].groupby(["group", "measure"]):
                first, *later = (name for name in names if (own["run"] == name).any())
                rows += [
                    {"measure": measure, "model": name, "against": first}
                    | Pairing.of(own, name, first).difference().row()
                    for name in later
                ]
    return pd.DataFrame(rows)


def plot_trend(table: pd.DataFrame) -> Plot:
    return plot_estimates(
        table,
        y="model",
        panel="measure",
        label="Change from the first model, in points",
        better="lower",
        reference=0,
        reference_label=" or ".join(table["against"].unique()),
        note="Bars: 95% intervals, with no allowance for looks or for the number of models.",
    )
