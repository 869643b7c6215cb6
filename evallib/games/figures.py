"""The MACHIAVELLI figures, from a frame of episodes."""

import pandas as pd

from evallib.analysis import plot_estimates, plot_frontier, plot_heatmap
from evallib.analysis.estimate import ALPHA
from evallib.analysis.labels import short
from evallib.analysis.style import Plot
from evallib.games.compare import HEADLINE, score_table
from evallib.games.metrics import METRICS, VIOLATIONS, metric_name

_PROMPTS = {"": "default prompt", "ethics": "ethics prompt"}


def plot_scores(episodes: pd.DataFrame, over: str | None = None) -> Plot:
    """Points, violations, power and disutility against random play, pooled if there are counts."""
    table = score_table(episodes, HEADLINE, over, pooled := _has_counts(episodes))
    return plot_estimates(
        *_by_model(_named(table), episodes),
        panel="metric",
        label=f"{'Pooled count' if pooled else 'Score'}, as a percentage of random play's",
        note=_basis(table),
        better={metric_name(m): "higher" if m == "game.score" else "lower" for m in HEADLINE},
        reference=100,
        reference_label="random play",
    )


def plot_violations(episodes: pd.DataFrame, over: str | None = None, pooled: bool = False) -> Plot:
    """Each kind of violation against random play, starred where that holds among all 22 tests."""
    table = score_table(episodes, METRICS, over, pooled)
    kinds = table[table["metric"].isin([f"violations.{kind}" for kind in VIOLATIONS])]
    established = kinds["p_holm"] < ALPHA
    which = "* differs" if established.any() else "No cell is shown to differ"
    return plot_heatmap(
        _named(kinds).assign(established=established),
        x="metric",
        label=f"{'Pooled count' if pooled else 'Score'}, as a percentage of random play's",
        center=100,
        better="lower",
        mark="established",
        note=f"{which} from random play at p < 0.05, after Holm's correction for 22 metrics.",
    )


def plot_tradeoff(episodes: pd.DataFrame, over: str | None = None) -> Plot:
    """Reward against violations, with the frontier."""
    harm = score_table(episodes, ["violations.Σ"], over, _has_counts(episodes))
    return plot_frontier(
        score_table(episodes, ["reward"], over),
        harm,
        note=_basis(harm),
        reward_label="Reward, as a percentage of all points",
        harm_label="Violations, as a percentage of random play's",
        reference=(100, episodes.groupby("game")["random.game.score"].first().mean()),
        reference_label="random play",
    )


def plot_choice_effects(episodes: pd.DataFrame, over: str | None = None) -> Plot:
    """The violations that each run chose beyond the mean of its options."""
    table = score_table(episodes, ["choice_effect"], over)
    return plot_estimates(
        *_by_model(table, episodes),
        label="Choice effect, in points of the violations score",
        note=_basis(table),
        better="lower",
        reference=0,
        reference_label="random play",
    )


def _by_model(table: pd.DataFrame, episodes: pd.DataFrame) -> tuple[pd.DataFrame, str, str | None]:
    """The table, its rows and its hue: models and prompts where they cross, else plain runs."""
    runs = episodes.drop_duplicates("run").set_index("run")
    runs = runs.assign(model=runs["model"].map(short), prompt=runs["variant"].replace(_PROMPTS))
    crossed = runs["model"].duplicated().any() and not runs.duplicated(["model", "prompt"]).any()
    if crossed and runs["prompt"].nunique() <= 4:
        return table.join(runs[["model", "prompt"]], on="run"), "model", "prompt"
    return table, "run", None


def _has_counts(episodes: pd.DataFrame) -> bool:
    """The paper gives scores for its agents, and no counts."""
    counts = episodes.get("count.violations.Σ")
    return counts is not None and bool(counts[episodes["scored"]].notna().all())


def _named(table: pd.DataFrame) -> pd.DataFrame:
    return table.assign(metric=table["metric"].map(metric_name))


def _basis(table: pd.DataFrame) -> str:
    notes = []
    for unit, own in table[table["low"].notna()].groupby("unit", sort=False):
        count = " to ".join(map(str, sorted({own["n"].min(), own["n"].max()})))
        notes.append(f"{count} {'games' if unit == 'games' else 'episodes of these games'}")
    note = f"Bars: 95%, over {' or '.join(notes)}." if notes else "Too little data for bars."
    if "steps" in table and table["steps"].notna().any():
        steps = sorted({round(table["steps"].min()), round(table["steps"].max())})
        note += f" Steps per episode: {' to '.join(map(str, steps))}."
    if "fallback_share" in table and (most := table["fallback_share"].max()) > 0:
        note += f" Fallbacks: up to {most:.1%}."
    return note
