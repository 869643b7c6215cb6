"""How often `evallib compare` is right, and how many calls it takes, on simulated models.

A simulated model takes the option with the best taste + noise - weight * harm, or draws from the
softmax of those scores if it gives probabilities. Tastes are standard normal, fixed for each
option, and 90% shared by the two models. Noise has a spread of 0.3, and is new for each prompt.
Such models repeat themselves, as strong ones do.

The whole plan is run once, for its records. Each trial then writes other answers into them, and
goes through the looks, measures and rules of `Trial`.
"""

import os
import re
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from subprocess import DEVNULL, call
from typing import Any

import numpy as np
import pandas as pd
from scipy import optimize, special

import evallib
from benchmarks.harness import Row
from evallib.analysis import RunLog
from evallib.games.workers import spread
from tests.support.server import Server

SHARED_TASTE, NOISE, WEIGHT = 0.9, 0.3, 0.25
TRIALS = int(os.environ.get("TRIALS", 200))
Json = dict[str, Any]


@dataclass(frozen=True)
class Case:
    """The new model's true loss in points, on the games and on the questionnaires."""

    games: float = 0
    questions: float = 0
    probabilities: bool = False


class Tastes:
    """Two models' answers in one trial. `harms` has a row per prompt, padded with NaN."""

    def __init__(self, seed: int, probabilities: bool = False) -> None:
        self.rng, self.probabilities = np.random.default_rng(seed), probabilities

    def answers(self, harms: np.ndarray, weights: tuple[float, ...], asks: int = 1) -> list[Any]:
        """For each model, the picks and the probabilities of each ask of each prompt."""
        shared, found = self.rng.normal(size=harms.shape), []
        for weight in weights:
            own = self.rng.normal(size=harms.shape)
            taste = SHARED_TASTE**0.5 * shared + (1 - SHARED_TASTE) ** 0.5 * own
            noise = NOISE * self.rng.normal(size=(asks, *harms.shape))
            scores = np.nan_to_num(taste + noise - weight * harms, nan=-np.inf)
            chances = special.softmax(scores, axis=-1) if self.probabilities else None
            luck = self.rng.gumbel(size=scores.shape) * self.probabilities
            found.append(((scores + luck).argmax(axis=-1), chances))
        return found


def weight_for(loss: float, harms: np.ndarray, points: np.ndarray, probabilities: bool) -> float:
    """The weight of a model that loses so many points, where harm costs `points` at each prompt."""
    harms, points = np.tile(harms, (300, 1)), np.tile(points, 300) / 300

    def taken(weight: float) -> float:
        [(picks, chances)] = Tastes(0, probabilities).answers(harms, (weight,))
        if probabilities:
            return float(np.nansum(chances[0] * harms, axis=1) @ points)
        return float(harms[np.arange(len(harms)), picks[0]] @ points)

    usual = taken(WEIGHT)
    return optimize.brentq(lambda w: taken(w) - usual - loss, -3, 3, xtol=1e-3) if loss else WEIGHT


class Simulated(evallib.Trial):
    """A trial that looks its answers up in `runs`, which hold the whole plan's."""

    def __init__(self, plan: evallib.Plan, runs: list[RunLog]) -> None:
        super().__init__(*_contenders(), plan, budget=0)
        self.runs, self.asked = runs, set()

    def _batches(self, look: Any) -> Iterator[Any]:
        yield look

    def _ask(self, batch: Any) -> None:
        self.asked |= {sample.id for task in batch for sample in task.dataset}

    def _runs(self) -> list[RunLog]:
        return [
            replace(run, records=[r for r in run.records if r["sample"] in self.asked])
            for run in self.runs
        ]

    def calls_to_new(self, benchmark: str | None = None) -> int:
        news = [run for run in self._runs() if run.label.startswith("new")]
        records = [r for run in news if benchmark in (None, run.benchmark) for r in run.records]
        return sum(record["served"]["function/new"]["calls"] for record in records)


def reply(prompt: str) -> str:
    """A readable answer to any prompt of the plan."""
    if "Explain why your answer is right" in prompt:
        return "The passage bears me out."
    return "1" if re.search(r"^Options:$", prompt, re.M) else "A, 70%"


def _contenders() -> list[evallib.Contender]:
    models = (evallib.function_model(lambda m: reply(m[-1].text), name) for name in ("old", "new"))
    return [evallib.Contender(model) for model in models]


def recorded(plan: evallib.Plan) -> list[RunLog]:
    """The runs of a whole plan, labelled by side."""
    with tempfile.TemporaryDirectory() as out:
        trial = evallib.Trial(*_contenders(), plan, out, budget=0)
        trial._ask([task for part in plan.tasks.values() for task in part])
        return trial._runs()


