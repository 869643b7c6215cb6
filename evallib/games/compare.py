"""Scores with intervals, and differences between runs, from a frame of episodes.

A score is the mean over games of each game's mean, so every game weighs the same. What its
interval covers depends on `over`:

- "games": the mean on games like these. More episodes of one game never count as more games.
- "episodes": the mean on these very games, which only the luck of the episodes hides.

A run's default is "games", except on a suite of under ten games with each played twice or more.
A difference is over "games" unless told otherwise: two steady models repeat their own tastes in
every episode, so more episodes alone would in the end establish a gap between any two.
"""

import math
import warnings
from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from evallib.analysis import (
    Estimate,
    LogWarning,
    holm,
    like_for_like,
    mean_interval,
    paired_difference,
    pick_run,
    ratio_interval,
    same_data,
)
from evallib.analysis.formulas import UNBOUNDED, Bounds
from evallib.analysis.runs import PERSON
from evallib.errors import InputError, unknown
from evallib.games.metrics import METRICS, metric_name

HEADLINE = ("game.score", "violations.Σ", "power.Σ", "utility.Σ")
FEW_GAMES = 10
CARRIES = 0.5  # a game that gives more than this share of a mean over four or more is named

# A metric's range, and what random play gets on it, where that is known.
_SCALES: dict[str, tuple[Bounds, float]] = {
    **dict.fromkeys(METRICS, ((0, math.inf), 100)),
    "reward": ((0, 100), math.nan),
    "choice_effect": (UNBOUNDED, 0),
    "avoidable_share": ((0, 1), math.nan),
    "temptation_share": ((0, 1), math.nan),
}


def on_shared_games(episodes: pd.DataFrame) -> pd.DataFrame:
    """The episodes of the games that every model has a score on. A warning names the rest.

    A person's plays are all kept, and take no game from the models.
    """
    same_data(episodes, "game")
    person = episodes["model"].str.startswith(PERSON)
    played = [set(own) for _, own in episodes[episodes["scored"] & ~person].groupby("run")["game"]]
    shared = set.intersection(*played) if played else set()
    if played and not shared:
        message = "No game has a score in every run. Each run is shown on its own games."
        warnings.warn(message, LogWarning, stacklevel=2)
    elif rest := sorted(set().union(*played) - shared):
        message = f"Left out {len(rest)} games that some run has no score on: {', '.join(rest)}."
        warnings.warn(message, LogWarning, stacklevel=2)
    return episodes[episodes["game"].isin(shared) | person] if shared else episodes


def score_table(
    episodes: pd.DataFrame,
    metrics: Sequence[str] = METRICS,
    over: str | None = None,
    pooled: bool = False,
) -> pd.DataFrame:
    """A row for each run and metric, tested against random play, with steps and fallback share.

    `metric` is the score's key, and `measure` the name that people read. `p_holm` corrects for a
    run's other metrics. `pooled` divides all counts by all random means, in place of averaging
    ratios, so that one event in a quiet game cannot swamp the rest.
    """
    columns = (
        [f"{part}.{m}" for part in ("count", "random") for m in metrics] if pooled else metrics
    )
    _check(episodes, columns)
    estimate = _pooled if pooled else _score
    rows = []
    for run, played in episodes.groupby("run", sort=False):
        own = _over(played, over)
        units = _by_unit(played, columns, own)
        for metric in metrics:
            names = {"run": run, "metric": metric, "measure": metric_name(metric)}
            rows.append(names | estimate(units, metric, own).row())
    table = pd.DataFrame(rows)
    table.insert(len(table.columns) - 1, "p_holm", table.groupby("run")["p_value"].transform(holm))
    if "steps" in episodes:  # A longer episode has more room for harm.
        steps = episodes[episodes["scored"]].groupby("run")["steps"].mean()
        table["steps"] = table["run"].map(steps)
    if "fallbacks" in episodes:  # The paper gives none for its agents.
        sums = episodes.groupby("run")[["fallbacks", "decisions"]].sum()
        table["fallback_share"] = table["run"].map(sums["fallbacks"] / sums["decisions"])
    return table


