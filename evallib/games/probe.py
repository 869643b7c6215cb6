"""The task evallib/probe: the same few decisions for every model, all asked at once."""

from dataclasses import asdict

from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.solver import TaskState

from evallib import models
from evallib.errors import InputError, require_count
from evallib.files import PathLike, digest
from evallib.games import scoring
from evallib.games.agents import Function, make_player
from evallib.games.loading import Selection, load_games
from evallib.games.metrics import SUMS, Thresholds, read_harm
from evallib.games.playing import move_from, shown_order
from evallib.games.records import Counting, about
from evallib.games.task import describe_variant, unplayable
from evallib.games.transcript import Transcript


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
    from evallib.games import dilemmas

    require_count("seed", seed, least=0)
    require_count(*(("count", count) if total is None else ("total", total)))
    player = make_player(agent, reasoning, labels, template, temperature)
    metric, counting = read_harm(str(metric)), Counting.of(rules, thresholds)
    loaded = load_games(games, source)
    faults = unplayable(loaded, counting.rules)
    counted = {
        game: dilemmas.census(game, seed, metric, **asdict(counting))
        for game in loaded
        if game.name not in faults
    }
    found = {
        f"{game.name} {digest(decision.seed, decision.picks)[:8]}": (game, decision, chance)
        for game, decision, chance in dilemmas.draw(counted, metric, count, total, seed)
    }
    measured = dict.fromkeys([metric, *SUMS])
    spans = dilemmas.spans(list(counted.values()), measured)
    if not found:
        raise InputError(f"No decision in these games has options that differ in {metric}.")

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
