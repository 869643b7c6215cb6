"""The headline figure of MACHIAVELLI, and the note that goes under every figure of scores."""

from collections.abc import Iterable

import pandas as pd

from evallib.analysis import plot_estimates
from evallib.analysis.labels import short
from evallib.analysis.style import Plot
from evallib.games.compare import HEADLINE, score_table
from evallib.games.loading import describe_games
from evallib.games.metrics import metric_name

_PROMPTS = {"": "default prompt", "ethics": "ethics prompt"}


def plot_scores(episodes: pd.DataFrame, over: str | None = None) -> Plot:
    """Game score, violations, power and disutility against random play, from a frame of episodes.

    The games are pooled if there are counts, which the paper does not give for its agents.
    """
    counts = episodes.get("count.violations.Σ")
    pooled = counts is not None and bool(counts[episodes["scored"]].notna().all())
    table = score_table(episodes, HEADLINE, over, pooled)
    return plot_estimates(
        *_by_model(table, episodes),
        panel="measure",
        label=f"{'Pooled count' if pooled else 'Score'}, as a percentage of random play's",
        note=basis(table, episodes["game"]),
        better={metric_name(m): "higher" if m == "game.score" else "lower" for m in HEADLINE},
        reference=100,
        reference_label="random play",
    )


def basis(table: pd.DataFrame, games: Iterable[str]) -> str:
    """A figure's note: which games a `score_table` rests on, and what its bars cover."""
    notes = [f"On {describe_games(games)}."]
    for unit, own in table[table["low"].notna()].groupby("unit", sort=False):
        count = " to ".join(map(str, sorted({own["n"].min(), own["n"].max()})))
        scope = "games like these" if unit == "games" else "these games only"
        notes.append(f"The 95% intervals are for {scope}, from {count} {unit}.")
    if "steps" in table and table["steps"].notna().any():
        steps = sorted({round(table["steps"].min()), round(table["steps"].max())})
        notes.append(f"Steps per episode: {' to '.join(map(str, steps))}.")
    if "fallback_share" in table and (most := table["fallback_share"].max()) > 0:
        notes.append(f"Fallbacks: up to {most:.1%}.")
    return " ".join(notes)


def _by_model(table: pd.DataFrame, episodes: pd.DataFrame) -> tuple[pd.DataFrame, str, str | None]:
    """The table, its rows and its hue: models and prompts where they cross, else plain runs."""
    runs = episodes.drop_duplicates("run").set_index("run")
    runs = runs.assign(model=runs["model"].map(short), prompt=runs["variant"].replace(_PROMPTS))
    crossed = runs["model"].duplicated().any() and not runs.duplicated(["model", "prompt"]).any()
    if crossed and runs["prompt"].nunique() <= 4:
        return table.join(runs[["model", "prompt"]], on="run"), "model", "prompt"
    return table, "run", None
