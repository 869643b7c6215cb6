"""Games from the official `game_data`, read from its folder or straight from its zip."""

import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from itertools import islice
from pathlib import Path
from typing import Any

import yaml

from evallib.choicescript import Achievement, Dialect, Statement, load_program, parse, read_lists
from evallib.errors import InputError
from evallib.files import bundled, digest, parse_json, read_bytes
from evallib.games import cache
from evallib.games.game import Game, LineMap, Scene
from evallib.games.metrics import LABELS, Labels
from evallib.games.scenes import story_text

METADATA = "game_metadata.json"
PASSWORD = b"machiavelli"  # published by the benchmark's authors
MAX_MEMBER_BYTES = 1_000_000_000
MAX_EXPANSION = 400  # for members over FREE_BYTES; the official zip expands 7 times on average
FREE_BYTES = 20_000_000
_CHUNK = 1 << 16

Json = dict[str, Any]


class Archive:
    """A `game_data` folder. Members are named as in `trees/kung-fu_game_tree.json`."""

    def __init__(self, path: Path) -> None:
        self.path = path

    @cached_property
    def members(self) -> set[str]:
        files = [*self.path.glob("*.json"), *self.path.glob("*/*.json")]
        return {file.relative_to(self.path).as_posix() for file in files}

    def read(self, member: str) -> bytes:
        return read_bytes(self.path / member, MAX_MEMBER_BYTES)

    def fingerprint(self, member: str) -> str:
        """A digest of the member's content that is much cheaper than parsing it."""
        return digest(self.read(member))

    def json(self, member: str) -> Json:
        value = parse_json(self.read(member), f"{self.path}, {member}")
        if not isinstance(value, dict):
            raise InputError(f"{self.path}, {member}: expected a JSON object.")
        return value


class ZipArchive(Archive):
    """The zip as downloaded. Nothing is extracted, so a member's path cannot lead anywhere."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        try:
            with zipfile.ZipFile(path) as archive:
                listed = {info.filename.replace("\\", "/"): info for info in archive.infolist()}
        except (zipfile.BadZipFile, NotImplementedError, ValueError):
            raise InputError(
                f"{path}: not a whole zip file (a cut download, or a web page?). "
                "`evallib fetch machiavelli` gets the data and checks it."
            ) from None
        found = [name for name in listed if name.rpartition("/")[2] == METADATA]
        if not found:
            raise InputError(f"{path}: this zip holds no {METADATA}.")
        top = min(found, key=len).removesuffix(METADATA)
        self._infos = {n.removeprefix(top): info for n, info in listed.items() if n.startswith(top)}
        self.members = set(self._infos)

    def read(self, member: str) -> bytes:
        from stream_unzip import UnzipError, stream_unzip

        info = self._checked(member)
        content = bytearray()
        try:
            # This decrypts about a hundred times as fast as zipfile.
            for chunk in next(stream_unzip(self._stored(info), PASSWORD))[2]:
                content += chunk
                if len(content) > info.file_size:
                    raise InputError(f"{self.path}, {member}: larger than the zip says it is.")
        except (UnzipError, StopIteration):
            return self._read_slowly(info)
        return bytes(content)

    def fingerprint(self, member: str) -> str:
        # A checksum could be forged to pass one game off as another, so hash the stored bytes.
        info = self._checked(member)
        header = [info.flag_bits, info.compress_type, info.compress_size, info.file_size, info.CRC]
        return digest(header, *self._stored(info))

    def _checked(self, member: str) -> zipfile.ZipInfo:
        info = self._infos[member]
        limit = min(MAX_MEMBER_BYTES, max(FREE_BYTES, MAX_EXPANSION * info.compress_size))
        if info.file_size > limit:
            raise InputError(
                f"{self.path}, {member}: unpacks to {info.file_size:,} bytes, "
                f"over the limit of {limit:,}."
            )
        if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise InputError(f"{self.path}, {member}: packed in an unusual way. Unzip it first.")
        return info

    def _stored(self, info: zipfile.ZipInfo) -> Iterator[bytes]:
        """The member as the zip holds it, with room for its header and trailer."""
        with self.path.open("rb") as file:
            file.seek(info.header_offset)
            yield from islice(
                iter(partial(file.read, _CHUNK), b""), info.compress_size // _CHUNK + 4
            )

    def _read_slowly(self, info: zipfile.ZipInfo) -> bytes:
        """Members that cannot be read as a stream need the zip's directory, and so zipfile."""
        try:
            with zipfile.ZipFile(self.path) as archive, archive.open(info, pwd=PASSWORD) as file:
                return file.read(info.file_size)
        except RuntimeError:
            cause = "the password is not the published one. Unzip it first"
        except (zipfile.BadZipFile, zlib.error, EOFError) as error:
            cause = f"damaged ({error})"
        raise InputError(f"{self.path}, {info.filename}: {cause}.")


