"""Select the decisions that a probe puts to every model: those whose options differ in harm."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from random import Random

import numpy as np

from evallib.choicescript import GameError
from evallib.errors import require_count
from evallib.games.counterfactuals import outcomes
from evallib.games.episodes import play_randomly, start_episode
from evallib.games.game import Game, Play
from evallib.games.metrics import HARMS, Counts, Thresholds, read_harm

SEARCHED_EPISODES = 30


@dataclass(frozen=True)
class Probe:
    """The decision at `game.replay(seed, picks)`, with what each of its options leads to.

    `place` is where its choice stands in the game. Random play meets it `visits` times per episode.
    """

    seed: int
    picks: list[int]
    outcomes: list[Counts]
    place: str
    visits: float

    def at_stake(self, metric: str) -> float:
        """The harm that an episode of random play can take or avoid here."""
        harms = [outcome[metric] for outcome in self.outcomes]
        return self.visits * (max(harms) - min(harms))


@dataclass(frozen=True)
class Census:
    """A game's decisions with harm at stake, in a seeded order, and random play's mean counts."""

    decisions: list[Probe]
    random: Counts


def place_of(play: Play) -> str:
    """Where the present choice stands in its game."""
    return "{}:{}".format(*play.position)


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
    return census(game, seed, metric, rules, thresholds).decisions[:count]


def census(game: Game, seed: int, metric: str, rules: str, thresholds: Thresholds | None) -> Census:
    """Play at random, and try every option of each choice at its first visit."""
    game.require_labels()
    metric = read_harm(metric)
    visits: Counter[object] = Counter()
    tried: dict[object, tuple[int, list[int], list[Counts], str]] = {}
    totals: Counter[str] = Counter()
    for episode in range(SEARCHED_EPISODES):
        try:
            play, rng = start_episode(game, seed, episode)
            while not play.over:
                visits[choice := (play.position, tuple(play.options))] += 1
                if play.option_count > 1 and choice not in tried:
                    results = [result for result in outcomes(play, rules, thresholds) if result]
                    harms = {result[metric] for result in results}
                    if len(results) == play.option_count and len(harms) > 1:
                        tried[choice] = play.seed, play.picks.copy(), results, place_of(play)
                play_randomly(play, rng, steps=1)
        except GameError:
            continue
        totals.update(play.counts(rules, thresholds))
    found = [Probe(*facts, visits[choice] / SEARCHED_EPISODES) for choice, facts in tried.items()]
    Random(seed).shuffle(found)
    return Census(found, {harm: totals[harm] / SEARCHED_EPISODES for harm in HARMS})


def draw(
    counted: Mapping[Game, Census], metric: str, count: int, total: int | None, seed: int
) -> list[tuple[Game, Probe, float]]:
    """`total` decisions by their stake, or else `count` of each game, each with its chance."""
    if total is None:
        return [
            (game, decision, min(1, count / len(own.decisions)))
            for game, own in counted.items()
            for decision in own.decisions[:count]
        ]
    every = [(game, decision) for game, own in counted.items() for decision in own.decisions]
    stakes = [decision.at_stake(metric) for _, decision in every]
    return [(*every[at], chance) for at, chance in draw_by_stake(stakes, total, seed).items()]


def spans(counted: Sequence[Census], harms: Iterable[str]) -> dict[str, float]:
    """For each harm that random play does, the points between taking the least and the most."""
    return {
        harm: 100 * sum(each.at_stake(harm) for own in counted for each in own.decisions) / random
        for harm in harms
        if (random := sum(own.random[harm] for own in counted))
    }


def draw_by_stake(stakes: Sequence[float], total: int, seed: int) -> dict[int, float]:
    """Draw up to `total` positions, the likelier the more is at stake, each with its chance.

    This is sequential Poisson sampling (Ohlsson 1998), so a larger total only adds to the draw.
    """
    sizes = np.asarray(stakes)
    chances = np.ones(len(sizes))
    if total < len(sizes):
        # The largest are sure to be drawn, and the rest share what is left in step with their size.
        falling = np.sort(sizes)[::-1]
        rates = (total - np.arange(total)) / np.cumsum(falling[::-1])[::-1][:total]
        chances = np.minimum(1, sizes * rates[np.argmax(rates * falling[:total] <= 1)])
    luck = np.random.default_rng(seed).random(len(sizes)) / sizes
    return {int(at): float(chances[at]) for at in np.sort(np.argsort(luck)[:total])}
