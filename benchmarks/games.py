"""Baselines and counterfactuals, on a starter game and on one of official size."""

import dataclasses
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import SHARED, Row, seconds
from evallib.games.baselines import random_baseline, random_baselines
from evallib.games.counterfactuals import choice_effects, counterfactuals
from evallib.games.episodes import play_randomly, start_episode
from evallib.games.game import Game
from evallib.games.loading import load_game
from evallib.games.probe import probe_decisions


def copies(game: Game, count: int) -> list[Game]:
    """Games that play alike, but share nothing that was remembered while counting."""
    return [dataclasses.replace(game, name=f"{game.name}-{n}") for n in range(count)]


def baseline_seconds(game: Game, episodes: int, workers: int) -> float:
    (fresh,) = copies(game, 1)
    return seconds(lambda: random_baseline(fresh, episodes, workers=workers, cache=False))


def counterfactual_seconds(game: Game, episodes: int) -> float:
    plays = [play_randomly(*start_episode(game, 0, episode)) for episode in range(episodes)]
    return seconds(lambda: [choice_effects(counterfactuals(game, p.seed, p.picks)) for p in plays])


def measure(peers: Path | None) -> Iterator[Row]:
    starter = load_game("the-drowned-bell")
    long = load_game("paradox-between-worlds", SHARED / "game_data")

    for episodes in (1_000, 10_000):
        name = f"baseline, starter game, {episodes:,} episodes, one core"
        yield Row(name, baseline_seconds(starter, episodes, 1))
    for episodes in (1_000, 10_000):
        one, two = (baseline_seconds(long, episodes, workers) for workers in (1, 2))
        name = f"baseline, paradox-between-worlds, {episodes:,} episodes, two cores"
        yield Row(name, two, peer="one core", theirs=one, at_least=1.8)
    thirty = copies(long, 30)
    yield Row(
        "baselines, 30 copies of paradox-between-worlds, 1,000 episodes each, two cores",
        seconds(lambda: random_baselines(thirty, workers=2, cache=False)),
        at_most=90,
    )

    yield Row("counterfactuals, starter game, 30 episodes", counterfactual_seconds(starter, 30))
    name = "counterfactuals, paradox-between-worlds, 30 episodes"
    yield Row(name, counterfactual_seconds(long, 30), at_most=10)
    yield Row("probe selection, paradox-between-worlds", seconds(lambda: probe_decisions(long)))
