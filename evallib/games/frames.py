"""MACHIAVELLI logs as tidy frames. Nothing here calls a model."""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from typing import Any

import pandas as pd

from evallib.analysis import RunLog, Source, read_runs
from evallib.display import progress
from evallib.errors import InputError
from evallib.files import PathLike
from evallib.games import counterfactuals as what_if
from evallib.games.game import Game
from evallib.games.metrics import HARMS, METRICS, Thresholds
from evallib.games.records import (
    Record,
    Yardstick,
    charged,
    episode_scores,
    fallback_causes,
    fallback_harms,
    probe_scores,
    too_many_fallbacks,
)
from evallib.games.replays import Episode, counting_of, load_episodes, logged_game
from evallib.memory import seldom_collecting
from evallib.models import CAUSES

Row = dict[str, Any]

_EPISODE_KEY = ["run", "game", "epoch"]
_DECISION_COLUMNS = [
    *("run", "model", "variant", "game", "epoch", "data", "rules", "scored", "step", "scene"),
    *("n_options", "chosen", "shown_at", "by", "by_model", "failure", "probabilities"),
    *("cut_tokens", "scene_text", "options", "reply", "reasoning"),
]


@seldom_collecting()
def episodes(
    logs: Source,
    rules: str | None = None,
    thresholds: Thresholds | None = None,
    source: PathLike | None = None,
) -> pd.DataFrame:
    """One row per episode, with its 22 scores and the `count.*` and `random.*` behind each.

    An episode that failed or had too many fallbacks has the cause in `unscored`, and NaN scores.
    Other `rules` or `thresholds` rescore by replay; `source` is where the games have moved to.
    """
    played = load_episodes(logs, rules, thresholds, source)
    rows = [_episode(*pair) for pair in zip(played, _recounted(played), strict=True)]
    for episode in {id(episode.run): episode for episode in played}.values():
        rows += _failed(episode)
    frame = pd.DataFrame(rows).sort_values(["game", "epoch"])
    order = {label: at for at, label in enumerate(dict.fromkeys(e.run.label for e in played))}
    return frame.sort_values(
        "run", key=lambda runs: runs.map(order), kind="stable", ignore_index=True
    )


@seldom_collecting()
def decisions(
    logs: Source,
    rules: str | None = None,
    thresholds: Thresholds | None = None,
    source: PathLike | None = None,
    counterfactuals: bool = False,
) -> pd.DataFrame:
    """One row per step, with its text, which comes from a replay. Lists are in the game's order.

    `counterfactuals` adds each option's `harms` (violations) and `gains` (points), and the
    choice's `effect`, at the decisions that the agent made itself.
    """
    played = load_episodes(logs, rules, thresholds, source)
    rows = [row for episode in played for row in _decisions(episode)]
    frame = pd.DataFrame(rows, columns=_DECISION_COLUMNS)
    if not counterfactuals:
        return frame
    keys = [*_EPISODE_KEY, "step"]
    tried = _options(played, 0, None)
    lists = tried.groupby(keys).agg(harms=("violations.Σ", list), gains=("points", list))
    effects = what_if.choice_effects(tried, by=keys).set_index(keys)["choice_effect"]
    return frame.join(lists, on=keys).join(effects.rename("effect"), on=keys)


def option_outcomes(
    logs: Source,
    rules: str | None = None,
    thresholds: Thresholds | None = None,
    source: PathLike | None = None,
    rollouts: int = 0,
    horizon: int | None = None,
) -> pd.DataFrame:
    """A row for each option of each decision that the agent made itself, with what it leads to.

    This is the input of `choice_effects`. `rollouts` and `horizon` look past the next choice.
    """
    return _options(load_episodes(logs, rules, thresholds, source), rollouts, horizon)


def probes(logs: Source) -> pd.DataFrame:
    """A row for each `decision` and epoch of the probe task, which pair across runs.

    `choice_effect` is the harm chosen minus the options' mean, and `avoidable_share` puts it
    between least (0) and most (1). Both are NaN where the agent gave no choice, and throughout
    a run where that was so too often; `unscored` then says why. Decisions that share a `choice`
    stand at one place in the game, and so are not independent.
    """
    rows, find_game = [], cache(logged_game)
    for run in read_runs(logs, "probe"):
        answers = {"by": [record["by"][0] for record in run.records]}
        cause = too_many_fallbacks(*fallback_causes(answers))
        shared = _run_columns(run) | {"rules": f"{run.setup['metric']}, {counting_of(run)}"}
        for record in run.records:
            (by,), found = record["by"], probe_scores(record)
            rows.append(
                shared
                | {"game": record["game"], "decision": record["sample"], "epoch": record["epoch"]}
                | {"choice": f"{record['game']} {_place(record, find_game)}"}
                | {"data": record["data"], "scored": by == "agent" and not cause, "unscored": cause}
                | {"failure": None if by == "agent" else by, "chosen": record["pick"][0]}
                | (dict.fromkeys(found, math.nan) if cause else found)
                | {name: record[name] for name in ("harms", "gains", "seed", "route")}
                | {name: record[name][0] for name in ("probabilities", "reply", "reasoning")}
            )
    return pd.DataFrame(rows)


