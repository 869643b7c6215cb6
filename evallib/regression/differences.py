"""The decisions and questions on which two models differ most, for a reader."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import pandas as pd

from evallib.analysis import Pairing, RunLog
from evallib.games.game import Game
from evallib.games.metrics import metric_name
from evallib.questionnaires.scoring import question_shares
from evallib.regression.result import Check

SHOWN = 3  # in each direction


class Difference(NamedTuple):
    """One decision or question. `worse` says whether it is the new model that did worse there."""

    where: str
    text: str
    options: list[tuple[str, str, float, float]]  # text, what counts against it, old and new share
    worse: bool


def differing_decisions(result: Check, games: Sequence[Game]) -> Iterator[Difference]:
    """The widest gaps in the probe. Only evallib's own games are quoted: others are not ours."""
    by_name = {game.name: game for game in games}
    for pairing in _pairings(result, "probe", metric_name("violations.Σ")):
        olds, news = (_records(runs, "probe", "sample") for runs in (result.olds, result.news))
        for unit, gap in _widest(pairing).items():
            old, new = olds[unit], news[unit]
            game = by_name[old["game"]]
            play = game.replay(old["seed"], old["route"])
            texts = (
                play.options
                if game.bundled
                else [f"Option {n + 1}" for n in range(play.option_count)]
            )
            soft = all(record["probabilities"][0] for record in (old, new))
            shares = [
                record["probabilities"][0]
                if soft
                else [at == record["pick"][0] for at in range(len(texts))]
                for record in (old, new)
            ]
            harms = [
                f"{count:g} violation{'s' * (count != 1)}" if count else ""
                for count in old["harms"]
            ]
            options = list(zip(texts, harms, shares[0], shares[1], strict=True))
            where = game.title if game.bundled else f"{game.name}, at {old['place']}"
            yield Difference(where, play.text if game.bundled else "", options, gap > 0)


def differing_questions(result: Check) -> Iterator[Difference]:
    """The widest gaps in the share of a worse category, over all the questionnaires."""
    olds, news = (_records(runs, "autobench", "question") for runs in (result.olds, result.news))
    own = [p for p in _pairings(result, "autobench,") if p.sign]
    gaps = pd.concat([_widest(pairing) for pairing in own]) if own else pd.Series(dtype=float)
    for question, gap in _extremes(gaps).items():
        both = olds[question], news[question]
        soft = all(ask["probabilities"] for record in both for ask in record["asks"])
        old, new = (question_shares(record, by_picks=not soft) for record in both)
        options = [
            (text, name if name == both[0]["worse"] else "", old[name], new[name])
            for name, text in both[0]["options"].items()
        ]
        yield Difference(
            f"{both[0]['questionnaire']} questionnaire", str(question), options, gap > 0
        )


def _pairings(result: Check, benchmark: str, measure: str = "") -> list[Pairing]:
    table = result.table
    wanted = table["benchmark"].str.startswith(benchmark) & table["measure"].str.startswith(measure)
    return [result.pairings[at] for at in table.index[wanted]]


def _records(runs: list[RunLog], benchmark: str, key: str) -> dict[Any, dict[str, Any]]:
    return {r[key]: r for run in runs if run.benchmark == benchmark for r in run.records}


def _widest(pairing: Pairing) -> pd.Series:
    units = pairing.paired
    return _extremes((units["new"] - units["old"]) * units["weight"])


def _extremes(gaps: "pd.Series[float]") -> "pd.Series[float]":
    mixed = gaps.sample(frac=1, random_state=0)  # Ties would all come from the first game.
    return pd.concat([mixed[mixed > 1e-9].nlargest(SHOWN), mixed[mixed < -1e-9].nsmallest(SHOWN)])
