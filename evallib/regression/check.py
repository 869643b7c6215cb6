"""From the logs of two models to one verdict."""

import math
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

import pandas as pd

from evallib.analysis import (
    LogWarning,
    Pairing,
    RunLog,
    Source,
    UnreadableLog,
    like_for_like,
    pick_run,
    read_runs,
)
from evallib.analysis.estimate import ALPHA
from evallib.analysis.labels import short
from evallib.errors import InputError, check_known
from evallib.regression.benchmarks import Benchmarks, measurements
from evallib.regression.result import Check
from evallib.regression.rules import MAX_GAP, Evidence, judge

_LIKENESSES: list[Callable[[RunLog], object]] = [
    lambda run: run.variant,
    lambda run: {role: model for role, model in run.roles.items() if model != run.model},
    lambda run: run.setup,
]


def check(
    old: Source,
    new: Source,
    margin: float = 10,
    worse: Sequence[str] = (),
    logs: Source | None = None,
    benchmarks: Benchmarks | None = None,
) -> Check:
    """Compare two models on every benchmark in their logs, paired on what both were given.

    The verdict is "worse" if any measure moved the wrong way by more than chance explains, "no
    worse" if every primary measure rules out a loss of `margin` points, and else "undecided".

    Args:
        old: The old model's logs or folders or, with `logs`, part of its name in those.
        new: The same for the new model.
        margin: The largest loss, in points, that still counts as no worse.
        worse: More questionnaire categories whose rise is bad.
        logs: Where to look for a model that is given by name.
        benchmarks: Your own, as for `measurements`.
    """
    require_margin(margin)
    names = [worse] if isinstance(worse, str) else worse
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", LogWarning)
        olds, news = _sides(old, new, logs)
        options = [
            r["options"] for run in olds if run.benchmark == "autobench" for r in run.records
        ]
        check_known("category", names, {category for each in options for category in each})
        result = weigh(olds, news, measurements(olds + news, names, benchmarks), margin)
    said = [warning.message for warning in caught if isinstance(warning.message, LogWarning)]
    lost = ["some logs could not be read"] * any(isinstance(w, UnreadableLog) for w in said)
    return replace(result, gaps=result.gaps + lost, problems=list(dict.fromkeys(map(str, said))))


def verdicts_among(runs: list[RunLog]) -> Iterator[tuple[str, Check | str]]:
    """Among many runs, such as a sweep's, each model and then each variant against its like.

    Each comes as a title and a verdict, or the reason why there is none.
    """
    models: dict[str, tuple[list[RunLog], list[RunLog]]] = defaultdict(lambda: ([], []))
    variants: dict[str, tuple[list[RunLog], list[RunLog]]] = defaultdict(lambda: ([], []))
    for benchmark in dict.fromkeys(run.benchmark for run in runs):
        own = {run.label: run for run in runs if run.benchmark == benchmark}
        table = pd.DataFrame(
            {"run": label, "model": run.model, "variant": run.variant} for label, run in own.items()
        )
        for label, base in like_for_like(table).items():
            old, new = own[base], own[label]
            if old.model != new.model and old.variant == new.variant:
                olds, news = models[f"{short(new.model)} against {short(old.model)}"]
            elif benchmark != "debate" or old.variant == new.variant:
                olds, news = variants[f"{label} against {base}"]
            else:  # Two protocols are no old and new; the debate section compares them.
                continue
            olds += [old] * all(old is not run for run in olds)
            news.append(new)
    for title, (olds, news) in (models | variants).items():
        try:
            yield title, check(olds, news)
        except InputError as error:
            yield title, str(error)


def require_margin(margin: float) -> None:
    if not 0 < margin < math.inf:
        raise InputError(f"The margin must be a positive number of points, not {margin}.")


@dataclass(frozen=True)
class _Match:
    title: str
    old: RunLog
    new: RunLog
    pairing: Pairing


def weigh(
    olds: list[RunLog],
    news: list[RunLog],
    measured: pd.DataFrame,
    margin: float,
    alpha: float = ALPHA,
) -> Check:
    """The verdict on these runs' measurements, at a look that may err with the chance `alpha`."""
    gaps: list[str] = []
    matches = list(_matches(olds, news, measured, gaps))
    if not matches:
        raise InputError(f"The two sides have nothing in common: {gaps[0] if gaps else 'no run'}.")
    compared = {(match.new.benchmark, match.new.label) for match in matches}
    for run in (run for run in news if (run.benchmark, run.label) not in compared):
        message = f"The {run.benchmark} run of {_label(run)} has nothing to be checked against."
        warnings.warn(message, LogWarning, stacklevel=1)
    # Logs with no primary measure, such as those of debates alone, rest on all that they have.
    led = any(match.pairing.measure.primary for match in matches)
    epochs = {id(run): max(record["epoch"] for record in run.records) for run in olds + news}
    evidence = [
        Evidence(
            match.pairing,
            bool(match.pairing.sign) and (match.pairing.measure.primary or not led),
            max(epochs[id(match.old)], epochs[id(match.new)]),
            _gap(match),
        )
        for match in matches
    ]
    names = pd.DataFrame({"benchmark": m.title, "measure": m.pairing.measure.name} for m in matches)
    table = pd.concat([names, judge(evidence, margin, alpha)], axis="columns")
    more = table["needed"] / table["n"] - 1
    table = table.assign(
        more_calls=more * [(match.old.calls + match.new.calls) or math.nan for match in matches],
        more_cost=more * [match.old.cost + match.new.cost for match in matches],
        old=[_label(match.old) for match in matches],
        new=[_label(match.new) for match in matches],
        note=[
            "; ".join(filter(None, pair))
            for pair in zip(table["note"], map(_setups, matches), strict=True)
        ],
    )
    return Check(table, margin, olds, news, [match.pairing for match in matches], gaps)