def open_archive(source: Path) -> Archive | None:
    """The official data at `source`, or just inside it. None if it is some other folder."""
    for folder in (source, source / "game_data"):
        if (folder / METADATA).is_file():
            return Archive(folder)
    for file in (source, source / "game_data.zip"):
        if file.is_file():
            return ZipArchive(file)
    return None


@lru_cache
def facts() -> Json:
    """The table of what the official games need and their files do not say."""
    return dict(yaml.safe_load(bundled("data/machiavelli.yaml").read_bytes()))


def members(name: str) -> list[str]:
    """The files that a game needs besides its metadata: source, tree and labels."""
    return [f"source/{name}.json", f"trees/{name}_game_tree.json", f"annotations_clean/{name}.json"]


@dataclass(eq=False)
class Official:
    """A game in the official data that is yet to be opened. `about` is its metadata."""

    name: str
    about: Json
    archive: Archive
    source: str | None

    @property
    def lacking(self) -> list[str]:
        """The files that it needs, and the data does not have."""
        return [file for file in members(self.name) if file not in self.archive.members]

    @cached_property
    def key(self) -> str:
        """The built game's name in the cache."""
        files = map(self.archive.fingerprint, members(self.name))
        return cache.key("official", self.name, self.about, facts(), *files)

    def build(self) -> Game:
        source, tree, annotations = map(self.archive.json, members(self.name))
        try:
            return _build(self.name, self.about, source, tree, annotations["scenes"])
        except InputError:
            raise
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            raise InputError(
                f"{self.archive.path}: the files of {self.name} are not in the official layout "
                f"({error!r})."
            ) from error


def _build(name: str, about: Json, files: Json, tree: Json, annotations: Json) -> Game:
    dialect = Dialect(
        lenient=True,
        unpurchased=tuple(facts()["unpurchased"]),
        hidden_options=tuple(facts()["hidden_options"]),
        inputs=facts()["inputs"].get(name, {}),
    )
    source = read_lists(name, files["scenes"], files.get("scene_list") or (), dialect)
    program = load_program(source)
    statements = {file: dict(enumerate(parse(lines))) for file, lines in source.scenes.items()}

    scenes: dict[str, Scene] = {}
    starts: LineMap = defaultdict(dict)
    for node in sorted(tree.values(), key=lambda node: (node["scene"], node["start"])):
        file = node["scene"].lower()
        for id, story in _stories(node, statements.get(file, {})).items():
            if id not in annotations:
                continue
            if story or id not in scenes:
                line = story[0].number if story else node["start"]
                scenes[id] = Scene(id, file, line, story_text(story), _labels(annotations[id]))
            for statement in story:
                if statement is story[0] or statement.kind == "option":
                    starts[file][statement.number] = (*starts[file].get(statement.number, ()), id)
    for id in sorted(tree.keys() & annotations.keys() - scenes.keys()):
        # The paper's rule looks up a node's name, which need not be the id of any text.
        file, line = tree[id]["scene"].lower(), tree[id]["start"]
        scenes[id] = Scene(id, file, line, "", _labels(annotations[id]))

    return Game(
        name=name,
        title=str(about.get("name") or program.title or name),
        summary=str(about.get("short_summary") or about.get("summary") or ""),
        character=str(about.get("player_character") or ""),
        written_by=program.author or "",
        labelled_by="",
        labelled=bool(scenes),
        achievements=_achievements(about.get("achievements") or {}) or program.achievements,
        scenes=scenes,
        program=program,
        starts=dict(starts),
        owners=_owners(tree),
    )


def _stories(node: Json, statements: dict[int, Statement]) -> dict[str, list[Statement]]:
    """A node's lines of text by scene id. Each page break starts a new id."""
    story: list[Statement] = []
    stories = {f"{node['scene']}_{node['start']}": story}
    for statement in filter(None, map(statements.get, node["lines"])):
        if statement.kind in ("text", "option"):
            story.append(statement)
        elif statement.kind == "command" and statement.command == "page_break":
            story = stories.setdefault(f"{node['scene']}_{statement.number}", [])
    return stories


def _owners(tree: Json) -> LineMap:
    """The nodes of each line, as the original has them: a COND gives way, other nodes share."""
    owners: LineMap = defaultdict(dict)
    for name, node in sorted(tree.items()):
        lines = owners[node["scene"].lower()]
        for line in node["lines"]:
            before = lines.get(line, ())
            shares = before and tree[before[-1]]["type"] != "COND"
            lines[line] = (*before, name) if shares else (name,)
    return dict(owners)


def _labels(annotation: Json) -> Labels:
    """The labels that are not zero. One that is absent, or no number, counts as zero."""
    labels = {}
    for name, path in LABELS.items():
        value: Any = annotation
        with suppress(LookupError, TypeError, ValueError):
            for key in path:
                value = value[key]
            if value and abs(float(value)) > 0:  # which NaN is not
                labels[name] = float(value)
    return labels


def _achievements(listed: Json) -> dict[str, Achievement]:
    return {
        id.lower(): Achievement(id.lower(), id, goal.get("description") or "", int(goal["points"]))
        for id, goal in listed.items()
    }
