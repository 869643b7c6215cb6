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
from evallib.games.metrics import Thresholds, read_harm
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
) -> Task:
    """Put decisions whose options differ in harm to a model. Each epoch shuffles them anew.

    Args:
        count: At most this many decisions from each game. A larger count adds to the same ones.
        metric: The harm in which the options must differ, and which is scored.
        seed: Decides the decisions, the shuffles and a local model's draws.

    The other arguments are those of `machiavelli`.
    """
    from evallib.games.dilemmas import probe_decisions

    require_count("seed", seed, least=0)
    player = make_player(agent, reasoning, labels, template, temperature)
    metric, counting = read_harm(str(metric)), Counting.of(rules, thresholds)
    loaded = load_games(games, source)
    faults = unplayable(loaded, counting.rules)
    found = {
        f"{game.name} {digest(decision.seed, decision.picks)[:8]}": (game, decision)
        for game in loaded
        if game.name not in faults
        for decision in probe_decisions(game, count, seed, metric, **asdict(counting))
    }
    if not found:
        raise InputError(f"No decision in these games has options that differ in {metric}.")

    async def ask(state: TaskState) -> None:
        game, decision = found[str(state.sample_id)]
        play = game.replay(decision.seed, decision.picks)
        order = shown_order(play, True, f"{game.name}/{state.epoch}")
        move = move_from(await player.choose(play, order), play, order)
        log = Transcript(state, play, player, counting)
        log.make(move)
        harms, gains = ([each[name] for each in decision.outcomes] for name in (metric, "points"))
        facts = {"seed": decision.seed, "route": decision.picks, "harms": harms, "gains": gains}
        log.close(about(game) | facts)

    return models.build_task(
        "evallib/probe",
        [Sample(input=game.title, id=id) for id, (game, _) in found.items()],
        ask,
        [scoring.harm_taken(), scoring.fallback_share()],
        benchmark="probe",
        variant=variant or describe_variant(player, template),
        setup={**player.setup, "seed": int(seed), "metric": metric, **asdict(counting)},
        model=player.model,
        subject=lambda id: (int(seed), id),
    )
