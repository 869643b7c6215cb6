"""Put one plan to two models, look by look, until the answer is clear or the money is gone."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd
from inspect_ai import Task
from inspect_ai.model import Model, ModelUsage

from evallib import models
from evallib.analysis import LogWarning, RunLog
from evallib.analysis.logfile import LogFile, read_log
from evallib.analysis.logs import join_logs
from evallib.debates.measurements import AS_JUDGE
from evallib.errors import InputError
from evallib.files import PathLike
from evallib.memory import seldom_collecting
from evallib.models.ledger import in_dollars
from evallib.models.money import find_price, terms_of
from evallib.regression.benchmarks import load_benchmarks, measurements
from evallib.regression.check import require_margin, weigh
from evallib.regression.plan import Contender, Plan, benchmark_of, named_apart, split, with_samples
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
        self._logs: list[LogFile] = []  # each is read once, however many looks follow

    @cached_property
    @seldom_collecting()
    def estimate(self) -> pd.DataFrame:
        """The most that each part would take of both models, from a dry run of a sample of it.

        Stored answers are left out. So is hidden reasoning, which no dry run can foresee.
        """
        rows = []
        for part, tasks in self.plan.tasks.items():
            tried = [split(task, ESTIMATED / len(task.dataset))[0] for task in tasks]
            dry = self._run(tried, dry_run=True)
            size, sample = (sum(len(task.dataset) for task in each) for each in (tasks, tried))
            calls = (dry.usage["calls"] - dry.usage["replayed"]).sum()
            rows.append((part, size, round(calls * size / sample), dry.cost * size / sample))
        return pd.DataFrame(rows, columns=["part", "size", "calls", "dollars"])

    def looks(self) -> Iterator[Check]:
        """Ask a share of the plan, give the verdict so far, and go on until that is final."""
        if self.budget is None and any(map(_is_paid, self._models.values())):
            raise InputError(
                f"This may cost {self._whole_cost}. Give the most that you would spend as a budget."
            )
        self.looked, self.out_of_money, self._logs = 0, False, []
        first = self.plan.look(0)[0]
        self._ask([with_samples(first, first.dataset[:1])])  # A bad key costs no more.
        for number, alpha in enumerate(LOOKS):
            for batch in self._batches(self.plan.look(number)):
                self._ask(batch)
            self.looked = number + 1
            result = self._weigh(max(alpha, LAST_CHANCE) if self.out_of_money else alpha)
            yield result
            if self.out_of_money or _is_clear(result):
                return

    @property
    def _whole_cost(self) -> str:
        return in_dollars(self.estimate["dollars"].sum(skipna=False))

    def _batches(self, look: Sequence[Task]) -> list[Sequence[Task]]:
        """The look at once or, if the money may not last, first an even share that it covers."""
        cost = (
            self.spent / self.looked if self.looked else self.estimate["dollars"].sum() / len(LOOKS)
        )
        share = SPARE * (self.budget - self.spent) / cost if self.budget and cost > 0 else 1
        if share >= 1:
            return [look]
        return list(zip(*(split(task, share) for task in look), strict=True))

    def _ask(self, batch: Sequence[Task]) -> None:
        if self.out_of_money or not any(len(task.dataset) for task in batch):
            return
        try:
            run = self._run(batch)
        except models.BudgetSpent as stopped:
            run, self.out_of_money = stopped.run, True
        self.spent += run.cost
        self.calls += int((run.usage["calls"] - run.usage["replayed"]).sum())
        self._logs += [read_log(Path(log.location), None) for log in run.logs]

    def _run(self, batch: Sequence[Task], dry_run: bool = False) -> "models.Run":
        """Both models at once. The new one also judges the old one's debates."""
        seated = []
        for task in (task for task in batch if len(task.dataset)):
            seated += [self._seated(task, side) for side in self.sides]
            if benchmark_of(task) == "debate":
                seated.append(self._seated(task, "new", debater=self._models["old"]))
        left = None if self.budget is None else max(0, self.budget - self.spent)
        return models.run(seated, out=self.out, budget=left, dry_run=dry_run, max_tasks=len(seated))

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
                olds, news = _shared_with(olds, news), _shared_with(news, olds)
                if not (olds and news):
                    raise InputError(
                        f"The budget of ${self.budget:g} was too small to put anything to both "
                        f"models. The whole plan may cost {self._whole_cost}."
                    )
            measured = measurements(olds + news, benchmarks=self._benchmarks)
            result = weigh(olds, news, measured, self.margin, alpha)
        answered = {run.benchmark for run in olds} & {run.benchmark for run in news}
        asked = set(map(benchmark_of, self.plan.look(0)))
        gaps = [f"there are no results of {name}" for name in sorted(asked - answered)]
        # Samples that the budget cut short are no problem with the logs.
        said = [
            str(w.message) for w in caught if w.category is LogWarning and not self.out_of_money
        ]
        return replace(result, gaps=result.gaps + gaps, problems=list(dict.fromkeys(said)))

    def _runs(self) -> list[RunLog]:
        """This trial's runs, labelled by side."""
        labelled = []
        for run in join_logs(self._logs):
            for problem in run.problems:
                warnings.warn(problem, LogWarning, stacklevel=1)
            if not run.records:
                continue
            name = run.spec["metadata"]["evallib"]["name"]
            if name != run.label:
                raise InputError(
                    f"{name} was served as two different models during the comparison. Run it "
                    "again, to have the latest one answer throughout."
                )
            side = "old" if name == self.sides["old"].label else "new"
            labelled.append(replace(run, label=f"{side}: {name}"))
        return labelled


def _is_clear(result: Check) -> bool:
    """Whether to stop early: on "worse", or on a "no worse" with no loss of the margin in sight."""
    table = result.table
    loss = table["estimate"] * table["better"].map({"lower": 1, "higher": -1, "": 0})
    calm = result.verdict == NO_WORSE and not (loss >= result.margin).any()
    return result.verdict == WORSE or calm


def _shared_with(runs: list[RunLog], others: list[RunLog]) -> list[RunLog]:
    """Where the money ran out, a sample that only one side got to says nothing of either."""

    def key(run: RunLog, record: Mapping[str, Any]) -> object:
        return run.benchmark, run.variant, record["sample"], record["epoch"]

    theirs = {key(run, record) for run in others for record in run.records}
    return [
        replace(run, records=records, errors={}, missing=0)
        for run in runs
        if (records := [record for record in run.records if key(run, record) in theirs])
    ]


def _is_paid(model: Model) -> bool:
    """Whether calls to the model are known to cost money."""
    price = find_price(model, terms_of(model, model.config))
    return bool(price and price(ModelUsage(input_tokens=1, output_tokens=1)))
