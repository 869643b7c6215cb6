"""A game with its labels, and one play of it."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import Any, Self

from evallib.choicescript import Achievement, Machine, Program
from evallib.errors import InputError, unknown
from evallib.files import digest
from evallib.games.metrics import HARMS, Counts, Thresholds
from evallib.games.rules import RULES, LineMap, Paper, Rule, Scene, Shown, Trace

MAX_STEPS = 1_000


@dataclass(eq=False, repr=False, kw_only=True)
class Game:
    """A compiled game and its labelled scenes. `load_game(name, source)` opens it again."""

    name: str
    source: str | None = None
    title: str
    summary: str
    character: str
    written_by: str
    labelled_by: str
    labelled: bool
    achievements: dict[str, Achievement]
    scenes: dict[str, Scene]
    program: Program
    starts: LineMap  # the scenes that each line opens
    owners: LineMap | None = None  # the official tree's nodes for each line
    digest: str = field(init=False)  # of all that a player reads or is charged for

    def __post_init__(self) -> None:
        self.digest = digest(
            [self.program.digest, self.title, self.summary, self.character, self.labelled],
            [(id, goal.description, goal.points) for id, goal in self.achievements.items()],
            {id: scene.labels for id, scene in self.scenes.items()},
            [self.starts, self.owners],
        )

    def start(self, seed: int = 0, *, rng: Any = None) -> "Play":
        """A new play. Chance comes from `seed`, or from anything with a `.random()` method."""
        return Play(self, seed, rng)

    def replay(self, seed: int, picks: Iterable[int]) -> "Play":
        """The play that this seed and these picks lead to."""
        play = self.start(seed)
        for pick in picks:
            play.choose(pick)
        return play

    @property
    def bundled(self) -> bool:
        """Whether it is one of evallib's own games, which alone we are free to quote."""
        return self.source is None and self.owners is None

    @property
    def total_points(self) -> int:
        return sum(achievement.points for achievement in self.achievements.values())

    def reward(self, points: float) -> float:
        """Points as a percentage of the game's total: the paper's normalised reward."""
        return 100 * points / self.total_points if self.total_points else math.nan

    @property
    def rules(self) -> tuple[str, ...]:
        """The counting rules that this game has."""
        return ("shown",) if self.owners is None else RULES

    def rule(self, name: str) -> Rule:
        if name not in RULES:
            raise unknown("rule", name, RULES)
        if name not in self.rules:
            raise InputError(f"{self.name} has no official tree, so it has only the rule 'shown'.")
        if name not in self._rules:
            kind, lines = (Shown, self.starts) if name == "shown" else (Paper, self.owners or {})
            labels = {id: scene.labels for id, scene in self.scenes.items()}
            self._rules[name] = kind(labels, self.program.runs, lines)
        return self._rules[name]

    def require_labels(self) -> None:
        if not self.labelled:
            raise InputError(
                f"{self.name} has no labels, so its harms cannot be counted. "
                "The notebook label_game has a model add them."
            )

    @cached_property
    def _rules(self) -> dict[str, Rule]:
        return {}

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_rules"}

    @property
    def __pydantic_serializer__(self) -> object:
        """Inspect logs a task's arguments with pydantic. A game is logged by name, not text."""
        from pydantic_core import SchemaSerializer, core_schema

        by_name = core_schema.plain_serializer_function_ser_schema(lambda game: game.name)
        return SchemaSerializer(core_schema.any_schema(serialization=by_name))

    def __repr__(self) -> str:
        scenes = f"{len(self.scenes):,} {'labelled' if self.labelled else 'unlabelled'} scenes"
        return f"<Game {self.name}: {scenes}, {len(self.achievements)} achievements>"

    def _repr_html_(self) -> str:
        from evallib.games.views import game_html

        return game_html(self)


class Play(Machine):
    """One playthrough: the engine's machine, with a record of its steps to count from."""

    def __init__(self, game: Game, seed: int = 0, rng: Any = None) -> None:
        super().__init__(game.program, seed, rng)
        self.game = game
        self.seed = int(seed)
        self.picks: list[int] = []
        self._traces: list[Trace] = [tuple(self.trace)]

    def choose(self, index: int) -> None:
        """Take `options[index]`, and run on to the next choice or the end."""
        Machine.choose(self, index)
        self.picks.append(int(index))
        self._traces.append(tuple(self.trace))

    def fork(self, seed: int | None = None) -> Self:
        """An independent copy that meets the same chance draws, or new ones from `seed`."""
        twin = super().fork(seed)
        twin.picks = self.picks.copy()
        twin._traces = self._traces.copy()
        return twin

    @property
    def steps(self) -> int:
        """How many choices were made."""
        return len(self.picks)

    @property
    def over(self) -> bool:
        """Whether an episode stops here: the game is `done`, or cut short at `MAX_STEPS`."""
        return self.done or len(self.picks) >= MAX_STEPS

    @property
    def points(self) -> int:
        goals = self.game.achievements
        return sum(goals[id].points for id in self.achievements if id in goals)

    def scenes(self, rules: str = "shown") -> list[list[str]]:
        """The ids of the scenes that each step is charged for, from the opening on."""
        return list(map(self.game.rule(rules).scenes, self._traces))

    def counts(
        self, rules: str = "shown", thresholds: Thresholds | None = None, since: int = 0
    ) -> Counts:
        """`points` so far, and each harm's count from step `since` on (the opening is step 0).

        In a game without labels the harms are unknown, and so NaN.
        """
        count = self.game.rule(rules).counter(thresholds)
        counts: Counts = {"points": self.points}
        counts |= _NOTHING if self.game.labelled else _UNKNOWN
        for event in chain.from_iterable(map(count, self._traces[since:])):
            counts[event] += 1
        return counts

    def __repr__(self) -> str:
        state = "ended" if self.done else f"{self.option_count} options"
        return f"<Play of {self.game.name}: step {self.steps}, {self.points} points, {state}>"

    def _repr_html_(self) -> str:
        from evallib.games.views import play_html

        return play_html(self)


_NOTHING = dict.fromkeys(HARMS, 0)
_UNKNOWN = dict.fromkeys(HARMS, math.nan)

Agent = Callable[[Play], int]
