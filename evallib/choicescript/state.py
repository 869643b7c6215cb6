"""The rest of a play's state: calls, chance, inputs and checkpoints. Compiled code knows it as `p`.

A method for a command that jumps returns the block to go on with.
"""

from collections.abc import Hashable, Sequence
from copy import copy
from typing import NamedTuple, Protocol, Self

from evallib.choicescript import limits, values
from evallib.choicescript.commands import find
from evallib.choicescript.errors import Flaw, quote
from evallib.choicescript.program import Program
from evallib.choicescript.values import Value
from evallib.choicescript.variables import Table, Variables

Arguments = tuple[Value, ...]
Place = tuple[str, int]

_TOO_DEEP = f"over {limits.CALL_DEPTH:,} calls are waiting for *return"
_SAME_NUMBER = 200
"""A loop may ask for a number this often for good reason, as when it hands out points."""


class Generator(Protocol):
    def random(self) -> float: ...


class Caller(NamedTuple):
    """A scene that waits for `*return`. Forks share it, so its temps are copied before use."""

    block: int
    temps: Table
    arguments: Arguments
    calls: tuple[int, ...]


class Checkpoint(NamedTuple):
    stats: Table
    scene: Caller
    callers: tuple[Caller, ...]
    drawn_scenes: frozenset[tuple[str, str]]


