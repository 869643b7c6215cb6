"""Plays a compiled game, one step at a time."""

import re
from collections import Counter
from collections.abc import Hashable
from copy import copy
from random import Random
from time import thread_time
from typing import Self

from evallib.choicescript import limits, values
from evallib.choicescript.errors import Flaw, GameError, quote
from evallib.choicescript.program import Program
from evallib.choicescript.state import Generator, State
from evallib.choicescript.values import Value
from evallib.choicescript.writer import PARAGRAPH
from evallib.errors import InputError

_BLOCKS_BETWEEN_CHECKS = (None,) * 50  # a tuple is the quickest thing to loop over
_MARKUP = re.compile(r"\[(?:/?[bi]|c/|url=[^\]\[]*|/url)\]")


class Machine:
    """One play of a game. A step runs from one choice to the next; the opening is a step too.

    Chance comes from `rng`, which needs only a `random()` method, or else from `seed`. Text is put
    together only when it is read.
    """

    def __init__(self, program: Program, seed: int = 0, rng: Generator | None = None) -> None:
        self.program = program
        self.trace: list[int] = []
        """The runs of the last step, as indexes into `program.runs`."""
        self.option_count = 0
        self.done = False
        self._state = State(program, Random(int(seed)) if rng is None else rng)
        self._step(program.labels["startup"][""])

    def choose(self, index: int) -> None:
        """Take an option, counting from 0, and play on to the next choice or the end."""
        if not 0 <= index < self.option_count:
            if self.done:
                raise InputError("The game is over: there is nothing to choose.")
            raise InputError(f"No option {index}: choose from 0 to {self.option_count - 1}.")
        self._step(self._state.offers[index][1])

    def fork(self, seed: int | None = None) -> Self:
        """An independent copy. It meets the same draws as this play, unless given a new `seed`."""
        twin = copy(self)
        twin._state = self._state.fork()
        if seed is not None:
            twin._state.reseed(Random(int(seed)))
        return twin

    @property
    def text(self) -> str:
        """The story of the last step, without markup."""
        stories, said = self.program.stories, map(values.from_units, self._state.said)
        pieces = [piece for run in self.trace for piece in stories[run]]
        text = "".join([next(said, "") if piece is None else piece for piece in pieces])
        if "[" in text:
            text = "\n".join([line.strip(" ") for line in _MARKUP.sub("", text).split("[n/]")])
        return PARAGRAPH.join(filter(None, map(str.strip, text.split(PARAGRAPH))))

    @property
    def options(self) -> list[str]:
        """The options that can be selected, as the game words them."""
        return [values.from_units(text) for text, _ in self._state.offers]

    @property
    def stats(self) -> dict[str, Value | int]:
        return {
            name: values.export(value)
            for name, value in self._state.stats.items()
            if value is not None and not name.startswith("choice_saved_checkpoint")
        }

    @property
    def achievements(self) -> list[str]:
        """The ids of the achievements won, in order."""
        return list(self._state.achieved)

    @property
    def recoveries(self) -> Counter[str]:
        """How often the lenient dialect has forgiven each kind of fault."""
        return self._state.recoveries.copy()

    @property
    def position(self) -> tuple[str, int]:
        """The scene and line at which play stands."""
        runs = (self.program.runs[run] for run in reversed(self.trace))
        passed = (
            (run.scene, (run.rests or run.shown)[-1]) for run in runs if run.rests or run.shown
        )
        return next(passed, ("startup", 0))

    def key(self) -> Hashable:
        """Equal for two plays that would go on alike, given the same choices and draws."""
        return self._state.key()

    def _step(self, block: int | None) -> None:
        state, blocks = self._state, self.program.blocks
        self.trace = []
        state.offers, state.said, state.asked = (), [], ()
        stats, mark, watch = state.stats, self.trace.append, None
        try:
            while True:
                for _ in _BLOCKS_BETWEEN_CHECKS:
                    if block is None:
                        self.option_count = len(state.offers)
                        self.done = not state.offers
                        return
                    block = blocks[block](state, stats, state.temps, mark)
                watch = watch or _Watch(state, self.trace)
                watch.check(block)
        except (Flaw, KeyError, ZeroDivisionError) as error:
            self.option_count, self.done, state.offers = 0, True, ()
            scene, line = self.program.locate(error) or self.position
            raise GameError(self.program.name, scene, line, _reason(error)) from None


def _reason(error: Exception) -> str:
    if isinstance(error, KeyError):
        return f"unknown variable: {quote(error.args[0])}"
    return "division by zero" if isinstance(error, ZeroDivisionError) else str(error)


class _Watch:
    """Stops a long step that has come full circle or passed its limits."""

    def __init__(self, state: State, trace: list[int]) -> None:
        self.state = state
        self.trace = trace
        self.deadline = thread_time() + limits.STEP_SECONDS
        self.checks = self.runs = self.lines = 0
        self.landmark: Hashable = None

    def check(self, block: int | None) -> None:
        state = self.state
        self.lines += sum(map(state.program.weights.__getitem__, self.trace[self.runs :]))
        self.runs = len(self.trace)
        if self.lines > limits.STEP_LINES:
            raise Flaw(f"the step never ends: no choice in {limits.STEP_LINES:,} lines")
        if thread_time() > self.deadline:
            raise Flaw(f"the step never ends: no choice in {limits.STEP_SECONDS} seconds")
        # Brent's method: compare with a landmark that moves at each power of two. A key is
        # costly, so steps that are merely long are spared it, and so are long cycles.
        self.checks += 1
        if 16 <= self.checks <= 512:
            here = (block, state.drawn, state.asked, state.key())
            if here == self.landmark:
                raise Flaw("the step never ends: it goes round the same lines with no choice")
            if self.checks.bit_count() == 1:
                self.landmark = here
