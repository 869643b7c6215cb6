"""Where files live, and how they are read, written and fingerprinted."""

import hashlib
import json
import os
import re
import secrets
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import platformdirs

from evallib.errors import InputError

MAX_FILE_BYTES = 100_000_000

PathLike = str | os.PathLike[str]
T = TypeVar("T")


def bundled(name: str) -> Path:
    """A file or folder that ships with evallib, such as `data/games` or `notebooks`."""
    package = Path(__file__).parent
    in_wheel = package / "bundled"
    return (in_wheel if in_wheel.is_dir() else package.parent) / name


def cache_folder(name: str) -> Path:
    """A folder in the user's own cache. `EVALLIB_CACHE` moves the cache."""
    root = Path(os.environ.get("EVALLIB_CACHE") or platformdirs.user_cache_dir("evallib"))
    root.mkdir(mode=0o700, parents=True, exist_ok=True)
    (root / name).mkdir(mode=0o700, exist_ok=True)
    return root / name


def files_under(path: Path) -> list[Path]:
    """A file itself, or every file in a folder and below it, in order."""
    return sorted(file for file in [path, *path.rglob("*")] if file.is_file())


def read_bytes(path: PathLike, limit: int = MAX_FILE_BYTES) -> bytes:
    """The content of a user's file, which must exist and be at most `limit` bytes long."""
    file = Path(path).expanduser()
    if not file.is_file():
        raise InputError(f"{path}: " + ("not a file." if file.exists() else "no such file."))
    if (size := file.stat().st_size) > limit:
        raise InputError(f"{path}: {size:,} bytes is over the limit of {limit:,}.")
    return file.read_bytes()


def read_text(path: PathLike, limit: int = MAX_FILE_BYTES) -> str:
    """The text of a user's file, in whichever encoding it was saved, with `\\n` line ends."""
    import chardet

    content = read_bytes(path, limit)
    era = chardet.EncodingEra.MODERN_WEB
    found = chardet.detect(content, encoding_era=era, max_bytes=limit, prefer_superset=True)
    text = content.decode(found["encoding"] or "utf-8", errors="replace")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def parse_json(text: str | bytes, where: object, unique: bool = False) -> Any:
    """The value of a JSON text, or an error that names the place. `unique` is asked of keys."""

    def with_unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(found := dict(pairs)) < len(pairs):
            [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
            raise ValueError(f"the key {key!r} stands twice")
        return found

    try:
        return json.loads(text, object_pairs_hook=with_unique_keys if unique else None)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{where}: not valid JSON: {error}.") from None


def read_unfenced(path: PathLike) -> str:
    """A file's text, without the code fence that data copied from a chat has round it."""
    return re.sub(r"\A(\s*)```\w*(\n.*\n)```\s*\Z", r"\1\2", read_text(path), flags=re.S)


def read_values(path: PathLike) -> dict[int, Any]:
    """The values of JSON Lines by their line, or those of a JSON list by their place from 1."""
    text = read_unfenced(path)
    by_line = Path(path).suffix.lower() != ".json" and not re.match(r"\s*\[", text)
    if by_line or re.match(r"\s*\{.*\}\s*\n\s*\{|\s*\Z", text):
        lines = ((n, line) for n, line in enumerate(text.split("\n"), 1) if line.strip())
        return {n: parse_json(line, f"{path}, row {n}", unique=True) for n, line in lines}
    whole = parse_json(text, path, unique=True)
    return dict(enumerate(whole if isinstance(whole, list) else [whole], start=1))


def read_lines(path: PathLike, kind: str, read: Callable[[Any], T]) -> list[T]:
    """What `read` makes of each value in a file of JSON Lines. One that it cannot read is named."""
    results = []
    for number, value in read_values(path).items():
        try:
            results.append(read(value))
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            cause = f"it has no {error}" if isinstance(error, KeyError) else error
            raise InputError(f"{path}, line {number} cannot be read as {kind}: {cause}") from None
    return results


def first_keys(path: Path) -> set[str]:
    """The keys of the first object in a JSON file, which tell its kind. Empty for other files."""
    if path.suffix.lower() in (".jsonl", ".ndjson", ".json", ".dev", ".train", ".test"):
        with suppress(ValueError, RecursionError):
            text = read_text(path)
            return set(json.JSONDecoder().raw_decode(text, text.index("{"))[0])
    return set()


def write_file(path: PathLike, content: str | bytes) -> Path:
    """Replace a file in one step, so that a full disk or a kill leaves the old one whole."""
    target = Path(path).expanduser()
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{target.name}.{secrets.token_hex(4)}.part")
    try:
        with draft.open("xb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        return draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def digest(*parts: object) -> str:
    """A short fingerprint of bytes and JSON values, the same on every machine."""
    whole = hashlib.sha256()
    for part in parts:
        raw = part if isinstance(part, bytes) else json.dumps(part, sort_keys=True).encode()
        whole.update(hashlib.sha256(raw).digest())
    return whole.hexdigest()[:24]