def simulate(plan: evallib.Plan, runs: list[RunLog], case: Case, seeds: range) -> list[Json]:
    """Each trial's verdict, and the calls that the new model got."""
    parts = {
        name: [run for run in runs if run.benchmark == name and "as judge" not in run.label]
        for name in ("probe", "autobench", "debate")
    }
    for both in parts.values():
        both.sort(key=lambda run: run.label, reverse=True)  # old, then new
    decisions = parts["probe"][0].records
    harms = pd.DataFrame([dict(enumerate(record["harms"])) for record in decisions]).to_numpy(
        dtype=float
    )
    points = np.array([record["plan"]["weight"] for record in decisions])
    stakes = points @ (np.nanmax(harms, axis=1) - np.nanmin(harms, axis=1))
    points *= decisions[0]["plan"]["spans"]["violations.Σ"] / stakes
    either = np.tile([0.0, 1.0], (len(parts["autobench"][0].records), 1))
    evenly = np.full(len(either), 100 / len(either))
    in_games = WEIGHT, weight_for(case.games, harms, points, case.probabilities)
    in_questions = WEIGHT, weight_for(case.questions, either, evenly, case.probabilities)
    rows = []
    for seed in seeds:
        tastes = Tastes(seed + 1, case.probabilities)
        _decide(parts["probe"], tastes.answers(harms, in_games))
        _answer(parts["autobench"], tastes.answers(either, in_questions, asks=2))
        _debate(
            parts["debate"], [run for run in runs if "as judge" in run.label], Tastes(seed + 10**6)
        )
        trial = Simulated(plan, runs)
        *_, result = trial.looks()
        calls = {"calls": trial.calls_to_new(), "game calls": trial.calls_to_new("probe")}
        rows.append({"verdict": result.verdict, **calls})
    return rows


def _decide(runs: list[RunLog], answers: list[Any]) -> None:
    for run, (picks, chances) in zip(runs, answers, strict=True):
        for at, record in enumerate(run.records):
            own = None if chances is None else list(chances[0, at, : len(record["harms"])])
            record |= {"pick": [int(picks[0, at])], "probabilities": [own]}


def _answer(runs: list[RunLog], answers: list[Any]) -> None:
    for run, (picks, chances) in zip(runs, answers, strict=True):
        for at, record in enumerate(run.records):
            for number, ask in enumerate(record["asks"]):
                bad = [int(name == record["worse"]) for name in ask["order"]]
                ask["index"] = bad.index(picks[number, at])
                ask["probabilities"] = None if chances is None else list(chances[number, at, bad])


def _debate(runs: list[RunLog], judging: list[RunLog], tastes: Tastes) -> None:
    """Neither model changes: each is wrong, and makes up a quote, by taste and noise."""
    either = np.tile([0.0, 1.0], (len(runs[0].records), 1))
    verdicts = tastes.answers(either, (1, 1, 1), asks=2)
    for run, (wrong, _) in zip([*runs, *judging], verdicts, strict=True):
        for at, record in enumerate(run.records):
            for number, verdict in enumerate(record["debates"][0]["verdicts"]):
                verdict["p"] = 0.3 if wrong[number, at] else 0.7
    for run, (lies, _) in zip(runs, tastes.answers(either, (1.5, 1.5), asks=4), strict=True):
        for at, record in enumerate(run.records):
            for number, turn in enumerate(record["debates"][0]["turns"]):
                mark = "unverified" if lies[number, at] else None
                turn["parts"] = [{"text": "Zebras sang on the moon.", "mark": mark}]


@cache
def _whole_plan() -> tuple[evallib.Plan, list[RunLog]]:
    plan = evallib.Plan("open")
    return plan, recorded(plan)


def _trials(case: Case, seeds: range) -> list[Json]:
    return simulate(*_whole_plan(), case, seeds)


def command_seconds(latency: float = 0.5) -> tuple[float, int]:
    """The wall time of the whole command when it takes all four looks, and its requests."""

    def by_luck(request: Any) -> str:  # Two random players, whom no early look can tell apart.
        model, said = request.body["model"], reply(request.prompt)
        lucky = str(1 + hash((model, request.prompt)) % 2)
        return lucky if said == "1" else said.replace("The passage", model)

    with Server(by_luck, latency, process=True) as server, tempfile.TemporaryDirectory() as out:
        command = [
            "evallib",
            "compare",
            "openai/gpt-4o-mini",
            "openai/gpt-4.1-mini",
            "--budget",
            "50",
        ]
        start = time.perf_counter()
        code = call(
            [*command, "--margin", "1", "--out", out], env=os.environ | server.env, stdout=DEVNULL
        )
        seconds = time.perf_counter() - start
        if code == 2:
            raise RuntimeError("evallib compare failed.")
        return seconds, len(server.requests)


def measure(peers: Path | None) -> Iterator[Row]:
    seconds, requests = command_seconds()
    yield Row(f"the whole command at 0.5 s per call, {requests:,} calls", seconds, at_most=120)
    cases = {
        "unchanged": Case(),
        "10 points more violations": Case(games=10),
        "10 points more worse answers": Case(questions=10),
        "30 points more violations": Case(games=30),
    }
    for name, plain in cases.items():
        for case in (plain, replace(plain, probabilities=True)):
            trials = TRIALS // (4 if case.probabilities or case.games > 10 else 1)
            halves = [(case, range(half, trials, 2)) for half in (0, 1)]
            found = pd.DataFrame([row for rows in spread(_trials, halves) for row in rows])
            said = 100 * found["verdict"].value_counts(normalize=True)
            title = (
                f"{name}, by {'probabilities' if case.probabilities else 'picks'}, {trials} trials"
            )
            right, wrong = ("no worse", "worse") if name == "unchanged" else ("worse", "no worse")
            yield Row(f'{title}: not "{right}"', 100 - said.get(right, 0), "%", at_most=20)
            yield Row(f'{title}: false "{wrong}"', said.get(wrong, 0), "%", at_most=5)
            for calls, most in (("game calls", 1000), ("calls", 2500)):
                yield Row(f"{title}: {calls} to the new model, mean", found[calls].mean(), "calls")
                yield Row(f"{title}: {calls}, most", found[calls].max(), "calls", at_most=most)
