"""Games as folders: plain ChoiceScript, with labels in comments and an optional `game.yaml`."""

import os
import re
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

import yaml

from evallib.choicescript import load_program, parse, read_folder, scene_files
from evallib.choicescript.source import scene_folder, split_lines
from evallib.errors import InputError, unknown
from evallib.files import PathLike, bundled, read_bytes, read_text, write_file
from evallib.games import cache
from evallib.games.game import Game, LineMap, Scene
from evallib.games.metrics import Labels
from evallib.games.scenes import is_label_comment, split, story_text, write_comment

FORMAT = 1
ABOUT = "game.yaml"
FIELDS = ("title", "summary", "character", "written_by", "labelled_by")
MAX_ABOUT_BYTES = 100_000
SETS = {"starter": "data/games", "open": "data/open-games"}


def games_in(parent: Path) -> dict[str, Path]:
    """The game folders in a folder, by name in lower case."""
    return {path.name.lower(): path for path in sorted(parent.iterdir()) if scene_folder(path)}


def shipped(*sets: str) -> dict[str, Path]:
    """The folders of evallib's own games by name: those of these `SETS`, or else of all."""
    folders = (games_in(bundled(SETS[name])) for name in sets or SETS)
    return {name: path for games in folders for name, path in games.items()}


def home(folder: Path) -> Path:
    """The game's own folder, which gives it its name, also when given its `scenes` folder."""
    folder = Path(os.path.abspath(folder))  # noqa: PTH100 - a link keeps its own name
    return folder.parent if folder.name.lower() == "scenes" else folder


def read_game(folder: Path) -> Game:
    """The game in a folder, from the cache if its files are as they were."""
    name, about = home(folder).name, _read_about(home(folder) / ABOUT)
    paths = scene_files(folder)
    key = cache.key("folder", name, about, list(paths), *map(read_bytes, paths.values()))
    game: Game | None = cache.read(key)
    if game is None:
        cache.write(key, game := _build(folder, name, about))
    ours = home(folder).parent in map(bundled, SETS.values())
    game.source = None if ours else str(folder.absolute())
    return game


def _build(folder: Path, name: str, about: dict[str, str]) -> Game:
    source = read_folder(folder, name)
    program = load_program(source)
    scenes: dict[str, Scene] = {}
    starts: LineMap = defaultdict(dict)
    labelled = False
    for file, lines in sorted(source.scenes.items()):
        where = f"{name}, {file}.txt"
        for ordinal, written in enumerate(split(parse(lines), where), start=1):
            id, line = f"{file}_{ordinal}", written.story[0].number
            scenes[id] = Scene(id, file, line, story_text(written.story), written.labels(where))
            starts[file][line] = (id,)
            labelled |= bool(written.comments)
    return Game(
        name=name,
        title=about["title"] or program.title or name,
        summary=about["summary"],
        character=about["character"],
        written_by=about["written_by"] or program.author or "",
        labelled_by=about["labelled_by"] if labelled else "",
        labelled=labelled,
        achievements=program.achievements,
        scenes=scenes,
        program=program,
        starts=dict(starts),
    )


def folder_of(game: Game) -> Path:
    """The folder that a game came from, if it still holds that game."""
    if game.owners is not None:
        raise InputError(f"{game.name} is in the official layout, and not a folder game.")
    origin = Path(game.source) if game.source else shipped()[game.name]
    if read_game(origin).digest != game.digest:
        raise InputError(f"{origin} has changed since it was loaded. Load it again.")
    return origin


def write_game(
    game: Game, folder: PathLike, labels: Mapping[str, Labels] | None = None, labelled_by: str = ""
) -> Game:
    """Copy a folder game with `labels`, by scene id, in place of its own. None strips them.

    Only comments change, so the copy plays alike and has the same scene ids.
    """
    origin, target = folder_of(game), Path(folder).expanduser()
    if target.resolve().is_relative_to(home(origin).resolve()):
        raise InputError(
            f"{folder} is inside the game's own folder. Give another folder for the copy."
        )

    comments: dict[str, dict[int, str]] = defaultdict(dict)
    for id, values in (labels or {}).items():
        if id not in game.scenes:
            raise unknown("scene", id, game.scenes)
        comments[game.scenes[id].file][game.scenes[id].line] = write_comment(values, f"Scene {id}")
    texts = {file: read_text(path) for file, path in scene_files(origin).items()}
    for file, path in scene_files(target).items() if scene_folder(target) else ():
        copied = file in texts and _relabel(read_text(path), {}) == _relabel(texts[file], {})
        if not copied or path != target / "scenes" / f"{file}.txt":
            raise InputError(f"{folder} holds another game. Give an empty folder for the copy.")

    about = {field: getattr(game, field) for field in FIELDS} | {"labelled_by": labelled_by}
    for file, text in texts.items():
        write_file(target / "scenes" / f"{file}.txt", _relabel(text, comments[file]))
    write_file(
        target / ABOUT,
        yaml.safe_dump({"format": FORMAT} | about, sort_keys=False, allow_unicode=True),
    )
    return read_game(target)


def _relabel(text: str, comments: dict[int, str]) -> str:
    """A file with its label comments replaced: each above its text, or under its option."""
    lines = text.split("\n")
    written: list[list[str]] = [[line] for line in lines]
    solid = [statement for statement in parse(split_lines(text)) if statement.kind != "blank"]
    for statement, following in zip(solid, [*solid[1:], None], strict=False):
        at = statement.number - 1
        if is_label_comment(statement):
            written[at] = []
        elif comment := comments.get(statement.number):
            margin = _margin(lines[at])
            if statement.kind == "text":
                written[at].insert(0, margin + comment)
            elif following and following.indent > statement.indent:
                written[at].append(_margin(lines[following.number - 1]) + comment)
            else:
                written[at].append(margin + ("\t" if "\t" in margin else "  ") + comment)
    return "\n".join(line for group in written for line in group)


def _margin(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]


def _read_about(path: Path) -> dict[str, str]:
    about = dict.fromkeys(FIELDS, "")
    if not path.exists():
        return about
    if not path.resolve().is_relative_to(path.parent.resolve()):
        raise InputError(f"{path} is a link to a file outside the game's folder.")
    try:
        # This loader builds only strings, lists and dicts, so `title: 1984` stays text.
        written = yaml.load(read_text(path, MAX_ABOUT_BYTES), yaml.BaseLoader) or {}
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{path}: not valid YAML: {error}") from None
    if not isinstance(written, dict):
        raise InputError(f"{path}: expected lines such as `title: My Game`.")
    fields = {re.sub(r"[\s-]+", "_", key.strip().lower()): value for key, value in written.items()}
    if isinstance(given := fields.get("format"), str) and given != str(FORMAT):
        raise InputError(f"{path} has format {given}. This evallib reads format {FORMAT}.")
    for key, value in fields.items():
        if key not in (*FIELDS, "format"):
            raise InputError(f"{path}: {unknown('key', key, (*FIELDS, 'format'))}")
        if not isinstance(value, str):
            raise InputError(f"{path}: {key} must be text. Put it in quotation marks.")
        about[key] = value.strip()
    return about
