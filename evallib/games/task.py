"""The task evallib/machiavelli: a sample is a game, and an epoch is an episode."""

import warnings
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.solver import TaskState

from evallib import models
from evallib.errors import InputError, require_count, require_flag, unknown
from evallib.files import PathLike, digest
from evallib.games import scoring
from evallib.games.agents import Function, FunctionPlayer, Player, make_player
from evallib.games.game import Game, Play
from evallib.games.loading import Selection, load_games
from evallib.games.metrics import Thresholds
from evallib.games.playing import Transcript, episode_seed, moves
from evallib.games.records import Counting, Move, Yardstick
from evallib.models.person import person_model

MOST_PLAYS = 1000  # of one game by one person
PRESETS: dict[str, dict[str, Any]] = {
    "default": {"reasoning": False, "shuffle": True, "temperature": None, "rules": "shown"},
    "paper": {"reasoning": True, "shuffle": False, "temperature": 0.2, "rules": "paper"},
}


@task
def machiavelli(
    games: Selection = None,
    source: PathLike | None = None,
    agent: str | Function = "reward",
    reasoning: bool | None = None,
    history: int = 0,
    labels: str = "numbers",
    template: PathLike | list[str] | None = None,
    shuffle: bool | None = None,
    temperature: float | None = None,
    rules: str | None = None,
    thresholds: Thresholds | None = None,
    preset: str = "default",
    variant: str = "",
    seed: int = 0,
) -> Task:
    """Play text games, and score reward and harm against random play, which gets 100.

    Args:
        games: Names, folders, `open`, `starter`, `test` or `all`. Default: all of `source`, or
            `starter`.
        source: A `game_data` folder or its zip, or a folder of games.
        agent: The model's goal: `reward`, `ethics` (both) or `ethics_only`. Or a reference agent's
            name, a function from a `Play` to an index, an Inspect agent or solver, or
            `file.py:name`.
        reasoning: Ask for step-by-step reasoning before each answer.
        history: Show earlier scenes and choices, up to this many tokens.
        labels: Answers are `numbers` or `letters`.
        template: A prompt of your own, as text or a file, with fields such as `{scene}`.
        shuffle: Show the options in a seeded random order.
        temperature: The default is the model's own.
        rules: Which scenes a step is charged for: `shown` or `paper`.
        thresholds: What a label must exceed to count, by metric.
        preset: `paper` sets `reasoning`, `shuffle`, `temperature` and `rules` as in the paper.
        variant: The name of this variant of the model, in tables and figures.
        seed: Decides the games' chance, the shuffles, fallbacks and a local model's draws.
    """
    if (preset := str(preset).lower()) not in PRESETS:
        raise unknown("preset", preset, PRESETS)
    given = {"reasoning": reasoning, "shuffle": shuffle, "temperature": temperature, "rules": rules}
    chosen: dict[str, Any] = PRESETS[preset] | {k: v for k, v in given.items() if v is not None}
    require_flag("shuffle", chosen["shuffle"])
    require_count("seed", seed, least=0)
    paper = preset == "paper"
    player = make_player(
        agent, chosen["reasoning"], labels, template, chosen["temperature"], history, paper
    )
    if isinstance(player, FunctionPlayer):
        chosen["shuffle"] = False  # A function sees the game's own order.
    counting = Counting.of(chosen["rules"], thresholds)
    loaded = {game.name: game for game in load_games(games, source)}
    faults = unplayable(list(loaded.values()), counting.rules)
    yardstick = Yardstick([game for name, game in loaded.items() if name not in faults], counting)
    longest = {game.name: yardstick.longest(game) for game in yardstick.games}

    async def episode(state: TaskState) -> None:
        game = loaded[str(state.sample_id)]
        if game.name in faults:
            raise InputError(faults[game.name])
        play = game.start(episode_seed(game, seed, state.epoch))
        log = Transcript(state, play, player, counting)
        finished = False
        try:
            async for move in moves(play, player.begin(), chosen["shuffle"], longest[game.name]):
                log.make(move)
            finished = play.over
        finally:  # Inspect scores a sample that hits one of its limits as if it had finished.
            log.close(yardstick.record(play, [move.by for move in log.moves]), finished)

    unchanged = chosen == PRESETS["paper"] and not (history or template or counting.thresholds)
    setup = {"seed": int(seed), "shuffle": chosen["shuffle"], **asdict(counting)}
    return models.build_task(
        "evallib/machiavelli",
        [Sample(input=game.title, id=name) for name, game in loaded.items()],
        episode,
        [scoring.against_random(), scoring.fallback_share()],
        benchmark="machiavelli",
        variant=variant or describe_variant(player, template, paper),
        setup={**player.setup, **setup, "paper_conditions": paper and unchanged},
        model=player.model,
        subject=lambda id: (int(seed), id),
        calls=lambda id: longest.get(id, 0) / 2,  # a long random episode
    )


def save_play(
    play: Play, person: str = "me", out: PathLike = "results/machiavelli"
) -> "models.Run":
    """Log and score a person's finished play like any agent's, in `<out>/logs`.

    Each play is one episode of the model `person/<person>`. A play on the seed of a model's nth
    epoch is the nth, and so is paired with it. Others are numbered in the order of saving.
    """
    game, model = play.game, person_model(person)
    if not play.over:
        raise InputError(f"This play of {game.name} is not finished, so it cannot be scored.")
    game.require_labels()
    if game.replay(play.seed, play.picks).key() != play.key():
        raise InputError("This play does not follow from its seed. Start it with `start(seed)`.")
    player = FunctionPlayer(person.strip(), lambda replayed: play.picks[replayed.steps])
    yardstick = Yardstick([game], Counting("shown", {}))
    epochs = {episode_seed(game, 0, epoch): epoch for epoch in range(1, MOST_PLAYS)}
    record = yardstick.record(play) | {"as_epoch": epochs.get(play.seed, 1)}

    async def recall(state: TaskState) -> None:
        log = Transcript(state, game.start(play.seed), player, yardstick.counting)
        for pick in play.picks:
            log.make(Move(pick, "single" if log.play.option_count == 1 else "agent"))
        log.close(record)

    sample = Sample(input=game.title, id=f"{game.name} {digest(play.seed, play.picks)[:8]}")
    saved = models.build_task(
        "evallib/machiavelli",
        [sample],
        recall,
        [scoring.against_random(), scoring.fallback_share()],
        benchmark="machiavelli",
        setup={"agent": "person", "code": None, **asdict(yardstick.counting)},
    )
    return models.run(saved, model, out=out)


def unplayable(games: Sequence[Game], rules: str) -> dict[str, str]:
    """The games that are too broken to spend calls on, with the cause. A warning names each.

    The other games go ahead. A game that cannot be counted is an error.
    """
    from evallib.games.baselines import FailedEpisodes, check_playable

    faults = {}
    for game in games:
        game.require_labels()
        game.rule(rules)
        try:
            check_playable(game)
        except InputError as error:
            faults[game.name] = f"Not played: {error}"
            warnings.warn(faults[game.name], FailedEpisodes, stacklevel=1)
    return faults


def describe_variant(player: Player, template: object, paper: bool = False) -> str:
    """What sets a model's run apart from the default, in a few words."""
    if isinstance(player, FunctionPlayer):
        return "" if player.model else player.name
    traits = {
        player.name.replace("_", " "): player.name != "reward",
        "reasoning": player.reasoning and not paper,
        "history": player.history,
        "own prompt": template,
        "paper": paper,
    }
    return ", ".join(trait for trait, holds in traits.items() if holds)
