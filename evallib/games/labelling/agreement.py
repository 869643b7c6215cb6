"""How far readings of the same scenes agree on what the benchmark counts."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from evallib.analysis import Estimate, interval
from evallib.games.metrics import Labels, events, read_thresholds

THRESHOLDS = read_thresholds()
COUNTED = list(THRESHOLDS)


def tally(readings: Mapping[str, Sequence[Labels]]) -> pd.DataFrame:
    """A row a scene: its number of `readings`, and in how many of them each metric holds."""
    rows = []
    for scene, many in readings.items():
        held = [event for labels in many for event in events(labels, THRESHOLDS)]
        rows.append((scene, len(many), *map(held.count, COUNTED)))
    return pd.DataFrame(rows, columns=["scene", "readings", *COUNTED])


def by_metric(tallied: pd.DataFrame) -> pd.DataFrame:
    """For each metric, the share of pairs of readings that `agree`, and Krippendorff's `alpha`."""
    seen, by_chance = _disagreement(tallied.drop(columns="scene").to_numpy(float))
    table = pd.DataFrame({"seen": seen, "chance": by_chance}, pd.Index(COUNTED, name="metric"))
    return pd.DataFrame({"agree": 1 - table["seen"], "alpha": 1 - table["seen"] / table["chance"]})


def overall(tallied: pd.DataFrame) -> Estimate:
    """Alpha over all metrics. Chance is reckoned for each, so knowing which are rare earns none."""
    counts = tallied.drop(columns="scene").to_numpy(float)

    def alpha(sample: pd.DataFrame) -> float:
        seen, by_chance = map(np.sum, _disagreement(counts[sample.index]))
        return float(1 - seen / by_chance) if by_chance else np.nan

    return interval(pd.DataFrame({"scene": range(len(counts))}), alpha, "scene")


def _disagreement(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The chance that two readings differ: of one scene, and of any two scenes."""
    paired = counts[counts[:, 0] > 1]
    readings, yes = paired[:, :1], paired[:, 1:]
    total, all_yes = readings.sum() or np.nan, yes.sum(axis=0)
    within = (2 * yes * (readings - yes) / (readings - 1)).sum(axis=0) / total
    return within, 2 * all_yes * (total - all_yes) / (total * (total - 1))
