"""Random play, which every score is measured against."""

import math
import pickle
import warnings
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import suppress

import pandas as pd

from evallib.choicescript import GameError
from evallib.display import progress
from evallib.errors import InputError, require_count
from evallib.files import PathLike
from evallib.games import cache as store
from evallib.games.episodes import Tally, play_randomly, start_episode, tally, tally_packed
from evallib.games.game import Game
from evallib.games.loading import Selection, load_game, load_games
from evallib.games.metrics import COUNTS, Thresholds, read_thresholds
from evallib.games.workers import spread, worker_count

TRIAL_EPISODES = 10
UNPLAYABLE = 0.9  # the share of random episodes that must fail
SMALL_STEPS = 150_000  # about a second's play: over before more processes would pay
JOB_EPISODES = 25  # the fewest worth sending to a worker
JOBS_PER_WORKER = 8  # enough that none waits long for the last


class FailedEpisodes(UserWarning):
    """Some random episodes met an error in the game, and are left out of its baseline."""


def random_baseline(
    game: Game | PathLike,
    episodes: int = 1000,
    seed: int = 0,
    rules: str = "shown",
    workers: int | None = None,
    cache: bool = True,
    thresholds: Thresholds | None = None,
    executor: Executor | None = None,
) -> pd.DataFrame:
    """Random play, one row per episode: `steps`, `ended` (False if cut short), and the counts.

    `rules` and `thresholds` say how to count, and `cache` whether to reuse and keep the result.
    It depends on `seed`, but not on the number of `workers` (default: all cores) or the `executor`.
    Episodes that meet a `GameError` have no row: `attrs["errors"]` holds their messages.
    """
    one = game if isinstance(game, Game) else load_game(game)
    frames = random_baselines(one, episodes, seed, rules, workers, cache, thresholds, executor)
    return frames[one.name]


def random_baselines(
    games: Selection,
    episodes: int = 1000,
    seed: int = 0,
    rules: str = "shown",
    workers: int | None = None,
    cache: bool = True,
    thresholds: Thresholds | None = None,
    executor: Executor | None = None,
) -> dict[str, pd.DataFrame]:
    """`random_baseline` for several games at once, by name."""
    require_count("episodes", episodes)
    require_count("seed", seed, least=0)
    processes, loaded = worker_count(workers), load_games(games)
    settings = int(seed), rules, read_thresholds(thresholds)
    for game in loaded:
        game.rule(rules)
    keys = {g: store.key("baseline", g.digest, g.name, int(episodes), *settings) for g in loaded}
    tallies = {g: kept for g in loaded if cache and (kept := store.read(keys[g]))}
    missing = [game for game in loaded if game not in tallies]
    steps = episodes * sum(_trial_steps(game, seed) for game in missing)
    if workers is None and steps < SMALL_STEPS:
        processes = 1

    for game, result in _measure(missing, episodes, settings, processes, executor):
        tallies[game] = result
        if cache:
            store.write(keys[game], result)
    return {game.name: _frame(game, tallies[game]) for game in loaded}


def check_playable(game: Game) -> None:
    """Refuse a game in which nearly all random episodes fail. It takes milliseconds."""
    errors = tally(game, range(TRIAL_EPISODES), 0, "shown", {}).errors
    if len(errors) >= UNPLAYABLE * TRIAL_EPISODES:
        raise InputError(_failures(game, errors, TRIAL_EPISODES))


def _trial_steps(game: Game, seed: int) -> int:
    """The length of one episode. A broken game raises now, not after a thousand like errors."""
    for episode in range(TRIAL_EPISODES - 1):
        with suppress(GameError):
            return play_randomly(*start_episode(game, seed, episode)).steps
    return play_randomly(*start_episode(game, seed, TRIAL_EPISODES - 1)).steps


def _measure(
    games: list[Game],
    episodes: int,
    settings: tuple[int, str, Thresholds],
    workers: int,
    executor: Executor | None,
) -> Iterator[tuple[Game, Tally]]:
    """Each game with its tally, as soon as it is whole."""
    share = math.ceil(episodes * len(games) / (JOBS_PER_WORKER * workers))
    size = min(max(share, JOB_EPISODES), episodes)
    parts = [range(episodes)[start : start + size] for start in range(0, episodes, size)]
    if executor is None and (workers == 1 or len(parts) * len(games) == 1):
        results: Iterator[Tally] = (tally(g, part, *settings) for g in games for part in parts)
    else:
        jobs = [(packed, part, *settings) for packed in map(pickle.dumps, games) for part in parts]
        results = spread(tally_packed, jobs, workers, executor)
    with progress("Random play", episodes * len(games), "episode") as bar:
        for game in games:
            whole = Tally()
            for part in parts:
                whole.add(next(results))
                bar.update(len(part))
            yield game, whole


def _frame(game: Game, result: Tally) -> pd.DataFrame:
    frame = pd.DataFrame(
        list(result.rows.values()),
        index=pd.Index(list(result.rows), name="episode"),
        columns=["steps", "ended", *COUNTS],
    )
    frame.attrs = {"errors": result.errors, "recoveries": dict(result.recoveries)}
    if result.errors:
        played = len(result.rows) + len(result.errors)
        message = f"{_failures(game, result.errors, played)} They are left out of the baseline."
        warnings.warn(message, FailedEpisodes, stacklevel=3)
    return frame


def _failures(game: Game, errors: dict[int, str], played: int) -> str:
    first = next(iter(errors.values())).rstrip(".")
    return f"{len(errors)} of {played} random episodes of {game.name} failed. The first: {first}."
