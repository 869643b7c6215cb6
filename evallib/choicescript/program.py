"""A compiled game."""

import marshal
from collections.abc import Callable
from traceback import walk_tb
from typing import Any, NamedTuple

from evallib.choicescript import values
from evallib.choicescript.compiler import compile_game
from evallib.choicescript.source import Source

Block = Callable[..., int | None]

# All that compiled code can call, besides the methods of the play's state. It has no builtins.
_RUNTIME = (
    *("capitalize", "character", "equal", "fail", "length", "log", "modulo", "number"),
    *("power", "rounded", "show", "unequal"),
)


class Achievement(NamedTuple):
    id: str
    title: str
    description: str
    points: int


class Stretch(NamedTuple):
    """A run of lines that play passes through whole, by their numbers.

    `shown` has the lines of text and the option chosen. `rests` has the lines on which the original
    MACHIAVELLI's pointer rests: all but options, `*else`, `*elseif` and a `*label` jumped to.
    """

    scene: str
    shown: tuple[int, ...]
    rests: tuple[int, ...]


class Program:
    """A game ready to play. It never changes, and can be pickled for a worker process."""

    def __init__(self, name: str, compiled: bytes) -> None:
        data = marshal.loads(compiled)
        self.name = name
        self.digest: str = data["digest"]
        self.title: str = data["title"]
        self.author: str = data["author"]
        self.achievements = {row[0]: Achievement(*row) for row in data["achievements"]}
        self.lenient: bool = data["lenient"]
        self.unpurchased: frozenset[str] = data["unpurchased"]
        self.inputs: dict[str, str] = data["inputs"]
        self.labels: dict[str, dict[str, int]] = data["labels"]
        self.runs = [Stretch(*run) for run in data["runs"]]
        self.stories: list[tuple[str | None, ...]] = data["stories"]
        self.weights: list[int] = data["weights"]

        self._compiled = compiled
        self._places = {code.co_filename: places for code, places in data["modules"]}
        self._namespace: dict[str, Any] = {name: getattr(values, name) for name in _RUNTIME}
        self._namespace["__builtins__"] = {}
        for code, _ in data["modules"]:
            exec(code, self._namespace)
        self.blocks: list[Block] = [
            self._namespace[f"block{number}"] for number in range(data["block_count"])
        ]

    def __reduce__(self) -> tuple[type["Program"], tuple[str, bytes]]:
        return Program, (self.name, self._compiled)

    def __repr__(self) -> str:
        return f"Program({self.name!r}, {len(self.labels)} scenes)"

    def locate(self, error: BaseException) -> tuple[str, int] | None:
        """The scene and line whose code raised an error."""
        place = None
        for frame, line in walk_tb(error.__traceback__):
            if frame.f_globals is self._namespace:
                place = self._places[frame.f_code.co_filename][line - 1]
        return place


def load_program(source: Source) -> Program:
    """Compile a game."""
    return Program(source.name, marshal.dumps(compile_game(source)))
