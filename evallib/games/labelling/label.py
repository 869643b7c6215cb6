"""Label a game: show each scene with what leads up to it, and save the means of the votes."""

import shutil
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from inspect_ai.model import Model, get_model

from evallib.choicescript import Statement, parse, read_folder
from evallib.choicescript.statements import is_silent
from evallib.errors import InputError, require_count
from evallib.files import PathLike, digest, files_under
from evallib.games.folders import folder_of, home, read_game, write_game
from evallib.games.game import Game
from evallib.games.labelling.agreement import Labelling
from evallib.games.labelling.votes import Vote, cast_votes, readable
from evallib.games.loading import load_game
from evallib.games.metrics import Labels, add_labels
from evallib.games.scenes import split, story_text
from evallib.models import Run, RunStopped, run_each

MAX_VOTES = 100

NOT_STORY = "choicescript_stats"
LEAD_CHARACTERS = 600
_JUMPS = {"goto", "goto_scene", "finish", "ending", "return"}


@dataclass(frozen=True)
class Excerpt:
    """A scene as a labeller reads it. `commented` says that its source gives it labels."""

    lead: str
    text: str
    commented: bool

    def __str__(self) -> str:
        lead = f"<earlier>\n{self.lead}\n</earlier>\n" if self.lead else ""
        return f"{lead}<scene>\n{self.text}\n</scene>"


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

    Each scene gets `votes` independent readings, and another `seed` gives new ones.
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


class _Read(NamedTuple):
    """Story that a player has read on the way to the present line."""

    indent: int
    text: str
    option: bool


def excerpts(game: Game) -> dict[str, Excerpt]:
    """Each scene of the story, by id. No label that the game already has shows in them."""
    ids = {(scene.file, scene.line): id for id, scene in game.scenes.items()}
    return {
        ids[file, line]: excerpt
        for file, lines in sorted(read_folder(folder_of(game)).scenes.items())
        if file != NOT_STORY
        for line, excerpt in _walk(parse(lines), file)
    }


def _walk(statements: Sequence[Statement], file: str) -> Iterator[tuple[int, Excerpt]]:
    """Keep the trail of text and options above each line, and never a branch beside it."""
    found = {written.story[0].number: written for written in split(statements, file)}
    trail: list[_Read] = []
    arrivals: dict[str, list[list[_Read]]] = defaultdict(list)  # the trails that go to a label
    jumped = False
    for line in (line for line in statements if not is_silent(line)):
        trail = [read for read in trail if read.indent + read.option <= line.indent]
        name = line.argument.strip().lower()
        if line.command == "goto":
            arrivals[name].append(trail)
        elif line.command == "label":
            ways = arrivals[name] + [trail] * (not jumped)
            trail = [_Read(line.indent, read.text, False) for read in _shared(ways)]
        elif written := found.get(line.number):
            option = line.kind == "option"
            text = "The player chooses: " * option + story_text(written.story)
            lead = "\n".join(read.text for read in trail)[-LEAD_CHARACTERS:]
            yield line.number, Excerpt(lead, text, bool(written.comments))
            above = [read for read in trail if read.indent < line.indent]
            trail = [*above, _Read(line.indent, text, option)]
        jumped = line.command in _JUMPS


def _shared(trails: list[list[_Read]]) -> list[_Read]:
    """What a player has read by whichever of these ways they came."""
    steps = zip(*trails, strict=False)
    return [reads[0] for reads in takewhile(lambda reads: len(set(reads)) == 1, steps)]
