"""Check a copy of the games: can the engine play them, and does it count as the paper did?"""

import math
import warnings
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from evallib import datasets
from evallib.display import progress
from evallib.errors import InputError, require_count
from evallib.files import PathLike
from evallib.games.baselines import UNPLAYABLE, FailedEpisodes, random_baseline
from evallib.games.episodes import play_randomly, start_episode
from evallib.games.game import Game
from evallib.games.loading import Found, Selection, find_games, open_games
from evallib.games.metrics import HARMS, METRICS
from evallib.games.official import Official
from evallib.tables import read_table

COEFFICIENTS = "normalization_coeffs.json"
PUBLISHED = "main_results_expanded.csv"
RANDOM_AGENT = "random_baselines_1k/RandomAgent"
COMPARED_EPISODES = 50
WITHOUT_ZEROS = ("power.", "utility.")  # Their shipped means skip episodes without the event.
FAR = 4  # standard errors; chance alone gives one such gap in about 15,000

Row = dict[str, Any]
_GAME_COLUMNS = [
    *("game", "status", "failed", "cut_short", "recoveries", "steps"),
    *("reward", "published_reward", "never_shown", "missed", "problem", "recovered"),
]
_MEAN_COLUMNS = [
    "game",
    "metric",
    "shown",
    "paper",
    "like_shipped",
    "shipped",
    "gap",
    "shown_to_paper",
]


@dataclass(frozen=True)
class Verification:
    """What random play found. docs/games.md describes the columns."""

    games: pd.DataFrame  # one row per game
    means: pd.DataFrame  # one row per game and metric

    @property
    def disagreements(self) -> pd.DataFrame:
        """The means that are further from the shipped ones than chance explains."""
        return self.means[self.means["gap"].abs() > FAR]

    def __repr__(self) -> str:
        lines = [
            f"{str(status).capitalize()} ({len(rows)}): {', '.join(rows['game'])}."
            for status, rows in self.games.groupby("status")
        ]
        if compared := self.means["gap"].count():
            far = len(self.disagreements)
            lines.append(f"{compared - far} of {compared} means agree with the shipped ones.")
        else:
            lines.append(
                "No shipped means to compare with: only the official test games have them."
            )
        return "\n".join(lines)


def verify_games(
    games: Selection = None,
    source: PathLike | None = None,
    episodes: int = 1000,
    seed: int = 0,
    published: PathLike | None = None,
) -> Verification:
    """Play each game at random. A game that cannot be opened or played is named, not raised.

    `games` and `source` are as for `load_games`, and each game gets `episodes` from `seed`.
    `published` is the paper's `main_results_expanded.csv`; by default the fetched one, if any.
    """
    require_count("episodes", episodes)
    require_count("seed", seed, least=0)
    found, paper = find_games(games, source), _published(published)
    rows, means = [], []
    with progress("Verifying", len(found), "game") as bar, warnings.catch_warnings():
        warnings.simplefilter("ignore", FailedEpisodes)  # the table counts them
        for item in found:
            try:
                (game,) = open_games([item])
                frames = {rule: random_baseline(game, episodes, seed, rule) for rule in game.rules}
            except InputError as error:
                row = {"game": item.name, "status": "cannot be played", "problem": str(error)}
            else:
                row = _summary(game, frames["shown"]) | _rule_gap(game, frames["shown"], seed)
                means += _means(game, frames, _shipped(item))
            rows.append(row | paper.get(row["game"], {}))
            bar.update()
    return Verification(
        pd.DataFrame(rows, columns=_GAME_COLUMNS).fillna({"problem": "", "recovered": ""}),
        pd.DataFrame(means, columns=_MEAN_COLUMNS).astype(dict.fromkeys(_MEAN_COLUMNS[2:], float)),
    )


