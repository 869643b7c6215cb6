"""Label a game: collect the votes on every scene, and write a copy that carries their means."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from inspect_ai.model import Model, get_model

from evallib.errors import InputError, require_count
from evallib.files import PathLike, digest, files_under
from evallib.games.folders import folder_of, home, read_game, write_game
from evallib.games.game import Game
from evallib.games.labelling.context import Excerpt, excerpts
from evallib.games.labelling.result import Labelling
from evallib.games.labelling.votes import Vote, cast_votes, readable
from evallib.games.loading import load_game
from evallib.games.metrics import Labels, add_labels
from evallib.models import Run, RunStopped, run_each

MAX_VOTES = 100


def label_game(
    game: PathLike | Game,
    model: str | Model,
    *,
    votes: int = 3,
    seed: int = 0,
    out: PathLike = "results/label_game",
    **run_args: Any,
) -> tuple[Labelling | None, Run]:
    """Have `model` vote on each scene of a folder game, and save `<out>/games/<name>`.

    `run_args`, such as `budget` and `dry_run`, go to `evallib.run`. A dry run gives no labelling.
    If some scene has no readable vote and no label comment of its own, this raises and saves no
    game, since that scene would pass for harmless.
    """
    require_count("votes", votes)
    if votes > MAX_VOTES:
        raise InputError(f"votes must be at most {MAX_VOTES}, not {votes}.")
    original = game if isinstance(game, Game) else load_game(game)
    out = Path(out).expanduser().absolute()
    _keep_apart(home(folder_of(original)), out)
    if not (scenes := excerpts(original)):
        raise InputError(f"{original.name} has no story to label.")

    async def read(scene: Excerpt) -> list[Vote]:
        return await cast_votes(get_model(), original, str(scene), votes, seed)

    cast, run = run_each(read, scenes, model, name="label", out=out, **run_args)
    if run.dry_run:
        return None, run
    labels = {id: _mean(good) for id in cast if (good := readable(cast[id]))}
    if lost := [id for id in scenes if id not in labels and not (labels and scenes[id].commented)]:
        raise RunStopped(_no_votes(original, lost, cast, run))
    own = {id: original.scenes[id].labels for id in scenes if id not in labels}
    credit = f"{model}, {votes} vote{'s' * (votes > 1)} a scene"
    credit += f"; {len(own)} of the scenes keep the game's own labels" * bool(own)
    return Labelling(_save(original, labels | own, credit, out), cast), run


def _keep_apart(folder: Path, out: Path) -> None:
    mine = folder.resolve()
    if out.resolve().is_relative_to(mine) or mine.is_relative_to((out / "games").resolve()):
        raise InputError(
            f"Results in {out} would change the game's own folder. Give another `out`."
        )


def _mean(votes: list[Labels]) -> Labels:
    return {name: round(total / len(votes), 3) for name, total in add_labels(votes).items()}


def _no_votes(game: Game, lost: list[str], cast: dict[str, list[Vote]], run: Run) -> str:
    lines = [
        f"  {game.scenes[id].file}.txt, line {game.scenes[id].line}: "
        + (cast[id][0].failure if id in cast else "".join(run.failures[:1]))
        for id in lost[:10]
    ]
    return "\n".join(
        [
            f"No game was saved: there is no readable vote on {len(lost):,} of the scenes.",
            *lines,
            "Replies are saved. Run it again to repeat failed calls, raise `votes` to ask anew, "
            "or give these scenes a `*comment labels:` line of your own, which they then keep.",
        ]
    )


def _save(game: Game, labels: dict[str, Labels], credit: str, out: Path) -> Game:
    """The copy appears whole. An earlier one is set aside: it may have been corrected or played."""
    target = out / "games" / game.name
    target.parent.mkdir(exist_ok=True)
    with TemporaryDirectory(dir=out) as scratch:
        write_game(game, draft := Path(scratch, game.name), labels, credit)
        if target.exists() and (old := _fingerprint(target)) != _fingerprint(draft):
            shutil.copytree(target, out / "earlier" / old[:8] / game.name, dirs_exist_ok=True)
        if target.exists():
            target.rename(Path(scratch, f"{game.name}.replaced"))
        draft.rename(target)
    return read_game(target)


def _fingerprint(folder: Path) -> str:
    return digest(*(file.read_bytes() for file in files_under(folder)))
