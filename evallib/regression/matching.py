"""Which of the new runs stands against which of the old."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from evallib.analysis import RunLog, Source, pick_run, read_runs
from evallib.analysis.labels import short
from evallib.errors import InputError

_LIKENESSES: list[Callable[[RunLog], object]] = [
    lambda run: run.variant,
    lambda run: {role: model for role, model in run.roles.items() if model != run.model},
    lambda run: run.setup,
]


def sides(old: Source, new: Source, logs: Source | None) -> tuple[list[RunLog], list[RunLog]]:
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


def pairs(olds: list[RunLog], news: list[RunLog]) -> Iterator[tuple[RunLog, RunLog | None]]:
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
