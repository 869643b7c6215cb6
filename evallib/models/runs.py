"""Running tasks from Python and notebooks: Inspect's `eval` with a budget and a dry run."""

import logging
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from inspect import signature
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

import inspect_ai
from inspect_ai import Task
from inspect_ai._util.error import PrerequisiteError
from inspect_ai.dataset import Sample
from inspect_ai.log import EvalLog, read_eval_log_sample_summaries
from inspect_ai.model import GenerateConfig, Model, get_model
from inspect_ai.solver import TaskState
from rich.text import Text
from tqdm.auto import tqdm

from evallib.display import progress
from evallib.errors import InputError, check_known
from evallib.files import PathLike
from evallib.memory import seldom_collecting
from evallib.models.failures import RunStopped
from evallib.models.money import Budget
from evallib.models.report import Run, report
from evallib.models.session import Session
from evallib.models.tasks import build_task

Models = str | Model | Sequence[str | Model]
Id = TypeVar("Id", str, int)
Item = TypeVar("Item")
Result = TypeVar("Result")

# The journal already keeps each call as it ends, so Inspect's live copy would only cost time.
# The display "none" would leave an empty widget in a notebook.
_EVAL_DEFAULTS: dict[str, Any] = {"display": "log", "log_realtime": False, "ctl_server": False}
_INSPECT_ARGUMENTS = {*signature(inspect_ai.eval).parameters, *GenerateConfig.model_fields}
_ARGUMENTS = _INSPECT_ARGUMENTS - {"log_dir"} | {"out", "budget", "dry_run"}
_GO_ON = "Finished calls are saved: the same command continues from here."


def run(
    task: Task | str | Sequence[Task],
    model: Models,
    *,
    out: PathLike = "results",
    budget: float | None = None,
    dry_run: bool = False,
    **eval_args: Any,
) -> Run:
    """Run each task on each model, with logs in `<out>/logs`, repeating no call made there before.

    `budget` limits the dollars spent on new calls, over all models and roles. `dry_run` plays the
    task against a stand-in to estimate calls, tokens and cost, and needs no key. Other arguments,
    such as `epochs` and `model_roles`, go to `inspect_ai.eval`. Raises `RunStopped` with the cause
    if the run cannot finish or every sample fails.
    """
    _check_arguments(budget, eval_args)
    log_dir = str(Path(out).expanduser().absolute() / "logs")
    session = Session(log_dir, None if budget is None else Budget(budget), dry_run)
    base_url = eval_args.pop("model_base_url", None)
    arguments = {"base_url": base_url} | (eval_args.pop("model_args", None) or {})
    names = [model] if isinstance(model, str | Model) else model or []
    models = [_open(name, session, arguments) for name in names]
    if not models:
        raise InputError("No model was given.")
    roles = eval_args.pop("model_roles", None) or {}
    cast = {role: _open(name, session, {}) for role, name in roles.items()}

    if not dry_run:
        try:
            Path(log_dir).mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"Logs cannot be written in {out}: {error.strerror}.") from None

    with (
        TemporaryDirectory() as scratch,
        progress("Dry run" if dry_run else "Running", 0, "sample") as bar,
        session.opened(),
        seldom_collecting(),
        _quiet(),
    ):
        session.on_progress = lambda session: _show(session, bar)
        logs = inspect_ai.eval(
            list(task) if isinstance(task, tuple) else task,  # type: ignore[arg-type]
            models,
            model_roles={**cast} or None,
            log_dir=scratch if dry_run else log_dir,
            **(_EVAL_DEFAULTS | eval_args),
        )
        _check(session, logs)
        failures = [failure for log in logs for failure in _failures(log)]
    samples = sum(log.results.total_samples if log.results else 0 for log in logs)
    if failures and len(failures) >= samples:
        raise RunStopped(f"Every sample failed. {failures[0]}")
    return report(session, list(logs), samples, failures)


def run_each(
    work: Callable[[Item], Awaitable[Result]],
    items: Mapping[Id, Item],
    model: str | Model,
    *,
    name: str,
    **run_args: Any,
) -> tuple[dict[Id, Result], Run]:
    """`work(item)` for each item, side by side, as the samples of an unscored task.

    `work` finds the model with `get_model()`. An item that fails is left out of the results.
    """
    results: dict[Id, Result] = {}
    ids = {str(id): id for id in items}

    async def each(state: TaskState) -> None:
        id = ids[str(state.sample_id)]
        results[id] = await work(items[id])

    # The version is part of every journal key.
    task = build_task(
        name, [Sample(input=id, id=id) for id in ids], each, benchmark=None, version=0
    )
    done = run(task, model, **run_args)
    return {id: results[id] for id in items if id in results}, done


def _check_arguments(budget: object, eval_args: dict[str, Any]) -> None:
    if budget is not None and not (isinstance(budget, int | float) and budget >= 0):
        raise InputError(f"The budget must be a number of dollars, zero or more, not {budget!r}.")
    if isinstance(epochs := eval_args.get("epochs"), int) and epochs < 1:
        raise InputError(f"epochs must be 1 or more, not {epochs}.")
    check_known("argument", eval_args, _ARGUMENTS)


def _open(name: str | Model, session: Session, arguments: dict[str, Any]) -> Model:
    """The model, with its key, price and journal checked before any call."""
    if session.dry_run:
        arguments = arguments | {"api_key": "not-used-in-a-dry-run"}
    try:
        # A remembered model would keep a key that the user has since corrected.
        model = get_model(name, memoize=False, **arguments)
    except PrerequisiteError as error:
        raise InputError(
            Text.from_markup(str(error.message)).plain.strip().removeprefix("ERROR: ")
        ) from None
    except (ValueError, TypeError) as error:
        raise InputError(str(error)) from None
    session.account(model)
    return model


@contextmanager
def _quiet() -> Iterator[None]:
    """Leave failures to the report."""

    def is_news(record: logging.LogRecord) -> bool:
        from_display = record.name == "root" and "inspect_ai" in record.pathname
        return not (from_display or str(record.msg).startswith("Sample error"))

    loggers = [logging.getLogger(), logging.getLogger("inspect_ai._eval.task.run")]
    for logger in loggers:
        logger.addFilter(is_news)
    try:
        yield
    finally:
        for logger in loggers:
            logger.removeFilter(is_news)


def _show(session: Session, bar: "tqdm[Any]") -> None:
    calls = sum(account.calls for account in session.accounts.values())
    cost = sum(account.cost for account in session.accounts.values())
    bar.total = session.samples or None
    if bar.total and hasattr(bar, "container"):  # tqdm's widget keeps the total that it began with.
        gauge = bar.container.children[1]
        gauge.max, gauge.layout.width = bar.total, None
    bar.set_postfix_str(f"{calls:,} calls" + (f", ${cost:,.2f}" if cost else ""), refresh=False)
    bar.update(session.finished - bar.n)


def _check(session: Session, logs: Sequence[EvalLog]) -> None:
    if session.stopped:
        raise RunStopped(f"{session.stopped}\n{_GO_ON}")
    if not logs or any(log.status == "cancelled" for log in logs):
        raise KeyboardInterrupt(_GO_ON)
    for log in logs:
        if log.error:
            raise RunStopped(f"{log.eval.task} failed on {log.eval.model}: {log.error.message}")


def _failures(log: EvalLog) -> list[str]:
    if log.results and log.results.completed_samples == log.results.total_samples:
        return []
    return [
        f"{log.eval.model}, sample {sample.id}, epoch {sample.epoch}: {sample.error}"
        for sample in read_eval_log_sample_summaries(log.location)
        if sample.error
    ]
