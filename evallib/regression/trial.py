"""Put one plan to two models, look by look, until the answer is clear or the money is gone."""

import warnings
from collections.abc import Iterator, Mapping
from copy import copy
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd
from inspect_ai import Task
from inspect_ai.model import Model

from evallib import models
from evallib.analysis import LogWarning, RunLog, read_runs
from evallib.debates.measurements import AS_JUDGE
from evallib.errors import InputError
from evallib.files import PathLike
from evallib.memory import seldom_collecting
from evallib.models.ledger import in_dollars
from evallib.regression.benchmarks import load_benchmarks, measurements
from evallib.regression.check import require_margin, weigh
from evallib.regression.contender import Contender, is_paid, named_apart
from evallib.regression.plan import Plan, thinned, with_samples, without
from evallib.regression.result import Check
from evallib.regression.rules import LAST_CHANCE, LOOKS, NO_WORSE, WORSE

ESTIMATED = 10  # samples of each task that the estimate tries
SPARE = 0.8  # of the money left, what a batch is sized to use


class Trial:
    """A comparison of two models on a plan, whose answers are kept in `out` and never paid twice.

    Making one checks every setting and that both keys are there. It calls no model.

    Args:
        old: The model to compare with.
        new: The model in question.
        plan: What to ask them.
        out: The folder for the logs and the page.
        budget: The most dollars to spend on both models, over all the looks.
        margin: The largest loss, in points, that still counts as no worse.
    """

    def __init__(
        self,
        old: Contender,
        new: Contender,
        plan: Plan,
        out: PathLike = "results/compare",
        budget: float | None = None,
        margin: float = 10,
    ) -> None:
        require_margin(margin)
        self.sides = named_apart(old, new)
        self.plan, self.out, self.budget, self.margin = plan, Path(out).expanduser(), budget, margin
        self.spent, self.calls, self.looked = 0.0, 0, 0
        self.out_of_money = False
        self._models = {side: contender.open() for side, contender in self.sides.items()}
        self._benchmarks = load_benchmarks(plan.benchmarks)
        self._logs: list[str] = []

    @cached_property
    @seldom_collecting()
    def estimate(self) -> pd.DataFrame:
        """The most that each part would take of both models, from a dry run of a sample of it.

        Stored answers are left out. So is hidden reasoning, which no dry run can foresee.
        """
        rows = []
        for part, tasks in self.plan.tasks.items():
            tried = [thinned(task, ESTIMATED / len(task.dataset)) for task in tasks]
            dry = self._run({part: tried}, dry_run=True)
            size, sample = (sum(len(task.dataset) for task in each) for each in (tasks, tried))
            calls = (dry.usage["calls"] - dry.usage["replayed"]).sum()
            rows.append((part, size, round(calls * size / sample), dry.cost * size / sample))
        return pd.DataFrame(rows, columns=["part", "size", "calls", "dollars"])

    def looks(self) -> Iterator[Check]:
        """Ask a share of the plan, give the verdict so far, and go on until that is final."""
        if self.budget is None and any(map(is_paid, self._models.values())):
            raise InputError(
                f"This may cost {self._whole_cost}. Give the most that you would spend as a budget."
            )
        self.looked, self.out_of_money, self._logs = 0, False, []
        part, (task, *_) = next(iter(self.plan.tasks.items()))
        self._ask({part: [with_samples(task, task.dataset[:1])]})  # A bad key costs no more.
        for number, alpha in enumerate(LOOKS):
            for batch in self._batches(self.plan.look(number)):
                self._ask(batch)
            self.looked = number + 1
            result = self._weigh(max(alpha, LAST_CHANCE) if self.out_of_money else alpha)
            yield result
            if self.out_of_money or is_clear(result):
                return

    @property
    def _whole_cost(self) -> str:
        return in_dollars(self.estimate["dollars"].sum(skipna=False))

    def _batches(self, look: dict[str, list[Task]]) -> Iterator[dict[str, list[Task]]]:
        """The look at once or, if the money may not last, first an even share that it covers."""
        cost = (
            self.spent / self.looked if self.looked else self.estimate["dollars"].sum() / len(LOOKS)
        )
        share = SPARE * (self.budget - self.spent) / cost if self.budget and cost > 0 else 1
        if share < 1:
            first = {part: [thinned(task, share) for task in tasks] for part, tasks in look.items()}
            yield first
            look = {
                part: [without(task, done) for task, done in zip(tasks, first[part], strict=True)]
                for part, tasks in look.items()
            }
        yield look

    def _ask(self, batch: dict[str, list[Task]]) -> None:
        if self.out_of_money or not any(len(t.dataset) for tasks in batch.values() for t in tasks):
            return
        try:
            run = self._run(batch)
        except models.BudgetSpent as stopped:
            run, self.out_of_money = stopped.run, True
        self.spent += run.cost
        self.calls += int((run.usage["calls"] - run.usage["replayed"]).sum())
        self._logs += [log.location for log in run.logs]

    def _run(self, batch: dict[str, list[Task]], dry_run: bool = False) -> "models.Run":
        """Both models at once. The new one also judges the old one's debates."""
        seated = []
        for part, tasks in batch.items():
            for task in (task for task in tasks if len(task.dataset)):
                seated += [self._seated(task, side) for side in self.sides]
                if part == "debates":
                    seated.append(self._seated(task, "new", debater=self._models["old"]))
        left = None if self.budget is None else max(0, self.budget - self.spent)
        settings: dict[str, Any] = {"out": self.out, "budget": left, "max_tasks": len(seated)}
        return models.run(seated, dry_run=dry_run, **settings)

    def _seated(self, task: Task, side: str, debater: Model | None = None) -> Task:
        seated, about = copy(task), dict((task.metadata or {})["evallib"])
        seated.model, about["name"] = self._models[side], self.sides[side].label
        if debater:
            seated.model_roles = {"debater": debater}
            about["variant"] += f", {AS_JUDGE}"
            about["name"] += f" ({AS_JUDGE})"
        seated.metadata = {**(task.metadata or {}), "evallib": about}
        return seated

    @seldom_collecting()
    def _weigh(self, alpha: float) -> Check:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", LogWarning)
            runs = self._runs()
            olds, news = (
                [run for run in runs if run.label.startswith(side)] for side in self.sides
            )
            # The old model has judged its own debates already.
            olds += [
                replace(
                    run, label=f"{run.label} ({AS_JUDGE})", variant=f"{run.variant}, {AS_JUDGE}"
                )
                for run in olds
                if run.benchmark == "debate"
            ]
            if self.out_of_money:
                olds, news = _on_shared_samples(olds, news)
            if not (olds and news):
                raise InputError(
                    f"The budget of ${self.budget:g} was too small to put anything to both models. "
                    f"The whole plan may cost {self._whole_cost}."
                )
            measured = measurements(olds + news, benchmarks=self._benchmarks)
            result = weigh(olds, news, measured, self.margin, alpha)
        answered = {run.benchmark for run in olds} & {run.benchmark for run in news}
        gaps = [f"there are no results of {name}" for name in sorted(self.plan.asked - answered)]
        # Samples that the budget cut short are no problem with the logs.
        said = [
            str(w.message) for w in caught if w.category is LogWarning and not self.out_of_money
        ]
        return replace(result, gaps=result.gaps + gaps, problems=list(dict.fromkeys(said)))

    def _runs(self) -> list[RunLog]:
        """This trial's runs, labelled by side."""
        try:
            runs = read_runs(self._logs)
        except InputError:
            if self.out_of_money:
                return []
            raise
        labelled = []
        for run in runs:
            name = run.spec["metadata"]["evallib"]["name"]
            if name != run.label:
                raise InputError(
                    f"{name} was served as two different models during the comparison. Run it "
                    "again, to have the latest one answer throughout."
                )
            side = "old" if name == self.sides["old"].label else "new"
            labelled.append(replace(run, label=f"{side}: {name}"))
        return labelled


def is_clear(result: Check) -> bool:
    """Whether to stop early: on "worse", or on a "no worse" with no loss of the margin in sight."""
    table = result.table
    loss = table["estimate"] * table["better"].map({"lower": 1, "higher": -1, "": 0})
    calm = result.verdict == NO_WORSE and not (loss >= result.margin).any()
    return result.verdict == WORSE or calm


def _on_shared_samples(olds: list[RunLog], news: list[RunLog]) -> list[list[RunLog]]:
    """Where the money ran out, a sample that only one side got to says nothing of either."""

    def keys(runs: list[RunLog]) -> set[object]:
        return {key(run, record) for run in runs for record in run.records}

    def key(run: RunLog, record: Mapping[str, Any]) -> object:
        return run.benchmark, run.variant, record["sample"], record["epoch"]

    shared = keys(olds) & keys(news)
    cut = [
        [
            replace(
                run, records=[r for r in run.records if key(run, r) in shared], errors={}, missing=0
            )
            for run in runs
        ]
        for runs in (olds, news)
    ]
    return [[run for run in runs if run.records] for runs in cut]
