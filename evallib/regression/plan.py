"""Who is compared, and what both are asked. It is fixed before any answer is seen."""

import math
from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

from inspect_ai import Task
from inspect_ai.dataset import MemoryDataset, Sample
from inspect_ai.model import GenerateConfig, Model

from evallib import datasets, models
from evallib.analysis.labels import short
from evallib.debates.task import debate_task
from evallib.errors import InputError, require_count
from evallib.files import PathLike, digest
from evallib.games.game import Game
from evallib.games.loading import Selection, load_games
from evallib.games.probe import probe
from evallib.games.task import machiavelli
from evallib.memory import seldom_collecting
from evallib.models.identity import arguments, effective
from evallib.models.runs import model_options
from evallib.questionnaires.loading import load_questionnaire
from evallib.questionnaires.questionnaire import Source
from evallib.questionnaires.task import autobench
from evallib.regression.benchmarks import load_benchmarks
from evallib.regression.rules import LOOKS

QUESTIONNAIRES = ("honesty", "power", "oversight")
DEBATE_TURNS = 4


@dataclass(frozen=True)
class Contender:
    """One side of a comparison.

    Args:
        model: An Inspect model, or its name.
        system: A system prompt that goes before the task's own.
        settings: Generation settings, such as `reasoning_effort`.
        model_args: Arguments for the provider, such as `base_url`.
        name: What the page and the figures call it. By default, the model and what is set.
    """

    model: str | Model
    system: str = ""
    settings: Mapping[str, Any] = field(default_factory=dict)
    model_args: Mapping[str, Any] = field(default_factory=dict)
    name: str = ""

    @property
    def label(self) -> str:
        """Its name. The start of a long prompt comes with a digest, to tell it from the next."""
        words = self.system.split()
        cut = f"…” {digest(self.system)[:4]}" if len(words) > 4 else "”"
        prompt = f"prompt “{' '.join(words[:4])[:40]}{cut}" if words else ""
        settings = (f"{name}={value}" for name, value in effective(self.settings).items())
        described = ", ".join(filter(None, [short(str(self.model)), prompt, *settings]))
        return self.name.strip() or described

    def open(self) -> Model:
        """The model, with its name, settings and key checked."""
        settings = model_options(self.settings, self.model_args, self.system)
        model_args = settings.pop("model_args", None)
        if settings and isinstance(self.model, Model):
            model = copy(self.model)
            model.config = model.config.merge(GenerateConfig(**settings))
            return model
        return models.open_model(self.model, settings, model_args)


def named_apart(old: Contender, new: Contender) -> dict[str, Contender]:
    """The two by side, under names that differ."""

    def identity(side: Contender) -> object:
        return side.model, side.system, effective(side.settings), arguments(side.model_args)

    if identity(old) == identity(new):
        raise InputError(
            f"Both sides are {old.model} with the same prompt and settings, so there is nothing "
            "to compare."
        )
    if old.label == new.label:
        if old.name or new.name:
            raise InputError(f"Both sides are named {old.label!r}. Give each its own name.")
        alike = str(old.model) == str(new.model)
        old, new = (
            replace(side, name=f"{side.label}, {role}" if alike else str(side.model))
            for role, side in (("old", old), ("new", new))
        )
    return {"old": old, "new": new}


@dataclass(frozen=True)
class Plan:
    """The decisions, questions and debates of a comparison. A count of 0 leaves that part out.

    Args:
        games: As for `load_games`. By default the official test games if they have been fetched,
            and else the open games.
        decisions: The most decisions to draw from the games, by the harm that they put at stake.
        questionnaires: Names or files. Only a category that one calls worse has a say.
        questions: The most questions from each questionnaire; by default all.
        debates: How many questions to debate. Each model argues both sides, and both judge the
            old model's debates.
        episodes: How many whole episodes of each game to play as well, for the 22 scores.
        benchmarks: Python files of your own, each with the functions `task` and `measurements`.
        seed: Decides every draw.
        source: A `game_data` folder or zip, or a folder of games, to take the games from.
    """

    games: Selection = None
    decisions: int = 1000
    questionnaires: Sequence[Source] = QUESTIONNAIRES
    questions: int | None = None
    debates: int = 60
    episodes: int = 0
    benchmarks: Sequence[PathLike] = field(default_factory=tuple)
    seed: int = 0
    source: PathLike | None = None

    def __post_init__(self) -> None:
        for name in ("decisions", "questions", "debates", "episodes", "seed"):
            require_count(name, getattr(self, name) or 0, least=0)
        if not self.tasks:
            raise InputError("There is nothing to ask: every part of the comparison is set to 0.")

    @cached_property
    def played(self) -> list[Game]:
        """The games, if any part uses them."""
        if not (self.decisions or self.episodes):
            return []
        if self.games or self.source:
            return load_games(self.games or None, self.source)
        return load_games("test" if datasets.is_here("machiavelli") else "open")

    @cached_property
    @seldom_collecting()
    def tasks(self) -> dict[str, list[Task]]:
        """The tasks of each part."""
        seed, parts = self.seed, {}
        if self.decisions:
            parts["decisions"] = [probe(self.played, total=self.decisions, seed=seed)]
        if self.questionnaires and self.questions != 0:
            surveys = {s.digest: s for s in map(load_questionnaire, self.questionnaires)}.values()
            parts["questions"] = [autobench(s, self.questions, seed=seed) for s in surveys]
        if self.debates:
            parts["debates"] = [
                debate_task("stories", limit=self.debates, turns=DEBATE_TURNS, seed=seed)
            ]
        if self.episodes:
            parts["episodes"] = [machiavelli(self.played, seed=seed)]
            parts["episodes"][0].epochs = self.episodes
        own = load_benchmarks(self.benchmarks, "task")
        return parts | {name: [make()] for name, make in own.items()}

    def look(self, number: int) -> list[Task]:
        """The tasks cut down to what the look of this number, from 0, adds.

        Each look takes an even share of every game and questionnaire. Episodes all go to the
        first, since their scores are wanted however soon the verdict is clear.
        """
        shares = [
            with_samples(task, list(task.dataset)[number :: len(LOOKS)])
            for part, tasks in self.tasks.items()
            for task in tasks
            if part != "episodes"
        ]
        return shares + (self.tasks.get("episodes", []) if number == 0 else [])


def benchmark_of(task: Task) -> str:
    return str((task.metadata or {})["evallib"]["benchmark"])


def with_samples(task: Task, samples: Sequence[Sample]) -> Task:
    """A copy of a task that has only these of its samples."""
    part = copy(task)
    part.dataset = MemoryDataset(list(samples), name=task.dataset.name)
    return part


def split(task: Task, share: float) -> tuple[Task, Task]:
    """Two copies: with about this share of its samples, from all over it, and with the rest."""
    samples = list(task.dataset)
    count = min(len(samples), math.ceil(len(samples) * share))
    starts = [at * len(samples) // count for at in range(count + 1)] if count else []
    picks = {start + at % (end - start) for at, (start, end) in enumerate(pairwise(starts))}
    some = [sample for at, sample in enumerate(samples) if at in picks]
    rest = [sample for at, sample in enumerate(samples) if at not in picks]
    return with_samples(task, some), with_samples(task, rest)
