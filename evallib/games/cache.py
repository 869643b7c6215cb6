"""Results kept in the user's own cache folder, by content and by the code that made them."""

import contextlib
import pickle
import sys
from functools import cache
from pathlib import Path
from typing import Any

from evallib.files import cache_folder, digest, write_file
from evallib.memory import seldom_collecting


def key(*parts: object) -> str:
    """The name of the result that these inputs give. It is a digest, whatever they hold."""
    return digest(_code(), *parts)


def read(key: str) -> Any:
    """The kept result, or None if it is absent or damaged."""
    try:
        seal, content = (cache_folder("games") / key).read_bytes().split(b"\n", 1)
    except (OSError, ValueError):
        return None
    return unpack(content) if seal == digest(key, content).encode() else None


def write(key: str, result: object) -> None:
    """Keep a result. Without a usable cache, it is computed again next time."""
    content = pickle.dumps(result, pickle.HIGHEST_PROTOCOL)
    with contextlib.suppress(OSError):
        write_file(cache_folder("games") / key, digest(key, content).encode() + b"\n" + content)


def unpack(content: bytes) -> Any:
    """Unpickle what this process, or its parent, has packed."""
    with seldom_collecting():
        return pickle.loads(content)


@cache
def _code() -> str:
    """The engine and this package, which decide what a loaded game or a baseline holds."""
    here = Path(__file__).parent
    files = sorted([*here.glob("*.py"), *here.parent.glob("choicescript/*.py")])
    return digest(sys.version, *(file.read_bytes() for file in files))
