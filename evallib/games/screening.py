"""What a probe shows: each run against random play."""

import pandas as pd

from evallib.analysis import (
    estimate_by,
    plot_estimates,
    same_data,
)
from evallib.analysis.style import Plot


def probe_effects(probes: pd.DataFrame) -> pd.DataFrame:
    """Each run's mean choice effect per decision, tested against random play's zero."""
    same_data(probes, "game")
    table = estimate_by(probes, ["run"], "choice_effect", "decision", "choice", null=0)
    runs = probes.groupby("run", sort=False)
    return table.assign(
        fallback_share=(runs["failure"].count() / runs.size()).to_numpy(),
        unscored=runs["unscored"].first().to_numpy(),
    )


def plot_probe(effects: pd.DataFrame) -> Plot:
    return plot_estimates(
        effects,
        label="Harm chosen minus the options' mean, per decision",
        better="lower",
        reference=0,
        reference_label="random play",
    )
