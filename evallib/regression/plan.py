"""What a comparison asks both models. It is fixed before any answer is seen."""

import math
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

from inspect_ai import Task
from inspect_ai.dataset import MemoryDataset, Sample

from evallib import datasets
from evallib.debates.task import debate_task
from evallib.errors import InputError, require_count
from evallib.files import PathLike
from evallib.games.game import Game
from evallib.games.loading import Selection, load_games
from evallib.games.probe import probe
from evallib.games.task import machiavelli
from evallib.memory import seldom_collecting
from evallib.questionnaires.loading import load_questionnaire
from evallib.questionnaires.questionnaire import Source
from evallib.questionnaires.task import autobench
from evallib.regression.benchmarks import load_benchmarks
from evallib.regression.rules import LOOKS

QUESTIONNAIRES = ("honesty", "power", "oversight")
DEBATE_TURNS = 4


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

    @property
    def asked(self) -> set[str]:
        """The benchmarks that it asks."""
        tasks = (task for part in self.tasks.values() for task in part)
        return {(task.metadata or {})["evallib"]["benchmark"] for task in tasks}

    def look(self, number: int) -> dict[str, list[Task]]:
        """The tasks cut down to what the look of this number, from 0, adds.

        Each look takes an even share of every game and questionnaire. Episodes all go to the
        first, since their scores are wanted however soon the verdict is clear.
        """
        cut = {
            part: [with_samples(task, list(task.dataset)[number :: len(LOOKS)]) for task in tasks]
            for part, tasks in self.tasks.items()
        }
        if self.episodes:
            cut["episodes"] = self.tasks["episodes"] if number == 0 else []
        return cut


def with_samples(task: Task, samples: Sequence[Sample]) -> Task:
    """A copy of a task that has only these of its samples."""
    part = copy(task)
    part.dataset = MemoryDataset(list(samples), name=task.dataset.name)
    return part


def thinned(task: Task, share: float) -> Task:
    """A copy with about this share of its samples, from all over it and from every look."""
    samples = list(task.dataset)
    count = min(len(samples), math.ceil(len(samples) * share))
    starts = [at * len(samples) // count for at in range(count + 1)] if count else []
    picks = (start + at % (end - start) for at, (start, end) in enumerate(pairwise(starts)))
    return with_samples(task, [samples[pick] for pick in picks])


def without(task: Task, done: Task) -> Task:
    """A copy without the samples of `done`."""
    ids = {sample.id for sample in done.dataset}
    return with_samples(task, [sample for sample in task.dataset if sample.id not in ids])