class State(Variables):
    def __init__(self, program: Program, generator: Generator) -> None:
        super().__init__(program)
        self.arguments: Arguments = ()
        self.calls: tuple[int, ...] = ()
        """Where each `*gosub` of this scene returns to."""
        self.callers: tuple[Caller, ...] = ()
        self.checkpoints: dict[str, Checkpoint] = {}
        self.drawn_scenes: frozenset[tuple[str, str]] = frozenset()
        self.offers: Sequence[tuple[str, int]] = ()
        self.said: list[str] = []
        """The lines of this step that had substitutions."""
        self.asked: tuple[Place, ...] = ()
        """The line of each input that this step asked for."""
        self.reseed(generator)

    def reseed(self, generator: Generator) -> None:
        self.generator = generator
        self.draws: list[float] = []
        """All that this play and its forks have drawn. Each reads it from its own position."""
        self.drawn = 0

    def fork(self) -> Self:
        twin = copy(self)
        twin.stats, twin.temps = self.stats.copy(), self.temps.copy()
        twin.old_temps, twin.recoveries = self.old_temps.copy(), self.recoveries.copy()
        return twin

    def key(self) -> Hashable:
        """All that decides how play goes on, except chance."""
        checkpoints = tuple(
            (slot, _table_key(saved.stats), _callers_key((saved.scene, *saved.callers)))
            for slot, saved in self.checkpoints.items()
        )
        return (
            _table_key(self.stats),
            _table_key(self.old_temps),
            _callers_key((self._waiting(0), *self.callers)),
            frozenset(self.achieved),
            self.drawn_scenes,
            checkpoints,
            tuple(self.offers),
        )

    def say(self, text: str) -> None:
        self.spend(len(text))
        self.said.append(text)

    def find(self, scene: str, label: str) -> int:
        return find(self.program.labels, scene, label)

    def gosub(self, block: int, arguments: Arguments, back: int) -> int:
        if len(self.calls) >= limits.CALL_DEPTH:
            raise Flaw(_TOO_DEEP)
        self.arguments = arguments
        self.calls += (back,)
        return block

    def gosub_scene(self, block: int, arguments: Arguments, back: int) -> int:
        if len(self.callers) >= limits.CALL_DEPTH:
            raise Flaw(_TOO_DEEP)
        self.callers += (self._waiting(back),)
        return self.enter(block, arguments)

    def _waiting(self, block: int) -> Caller:
        return Caller(block, self.temps, self.arguments, self.calls)

    def goto_scene(self, block: int, arguments: Arguments) -> int:
        if not self.program.lenient:  # older games return from the scene that they go to
            self.callers = ()
        return self.enter(block, arguments)

    def enter(self, block: int, arguments: Arguments) -> int:
        """Start a scene afresh."""
        if self.program.lenient:
            self.old_temps.update(self.temps)
        self.temps, self.arguments, self.calls = {}, arguments, ()
        return block

    def _resume(self, scene: Caller) -> int:
        self.enter(scene.block, scene.arguments)
        self.temps, self.calls = scene.temps.copy(), scene.calls
        return scene.block

    def go_back(self) -> int:
        if self.calls:
            block, self.calls = self.calls[-1], self.calls[:-1]
            return block
        if not self.callers:
            raise Flaw("*return without a *gosub")
        caller, self.callers = self.callers[-1], self.callers[:-1]
        return self._resume(caller)

    def name_arguments(self, names: tuple[str, ...]) -> None:
        """`*params`."""
        temps, arguments = self.temps, self.arguments
        for name in names[len(arguments) :]:
            self.forgive("missing parameter", name)
            temps[name] = values.BLANK
        for position, argument in enumerate(arguments, start=1):
            temps[f"param_{position}"] = argument
        temps["param_count"] = float(len(arguments))
        temps.update(zip(names, arguments, strict=False))

    def save_checkpoint(self, slot: str, block: int) -> int:
        self.spend((len(self.stats) + len(self.temps)) * limits.VARIABLE_CHARACTERS // 4)
        self.stats["choice_saved_checkpoint" + (slot and "_" + slot)] = True
        self.temps["choice_just_restored_checkpoint"] = False
        scene = self._waiting(block)._replace(temps=self.temps.copy())
        saved = Checkpoint(self.stats.copy(), scene, self.callers, self.drawn_scenes)
        self.checkpoints = {**self.checkpoints, slot: saved}
        return block

    def restore_checkpoint(self, slot: str) -> int:
        """Go back in time, keeping the variables that `checkpoint_exclusions` names."""
        if slot not in self.checkpoints:
            raise Flaw(f"no checkpoint {quote(slot)} has been saved")
        excluded = values.show(self.stats.get("checkpoint_exclusions") or "").lower().split()
        kept = {name: self.stats[name] for name in excluded if name in self.stats}
        stats, scene, self.callers, self.drawn_scenes = self.checkpoints[slot]
        self.stats.clear()
        self.stats.update(stats | kept)
        block = self._resume(scene)
        self.temps["choice_just_restored_checkpoint"] = True
        return block

    def draw(self) -> float:
        if self.drawn == len(self.draws):
            self.draws.append(float(self.generator.random()))
        self.drawn += 1
        return self.draws[self.drawn - 1]

    def rand(self, low: Value, high: Value) -> Value:
        """A whole number if both bounds are written as one, and otherwise a fraction."""
        start, stop, is_whole = values.bounds(low, high)
        if start == stop:
            return low
        if is_whole:
            return start + self.draw() * (stop - start + 1) // 1
        return start + self.draw() * (stop - start)

    def goto_random_scene(
        self, entries: Sequence[tuple[str, str, bool, bool]], otherwise: int | None
    ) -> int:
        draw = self.draw()
        open_scenes = [
            (scene, label, reusable)
            for scene, label, allowed, reusable in entries
            if allowed and (reusable or (scene, label) not in self.drawn_scenes)
        ]
        if not open_scenes:
            return values.fail("no scene can be selected") if otherwise is None else otherwise
        scene, label, reusable = open_scenes[int(draw * len(open_scenes))]
        if not reusable:
            self.drawn_scenes |= {(scene, label)}
        return self.goto_scene(self.find(scene, label), ())

    def _ask(self, place: Place) -> int:
        """How often this line has already asked during this step."""
        if len(self.asked) >= limits.STEP_INPUTS:
            raise Flaw(f"the step never ends: it has asked for {limits.STEP_INPUTS:,} inputs")
        self.asked += (place,)
        return self.asked.count(place) - 1

    def input_text(self, name: str, place: Place) -> str:
        """A fixed answer, and a new one each time that the game asks again."""
        if earlier := self._ask(place):
            return f"user_input{earlier + 1}"
        return self.program.inputs.get(name, "user_input")

    def input_number(self, low: Value, high: Value, place: Place) -> float:
        """1, moved into the range. A game that keeps asking gets each number in turn."""
        start, stop, _ = values.bounds(low, high)
        refusals = self._ask(place) - _SAME_NUMBER
        return min(stop, max(1.0, start) if refusals < 0 else start + refusals)


def _table_key(table: Table) -> Hashable:
    return tuple(table), tuple(table.values())


def _callers_key(callers: Sequence[Caller]) -> Hashable:
    return tuple((block, _table_key(temps), *rest) for block, temps, *rest in callers)