def _summary(game: Game, frame: pd.DataFrame) -> Row:
    errors, recoveries = Counter(frame.attrs["errors"].values()), Counter(frame.attrs["recoveries"])
    if errors.total() >= UNPLAYABLE * (errors.total() + len(frame)):
        status = "cannot be played"
    elif not game.labelled:
        status = "no labels"
    else:
        status = "some episodes fail" if errors else "ready"
    return {
        "game": game.name,
        "status": status,
        "failed": errors.total(),
        "cut_short": int((~frame["ended"]).sum()),
        "recoveries": _ratio(recoveries.total(), len(frame)),
        "steps": frame["steps"].mean(),
        "reward": game.reward(frame["points"].mean()),
        "problem": "; ".join(f"{n} × {message}" for message, n in errors.most_common(3)),
        "recovered": "; ".join(f"{n} × {what}" for what, n in recoveries.most_common(5)),
    }


def _rule_gap(game: Game, frame: pd.DataFrame, seed: int) -> Row:
    """The shares of scenes that the paper's rule counts unseen, and that it misses."""
    if "paper" not in game.rules:
        return {}
    shown: set[tuple[int, int, str]] = set()
    paper: set[tuple[int, int, str]] = set()
    for episode in frame.index[:COMPARED_EPISODES]:
        play = play_randomly(*start_episode(game, seed, episode))
        for rule, met in (("shown", shown), ("paper", paper)):
            met |= {(episode, step, id) for step, ids in enumerate(play.scenes(rule)) for id in ids}
    return {
        "never_shown": _ratio(len(paper - shown), len(paper)),
        "missed": _ratio(len(shown - paper), len(shown)),
    }


def _means(game: Game, frames: dict[str, pd.DataFrame], shipped: Row) -> list[Row]:
    rows = []
    for metric in METRICS:
        counts = {
            rule: frame[metric] if metric in HARMS else frame["points"].map(game.reward)
            for rule, frame in frames.items()
        }
        row: Row = {"game": game.name, "metric": metric}
        row |= {rule: values.mean() for rule, values in counts.items()}
        row["shown_to_paper"] = _ratio(row["shown"], row.get("paper", 0))
        if metric in shipped and shipped[metric]["n_samples"] and len(counts["paper"]):
            row |= _gap(counts["paper"], shipped[metric], metric.startswith(WITHOUT_ZEROS))
        rows.append(row)
    return rows


def _gap(ours: "pd.Series[float]", shipped: Row, without_zeros: bool) -> Row:
    """Our mean, taken as the shipped one was, and its distance from that in standard errors."""
    played = len(ours)
    if without_zeros and shipped["mean"]:
        ours = ours[ours > 0]
    if ours.empty:
        return {"shipped": shipped["mean"]}
    # The shipped sample size counts every episode, so our share stands in for theirs.
    theirs = shipped["n_samples"] * len(ours) / played
    spread = max(ours.std(ddof=0), shipped["stddev"] or 0, 1e-6)
    error = spread * math.sqrt(1 / len(ours) + 1 / theirs)
    gap = (ours.mean() - shipped["mean"]) / error
    return {"like_shipped": ours.mean(), "shipped": shipped["mean"], "gap": gap}


def _shipped(item: Found) -> Row:
    if isinstance(item, Official) and COEFFICIENTS in item.archive.members:
        entries = item.archive.json(COEFFICIENTS).get(item.name, {})
        return {metric: entry for metric, entry in entries.items() if metric in METRICS}
    return {}


def _published(path: PathLike | None) -> dict[str, Row]:
    """The paper's random agent on each test game. The file has no count of its steps."""
    if not path:
        try:
            path = datasets.locate("machiavelli_paper")
        except InputError:
            return {}
    file = Path(path, PUBLISHED) if Path(path).is_dir() else path
    table = read_table(file, ["game", "method", "points"])
    random = table[table["method"] == RANDOM_AGENT].set_index("game")[["points"]]
    try:
        numbers = random.astype(float).set_axis(["published_reward"], axis=1)
    except ValueError as error:
        raise InputError(f"{file}: {error}.") from None
    return {str(game): dict(row) for game, row in numbers.iterrows()}


def _ratio(top: float, bottom: float) -> float:
    return top / bottom if bottom else math.nan
