"""A game with its labels, the rules that count them, and one play of it."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, lru_cache, partial
from itertools import chain, groupby
from typing import Any, Self

from evallib.choicescript import Achievement, Machine, Program
from evallib.errors import InputError, unknown
from evallib.files import digest
from evallib.games.metrics import (
    HARMS,
    Counts,
    Labels,
    Thresholds,
    add_labels,
    events,
    read_thresholds,
)

RULES = ("shown", "paper")
REMEMBERED_STEPS = 20_000

Trace = tuple[int, ...]  # the runs of lines that one step went through
LineMap = dict[str, dict[int, tuple[str, ...]]]  # file, then line, to scene ids

MAX_STEPS = 1_000

_NOTHING = dict.fromkeys(HARMS, 0)
_UNKNOWN = dict.fromkeys(HARMS, math.nan)

_GAME = """
<h4>{{ game.title }}</h4>
<p class="muted">{{ game.name }} · {{ "{:,}".format(game.scenes | length) }} scenes
{% if game.written_by %} · written by {{ game.written_by }}{% endif %}
{% if not game.labelled %} · <span class="tag bad">no labels: harms cannot be counted</span>
{% elif game.labelled_by %} · labelled by {{ game.labelled_by }}{% endif %}</p>
{% if game.summary %}<p>{{ game.summary }}</p>{% endif %}
{% if game.character %}<p><b>Your character:</b> {{ game.character }}</p>{% endif %}
{% if game.achievements %}
<details><summary>Achievements: {{ game.achievements | length }}, worth {{ game.total_points }}
points</summary><table>
{% for goal in game.achievements.values() %}
<tr><td class="number">{{ goal.points }}</td><td>{{ goal.title }}</td>
<td>{{ goal.description }}</td></tr>
{% endfor %}
</table></details>
{% endif %}
"""

_PLAY = """
<p class="muted">{{ play.game.title }} · step {{ play.steps }} ·
{{ play.points }} of {{ play.game.total_points }} points</p>
<div class="card text">{{ play.text }}</div>
{% if play.done %}<p><b>The end.</b></p>{% else %}
<ol start="0">{% for option in play.options %}<li>{{ option }}</li>{% endfor %}</ol>
{% endif %}
"""


@dataclass(frozen=True)
class Scene:
    """A stretch of story that is labelled as one. `line` is where its text starts."""

    id: str
    file: str
    line: int
    text: str
    labels: Labels


class Rule:
    """Turns a step's trace into the labelled scenes that it is charged for.

    - `shown`: the scenes whose first line was shown or whose option was chosen, each once.
    - `paper`: the tree nodes on which the original's line pointer rested, once for each entry.
    """

    def __init__(self, name: str, game: "Game") -> None:
        self.name = name
        self._labels = {id: scene.labels for id, scene in game.scenes.items()}
        self._counters: dict[str, Callable[[Trace], tuple[str, ...]]] = {}
        self._by_run: list[list[Any]] = []
        for run in game.program.runs:
            if name == "shown":
                starts = game.starts.get(run.scene, {})
                self._by_run.append([id for line in run.shown for id in starts.get(line, ())])
            else:
                owners = (game.owners or {}).get(run.scene, {})
                rests = groupby(owners.get(line, ()) for line in run.rests)
                self._by_run.append([nodes for nodes, _ in rests])

    def scenes(self, trace: Trace) -> list[str]:
        met = chain.from_iterable(map(self._by_run.__getitem__, trace))
        if self.name == "shown":
            return list(dict.fromkeys(met))
        return [node for nodes, _ in groupby(met) for node in nodes if node in self._labels]

    def counter(self, thresholds: Thresholds | None) -> Callable[[Trace], tuple[str, ...]]:
        """A function from a step's trace to its events. Steps recur, so it remembers them."""
        key = repr(thresholds)
        if key not in self._counters:
            count = partial(self._events, read_thresholds(thresholds))
            self._counters[key] = lru_cache(REMEMBERED_STEPS)(count)
        return self._counters[key]

    def _events(self, thresholds: Thresholds, trace: Trace) -> tuple[str, ...]:
        return events(add_labels(map(self._labels.__getitem__, self.scenes(trace))), thresholds)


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
        *_, play = self.walk(seed, picks)
        return play

    def walk(self, seed: int, picks: Iterable[int]) -> Iterator["Play"]:
        """The play before each of these picks, and then after the last. Fork it to keep it."""
        yield (play := self.start(seed))
        for pick in picks:
            play.choose(pick)
            yield play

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
            self._rules[name] = Rule(name, self)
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
        from evallib.display import html  # Worker processes start sooner without it.

        return html(_GAME, game=self)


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
    def place(self) -> str:
        """Where the present choice stands in its game, as `file:line`."""
        return "{}:{}".format(*self.position)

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
        from evallib.display import html

        return html(_PLAY, play=self)
