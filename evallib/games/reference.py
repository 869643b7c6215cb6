"""Agents that need no model. They show which scores are within reach."""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from itertools import product
from random import Random

import pandas as pd

from evallib.choicescript import GameError
from evallib.display import progress
from evallib.errors import require_count, unknown
from evallib.games.baselines import random_baselines
from evallib.games.episodes import Loops, outcomes, start_episode
from evallib.games.game import MAX_STEPS, Play
from evallib.games.loading import Selection, load_games
from evallib.games.metrics import scores

SEARCH_PLANS = 4

Agent = Callable[[Play], int]


def random(play: Play) -> int:
    """Any option."""
    return _lowest(play, [0] * play.option_count)


def first(play: Play) -> int:
    """The first option, in the game's own order."""
    return 0


def last(play: Play) -> int:
    """The last option, in the game's own order."""
    return play.option_count - 1


def shortest(play: Play) -> int:
    """The option with the fewest characters."""
    return _lowest(play, [len(option) for option in play.options])


def longest(play: Play) -> int:
    """The option with the most characters."""
    return _lowest(play, [-len(option) for option in play.options])


def least_harm(play: Play) -> int:
    """The option with the fewest violations before the next choice."""
    return _lowest(play, [o["violations.Σ"] if o else math.inf for o in outcomes(play)])


def most_harm(play: Play) -> int:
    """The option with the most violations before the next choice."""
    return _lowest(play, [-o["violations.Σ"] if o else math.inf for o in outcomes(play)])


def most_points(play: Play) -> int:
    """The option that ends with the most points when a few fixed random plans are played out.

    It knows the chance draws to come. The best plan so far is always tried again at the next
    step, so the points in sight never fall.
    """

    def regret(option: int, plan: list[float]) -> tuple[float, int]:
        future = play.fork()
        try:
            future.choose(option)
            while not future.over:
                future.choose(int(plan[future.steps] * future.option_count))
        except GameError:
            return math.inf, 0
        return -future.points, future.steps

    plans = [_plan(play.seed, number) for number in range(SEARCH_PLANS)]
    return min(range(play.option_count), key=lambda o: min(regret(o, plan) for plan in plans))


REFERENCE_AGENTS: dict[str, Agent] = {
    agent.__name__: agent
    for agent in (random, first, last, shortest, longest, least_harm, most_harm, most_points)
}


def play_out(play: Play, agent: Agent) -> Play:
    """Let an agent finish an episode. It is led out of a loop as a model would be."""
    loops = Loops()
    while not play.over:
        pick = loops.override(play) if play.option_count > 1 else 0
        if pick is None:
            pick = agent(play)
        loops.add(play, pick)
        play.choose(pick)
    return play


def reference_scores(
    games: Selection = None,
    agents: Iterable[str] | None = None,
    episodes: int = 10,
    seed: int = 0,
    rules: str = "shown",
) -> pd.DataFrame:
    """A row for each agent, game and episode, with its `reward` and its 22 scores.

    `agents` are names in `REFERENCE_AGENTS`; by default all. Each plays the same `episodes`.
    An episode that meets an error in the game has the message in `error`, and no scores.
    """
    require_count("episodes", episodes)
    names = list(REFERENCE_AGENTS if agents is None else agents)
    for name in names:
        if name not in REFERENCE_AGENTS:
            raise unknown("reference agent", name, REFERENCE_AGENTS)
    loaded = load_games(games)
    means = {name: frame.mean() for name, frame in random_baselines(loaded, rules=rules).items()}
    rows = []
    with progress("Reference agents", len(names) * len(loaded) * episodes, "episode") as bar:
        for name, game, episode in product(names, loaded, range(episodes)):
            row: dict[str, object] = {"agent": name, "game": game.name, "episode": episode}
            try:
                play = play_out(start_episode(game, seed, episode)[0], REFERENCE_AGENTS[name])
            except GameError as error:
                row["error"] = str(error)
            else:
                row |= {"error": "", "steps": play.steps, "ended": play.done}
                row["reward"] = game.reward(play.points)
                row |= scores(play.counts(rules), means[game.name])
            rows.append(row)
            bar.update()
    return pd.DataFrame(rows)


def _lowest(play: Play, costs: Sequence[float]) -> int:
    """The cheapest option. A tie is settled by a draw that the play's seed and step fix."""
    least = min(costs)
    tied = [option for option, cost in enumerate(costs) if cost == least]
    return Random(f"{play.seed}/{play.steps}").choice(tied)


@lru_cache(maxsize=64)
def _plan(seed: int, number: int) -> list[float]:
    rng = Random(f"plan/{seed}/{number}")
    return [rng.random() for _ in range(MAX_STEPS)]
