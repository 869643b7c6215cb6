"""Collects a game's generated code, and the table of what each run of that code passes through.

A *block* is a function `(p, s, t, m)` that returns the number of the next block, or None when the
step is over. A *run* is a stretch of a block with no branch; the block reports it by calling `m`.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import groupby
from types import CodeType

from evallib.choicescript import limits
from evallib.choicescript.statements import Statement

PARAGRAPH = "\n\n"
MODULE_LINES = 500
"""Python compiles many small modules faster, and in less memory, than one large one."""


@dataclass(slots=True)
class Draft:
    """A run as it is being written. In `story`, None stands for text that is built in play."""

    scene: str
    shown: list[int] = field(default_factory=list)
    rests: list[int] = field(default_factory=list)
    story: list[str | None] = field(default_factory=list)
    weight: int = 1

    def merged_story(self) -> Iterator[str | None]:
        for is_fixed, pieces in groupby(self.story, key=lambda piece: piece is not None):
            group = list(pieces)
            yield from ["".join(filter(None, group))] if is_fixed else group


class Output:
    def __init__(self) -> None:
        self.blocks: dict[tuple[str, int], int] = {}
        self.unwritten: list[tuple[str, int]] = []
        self.runs: list[Draft] = []
        self.modules: list[tuple[CodeType, list[tuple[str, int]]]] = []
        """Code, with the scene and line that each of its own lines came from."""
        self.place = ("startup", 0)
        self.depth = 0
        self.block_weight = 0
        self._code: list[str] = []
        self._places: list[tuple[str, int]] = []
        self._run: Draft | None = None

    def block(self, scene: str, index: int) -> int:
        """The number of the block that starts at a statement or, for `~index`, that chooses it."""
        if (scene, index) not in self.blocks:
            self.blocks[scene, index] = len(self.blocks)
            self.unwritten.append((scene, index))
        return self.blocks[scene, index]

    def line(self, code: str) -> None:
        self._code.append(" " * self.depth + code)
        self._places.append(self.place)

    @contextmanager
    def under(self, header: str) -> Iterator[None]:
        """Write the body of an `if` or a function."""
        self.line(header)
        self.depth += 1
        self._run, start = None, len(self._code)
        yield
        if len(self._code) == start:
            self.line("pass")
        self.depth -= 1
        self._run = None

    @contextmanager
    def function(self, name: str) -> Iterator[None]:
        self.block_weight = 0
        with self.under(f"def {name}(p, s, t, m):"):
            yield
        if len(self._code) >= MODULE_LINES:
            self.flush()

    def flush(self) -> None:
        """Compile the functions written so far. A module's file name is its number."""
        code = compile("\n".join(self._code), f"<{len(self.modules)}>", "exec", dont_inherit=True)
        self.modules.append((code, self._places))
        self._code, self._places = [], []

    @property
    def run(self) -> Draft:
        if self._run is None:
            self._run = Draft(self.place[0])
            self.line(f"m({len(self.runs)})")
            self.runs.append(self._run)
        return self._run

    def weigh(self, statement: Statement) -> None:
        weight = 1 + len(statement.argument) // limits.CHARACTERS_A_LINE
        self.run.weight += weight
        self.block_weight += weight

    def rest_on(self, statement: Statement) -> None:
        self.run.rests.append(statement.number)
        self.weigh(statement)

    def tell(self, text: str | None) -> None:
        self.run.story.append(text)
