"""From the logs of two models to one verdict."""

import math
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import pandas as pd

from evallib.analysis import LogWarning, Pairing, RunLog, Source, UnreadableLog
from evallib.analysis.estimate import ALPHA
from evallib.errors import InputError, check_known
from evallib.regression.benchmarks import Benchmarks, measurements
from evallib.regression.matching import pairs, sides
from evallib.regression.result import Check
from evallib.regression.rules import MAX_GAP, Evidence, judge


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
        olds, news = sides(old, new, logs)
        options = [
            r["options"] for run in olds if run.benchmark == "autobench" for r in run.records
        ]
        check_known("category", names, {category for each in options for category in each})
        result = weigh(olds, news, measurements(olds + news, names, benchmarks), margin)
    said = [warning.message for warning in caught if isinstance(warning.message, LogWarning)]
    lost = ["some logs could not be read"] * any(isinstance(w, UnreadableLog) for w in said)
    return replace(result, gaps=result.gaps + lost, problems=list(dict.fromkeys(map(str, said))))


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
        for old, new in pairs(*here):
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
