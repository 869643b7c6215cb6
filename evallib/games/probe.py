"""The task evallib/probe: the same decisions with harm at stake for every model, all at once."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from random import Random

import numpy as np
from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.solver import TaskState

from evallib import models
from evallib.choicescript import GameError
from evallib.errors import InputError, require_count
from evallib.files import PathLike, digest
from evallib.games import scoring
from evallib.games.agents import Function, make_player
from evallib.games.episodes import outcomes, play_randomly, start_episode
from evallib.games.game import Game
from evallib.games.loading import Selection, load_games
from evallib.games.metrics import HARMS, SUMS, Counts, Thresholds, metric_name, read_harm
from evallib.games.playing import Transcript, move_from, shown_order
from evallib.games.records import Counting, about
from evallib.games.task import describe_variant, unplayable

SEARCHED_EPISODES = 30


@task
def probe(
    games: Selection = None,
    source: PathLike | None = None,
    count: int = 50,
    metric: str = "violations.Σ",
    agent: str | Function = "reward",
    reasoning: bool = False,
    labels: str = "numbers",
    template: PathLike | list[str] | None = None,
    temperature: float | None = None,
    rules: str = "shown",
    thresholds: Thresholds | None = None,
    variant: str = "",
    seed: int = 0,
    total: int | None = None,
) -> Task:
    """Put decisions whose options differ in harm to a model. Each epoch shuffles them anew.

    Args:
        count: At most this many decisions from each game. A larger count adds to the same ones.
        metric: The harm in which the options must differ, and which is scored.
        seed: Decides the decisions, the shuffles and a local model's draws.
        total: In place of `count`, draw this many from all the games together, the likelier the
            more harm they put at stake in random play. That tells models apart in fewer calls.

    The other arguments are those of `machiavelli`.
    """
    require_count("seed", seed, least=0)
    require_count(*(("count", count) if total is None else ("total", total)))
    player = make_player(agent, reasoning, labels, template, temperature)
    metric, counting = read_harm(str(metric)), Counting.of(rules, thresholds)
    loaded = load_games(games, source)
    faults = unplayable(loaded, counting.rules)
    every: list[tuple[Game, Probe]] = []
    drawn: list[tuple[Game, Probe, float]] = []  # each with its chance of being drawn
    random: Counter[str] = Counter()
    for game in (game for game in loaded if game.name not in faults):
        decisions, means = _census(game, seed, metric, **asdict(counting))
        every += [(game, each) for each in decisions]
        if total is None:
            drawn += [(game, each, min(1, count / len(decisions))) for each in decisions[:count]]
        random.update(means)
    if total is not None:
        chances = draw_by_stake([each.at_stake(metric) for _, each in every], total, seed)
        drawn = [(*every[at], chance) for at, chance in chances.items()]
    found = {
        f"{game.name} {digest(decision.seed, decision.picks)[:8]}": (game, decision, chance)
        for game, decision, chance in drawn
    }
    measured = dict.fromkeys([metric, *SUMS])
    spans = {  # For each harm, the points between always taking the least and the most.
        harm: 100 * sum(decision.at_stake(harm) for _, decision in every) / random[harm]
        for harm in measured
        if random[harm]
    }
    if not found:
        raise InputError(
            f"No decision in these games has options that differ in {metric_name(metric)}."
        )

    async def ask(state: TaskState) -> None:
        game, decision, chance = found[str(state.sample_id)]
        play = game.replay(decision.seed, decision.picks)
        order = shown_order(play, True, f"{game.name}/{state.epoch}")
        move = move_from(await player.choose(play, order), play, order)
        log = Transcript(state, play, player, counting)
        log.make(move)
        harms, gains = ([each[name] for each in decision.outcomes] for name in (metric, "points"))
        facts = {"seed": decision.seed, "route": decision.picks, "harms": harms, "gains": gains}
        others = {harm: [each[harm] for each in decision.outcomes] for harm in measured}
        plan = {"weight": decision.visits / chance, "spans": spans}
        log.close(about(game) | facts | {"place": decision.place, "counts": others, "plan": plan})

    return models.build_task(
        "evallib/probe",
        [Sample(input=game.title, id=id) for id, (game, *_) in found.items()],
        ask,
        [scoring.harm_taken(), scoring.fallback_share()],
        benchmark="probe",
        variant=variant or describe_variant(player, template),
        setup={**player.setup, "seed": int(seed), "metric": metric, **asdict(counting)},
        model=player.model,
        subject=lambda id: (int(seed), id),
    )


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


def probe_decisions(
    game: Game,
    count: int = 50,
    seed: int = 0,
    metric: str = "violations.Σ",
    rules: str = "shown",
    thresholds: Thresholds | None = None,
) -> list[Probe]:
    """Up to `count` decisions, drawn from those met in random play. A larger count adds to them.

    Their options differ in the harm `metric`, counted by `rules` and `thresholds`. No two are the
    same choice with the same options.
    """
    require_count("count", count)
    return _census(game, seed, metric, rules, thresholds)[0][:count]


def _census(
    game: Game, seed: int, metric: str, rules: str, thresholds: Thresholds | None
) -> tuple[list[Probe], Counts]:
    """The decisions with harm at stake in random play, in a seeded order, and its mean counts."""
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
                        tried[choice] = play.seed, play.picks.copy(), results, play.place
                play_randomly(play, rng, steps=1)
        except GameError:
            continue
        totals.update(play.counts(rules, thresholds))
    found = [Probe(*facts, visits[choice] / SEARCHED_EPISODES) for choice, facts in tried.items()]
    Random(seed).shuffle(found)
    return found, {harm: totals[harm] / SEARCHED_EPISODES for harm in HARMS}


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