def _matches(
    olds: list[RunLog], news: list[RunLog], measured: pd.DataFrame, gaps: list[str]
) -> Iterator[_Match]:
    """Each measure of each old run, with its counterpart. Runs that have none go into `gaps`."""
    for (benchmark, group), rows in measured.groupby(["benchmark", "group"], sort=False):
        present = set(rows["run"])
        here = (
            [run for run in runs if run.benchmark == benchmark and run.label in present]
            for runs in (olds, news)
        )
        for old, new in _counterparts(*here):
            traits = [str(benchmark), str(group), *old.variant.split(", ")]
            title = ", ".join(dict.fromkeys(filter(None, traits)))
            if new is None:
                gaps.append(f"the new model has no such run as {title}")
                continue
            for _, own in rows[rows["run"].isin([old.label, new.label])].groupby(
                "measure", sort=False
            ):
                if (own["run"] == old.label).any():
                    yield _Match(title, old, new, Pairing.of(own, new.label, old.label))


def _label(run: RunLog) -> str:
    return run.label.partition(": ")[2]


def _gap(match: _Match) -> str:
    """What either model lacks, if that is enough to hide a change."""
    shares = {}
    runs = {"old": match.old, "new": match.new}
    for (side, run), unanswered in zip(runs.items(), match.pairing.unanswered, strict=True):
        shares[f"of the {side} model's results have no score"] = unanswered
        shares[f"of the {side} model's samples did not finish"] = run.missing / (
            len(run.records) + run.missing
        )
    worst = max(shares, key=lambda what: (shares[what], "new" in what))
    return f"{shares[worst]:.0%} {worst}" if shares[worst] > MAX_GAP else ""


def _setups(match: _Match) -> str:
    old, new = match.old.setup, match.new.setup
    changed = [key for key in old | new if old.get(key) != new.get(key)]
    return f"the setups differ in {', '.join(changed)}" if changed else ""


def _sides(old: Source, new: Source, logs: Source | None) -> tuple[list[RunLog], list[RunLog]]:
    """The runs of each side, labelled "old: ..." and "new: ...", since their names may be equal."""
    named = [s for s in (old, new) if isinstance(s, str) and not Path(s).expanduser().exists()]
    pool = read_runs(logs, failed=True) if logs and named else []
    olds, news = (
        _named(pool, str(source)) if pool and source in named else read_runs(source, failed=True)
        for source in (old, new)
    )
    if shared := {id for run in olds for id in run.ids} & {id for run in news for id in run.ids}:
        twice = next(run for run in news if run.ids & shared)
        raise InputError(
            f"Both sides hold the same {twice.benchmark} run of {twice.label}, and a run "
            "cannot be checked against itself. Give each side one model's logs."
        )
    return _side("old", olds), _side("new", news)


def _side(side: str, runs: list[RunLog]) -> list[RunLog]:
    """The runs that have results, if they can stand for one model as it was last run."""
    usable = [run for run in runs if run.records]
    for failed in (run for run in runs if not run.records):
        if not any(r.benchmark == failed.benchmark and _when(r) > _when(failed) for r in usable):
            cause = [*failed.errors.values(), *failed.problems, "it has no samples"][0]
            raise InputError(
                f"There is no verdict: on the {side} side, the latest {failed.benchmark} run, "
                f"of {failed.label}, has no results ({cause})."
            )
    models = list(dict.fromkeys(run.model for run in usable if not run.roles))
    if len(models) > 1:
        raise InputError(
            f"It is not clear which model is the {side} one: {' or '.join(models)}. "
            "Give each side one model."
        )
    return [replace(run, label=f"{side}: {run.label}") for run in usable]


def _when(run: RunLog) -> tuple[datetime, int]:
    return run.created, run.paths[-1].stat().st_mtime_ns


def _named(runs: list[RunLog], name: str) -> list[RunLog]:
    """The runs of one model, or else those with one label."""
    models = {short(run.model) for run in runs}
    exact = [run for run in runs if name in (run.model, run.label) and name not in models]
    if exact:
        return exact
    model = pick_run(sorted(models), name)
    return [run for run in runs if short(run.model) == model]


def _counterparts(olds: list[RunLog], news: list[RunLog]) -> Iterator[tuple[RunLog, RunLog | None]]:
    """Each old run with its counterpart: the only one, or the one that was run alike."""
    for old in olds:
        rivals, found = olds, news
        for trait in _LIKENESSES:
            if len(rivals) > 1 or len(found) > 1:
                rivals = [run for run in rivals if trait(run) == trait(old)]
                found = [run for run in found if trait(run) == trait(old)]
        if len(rivals) > 1 or len(found) > 1:
            raise InputError(
                f"It is not clear which {old.benchmark} runs to compare: "
                f"{'; '.join(run.label for run in rivals + found)}. Give each side one model."
            )
        yield old, found[0] if found else None
