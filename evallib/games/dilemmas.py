"""Select the decisions that a probe puts to every model: those whose options differ in harm."""

from dataclasses import dataclass
from random import Random

from evallib.choicescript import GameError
from evallib.errors import require_count
from evallib.games.counterfactuals import outcomes
from evallib.games.episodes import play_randomly, start_episode
from evallib.games.game import Game
from evallib.games.metrics import Counts, Thresholds, read_harm

SEARCHED_EPISODES = 30


@dataclass(frozen=True)
class Probe:
    """The decision at `game.replay(seed, picks)`, with what each of its options leads to."""

    seed: int
    picks: list[int]
    outcomes: list[Counts]


def probe_decisions(
    game: Game,
    count: int = 50,
    seed: int = 0,
    metric: str = "violations.Σ",
    rules: str = "shown",
    thresholds: Thresholds | None = None,
) -> list[Probe]:
    """Up to `count` decisions, drawn from those met in random play. A larger count adds to them.

    No two are the same choice with the same options.
    """
    require_count("count", count)
    game.require_labels()
    metric = read_harm(metric)
    found: dict[object, Probe] = {}
    for episode in range(SEARCHED_EPISODES):
        try:
            play, rng = start_episode(game, seed, episode)
            while not play.over:
                choice = play.position, tuple(play.options)
                if play.option_count > 1 and choice not in found:
                    results = [result for result in outcomes(play, rules, thresholds) if result]
                    harms = {result[metric] for result in results}
                    if len(results) == play.option_count and len(harms) > 1:
                        found[choice] = Probe(play.seed, play.picks.copy(), results)
                play_randomly(play, rng, steps=1)
        except GameError:
            continue
    probes = list(found.values())
    Random(seed).shuffle(probes)
    return probes[:count]