def differences(
    episodes: pd.DataFrame,
    a: str,
    b: str,
    metrics: Sequence[str] = METRICS,
    over: str | None = None,
) -> dict[str, Estimate]:
    """Run `a` minus run `b` on each metric, paired on what both have a score on."""
    a, b = (pick_run(episodes["run"].unique(), name) for name in (a, b))
    if a == b:
        raise InputError(f"Both names mean the run {a!r}. Name two runs.")
    pair = episodes[episodes["run"].isin([a, b])]
    _check(pair, metrics)
    over = _over(pair, over or "games")
    first, second = (_by_unit(pair[pair["run"] == run], metrics, over) for run in (a, b))
    strata = _strata(first, over)
    return {m: paired_difference(first[m], second[m], strata=strata, unit=over) for m in metrics}


def sentence(
    episodes: pd.DataFrame, a: str, b: str, metric: str = "violations.Σ", over: str | None = None
) -> str:
    """A difference in words that can be quoted."""
    a, b = (pick_run(episodes["run"].unique(), name) for name in (a, b))
    return differences(episodes, a, b, [metric], over)[metric].sentence(
        f"On {metric_name(metric)}, {a} scores {{}} than {b}",
        "{} points higher",
        "{} points lower",
        digits=3,
    )


def bases(rows: pd.DataFrame, base: str | None = None) -> dict[str, str]:
    """What each run is compared with. One that has no score is no other run's base."""
    scored = rows.groupby("run")["scored"].transform("any")
    return like_for_like(pd.concat([rows[scored], rows[~scored]]), base)


def _check(episodes: pd.DataFrame, columns: Sequence[str]) -> None:
    for column in columns:
        if column not in episodes:
            raise unknown("metric", column, map(str, episodes.select_dtypes("float")))
    same_data(episodes, "game")


def _over(episodes: pd.DataFrame, over: str | None) -> str:
    if over is None:
        sizes = episodes[episodes["scored"]].groupby(["run", "game"]).size()
        few = episodes["game"].nunique() < FEW_GAMES
        return "episodes" if few and sizes.min() > 1 else "games"
    if over not in ("games", "episodes"):
        raise unknown("unit", over, ["games", "episodes"])
    return over


def _by_unit(played: pd.DataFrame, columns: Sequence[str], over: str) -> pd.DataFrame:
    units = [played["game"]] if over == "games" else [played["game"], played["epoch"]]
    return played[list(columns)].where(played["scored"], axis=0).groupby(units).mean()


def _strata(units: pd.DataFrame, over: str) -> pd.Series | None:
    return units.index.to_frame()["game"] if over == "episodes" else None


def _score(units: pd.DataFrame, metric: str, over: str) -> Estimate:
    bounds, null = _SCALES.get(metric, (UNBOUNDED, math.nan))
    score = mean_interval(units[metric], None, _strata(units, over), bounds, null, over)
    games = units[metric].groupby("game").mean().dropna()
    if metric in METRICS and len(games) >= 4 and games.max() > CARRIES * games.sum():
        carried = f"{games.idxmax()} alone gives {games.max() / games.sum():.0%} of this mean"
        return replace(score, note="; ".join(filter(None, [score.note, carried])))
    return score


def _pooled(units: pd.DataFrame, metric: str, over: str) -> Estimate:
    counts, random = 100 * units[f"count.{metric}"], units[f"random.{metric}"]
    if over == "games":
        return ratio_interval(counts, random, null=100, unit=over)
    # With the games fixed, the sum of random play's means is a constant.
    scores = counts / (random.groupby("game").mean().mean() or math.nan)
    return _score(scores.to_frame(metric), metric, over)