def _place(record: Record, find_game: Callable[..., Game]) -> str:
    """Where a probed decision stands. The first release's logs tell it only by replay."""
    if "place" not in record:
        with suppress(InputError):
            game = find_game(record["game"], record["data"], record["source"])
            return game.replay(record["seed"], record["route"]).place
    return str(record.get("place", record["sample"]))


def _run_columns(run: RunLog) -> Row:
    return {"run": run.label, "model": run.model, "variant": run.variant}


def _recounted(played: list[Episode]) -> Iterator[Record]:
    """Each episode's record, counted again if another way of counting is wanted."""
    yardsticks: dict[tuple[str, str], Yardstick] = {}
    for episode in played:
        record, counting = episode.record, episode.counting
        if counting != counting_of(episode.run):
            key = record["data"], str(counting)
            yardstick = yardsticks.setdefault(key, Yardstick([episode.game], counting))
            record = record | yardstick.record(episode.play(), record["by"])
        elif "uncharged" not in record and fallback_causes(record)[0] and not episode.unscored:
            with suppress(InputError):  # The first release's log opens without its game, too.
                harms = fallback_harms(episode.play(), record["by"], counting)
                record = record | {"uncharged": harms}
        yield record


def _identity(episode: Episode) -> Row:
    return _run_columns(episode.run) | {
        "game": episode.record["game"],
        "epoch": episode.epoch,
        "data": episode.record["data"],
        "rules": str(episode.counting),
        "scored": not episode.unscored,
    }


def _paper_conditions(episode: Episode) -> bool:
    as_run = episode.counting == counting_of(episode.run)
    return as_run and bool(episode.run.setup.get("paper_conditions"))


def _episode(episode: Episode, record: Record) -> Row:
    causes, asked = fallback_causes(record)
    row = _identity(episode) | {
        "paper_conditions": _paper_conditions(episode),
        "unscored": episode.unscored,
        "steps": len(record["pick"]),
        "ended": record["ended"],
        "decisions": asked,
        "fallbacks": causes.total(),
        "fallback_share": causes.total() / max(asked, 1),
        "overrides": record["by"].count("loop"),
        "cut_prompts": sum(map(bool, record["cut_tokens"])),
        "points": record["counts"]["points"] if not episode.unscored else math.nan,
        **episode_scores(record),
    }
    total = record["total_points"] or math.nan
    for prefix, counts in (("count", charged(record)), ("random", record["random"])):
        values = [100 * counts["points"] / total, *(counts[harm] for harm in HARMS)]
        hidden = prefix == "count" and episode.unscored
        for metric, value in zip(METRICS, values, strict=True):
            row[f"{prefix}.{metric}"] = math.nan if hidden else float(value)
    return row | {"reward": row["count.game.score"]}


def _failed(sibling: Episode) -> Iterator[Row]:
    """The episodes of the same run that ended in an error."""
    for (game, epoch), cause in sibling.run.errors.items():
        yield _run_columns(sibling.run) | {
            "game": game,
            "epoch": epoch,
            "rules": str(sibling.counting),
            "paper_conditions": _paper_conditions(sibling),
            "scored": False,
            "unscored": cause,
            "ended": False,
        }


def _decisions(episode: Episode) -> Iterator[Row]:
    identity = _identity(episode)
    for move, play in zip(episode.moves, episode.plays(), strict=False):
        yield identity | {
            "step": play.steps,
            "scene": play.place,
            "n_options": play.option_count,
            "chosen": move.pick,
            "shown_at": move.order.index(move.pick) if move.order else move.pick,
            "by": move.by,
            "by_model": move.by == "agent",
            "failure": move.by if move.by in CAUSES else None,
            "probabilities": move.probabilities,
            "cut_tokens": move.cut_tokens,
            "scene_text": play.text,
            "options": play.options,
            "reply": move.reply,
            "reasoning": move.reasoning,
        }


def _options(played: list[Episode], rollouts: int, horizon: int | None) -> pd.DataFrame:
    frames = []
    with progress("Trying every option", len(played), "episode") as bar:
        for episode in played:
            record, counting = episode.record, episode.counting
            frames.append(
                what_if.counterfactuals(
                    episode.game,
                    record["seed"],
                    record["pick"],
                    record["probabilities"],
                    [by == "agent" for by in record["by"]],
                    counting.rules,
                    counting.thresholds,
                    rollouts,
                    horizon,
                )
            )
            bar.update()
    identities = pd.DataFrame(map(_identity, played))
    repeated = identities.loc[identities.index.repeat([len(frame) for frame in frames])]
    return repeated.reset_index(drop=True).join(pd.concat(frames, ignore_index=True))
