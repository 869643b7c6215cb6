"""Running tasks from Python and notebooks: Inspect's `eval` with a budget and a dry run."""

import logging
import re
import time
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from inspect import signature
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

import inspect_ai
from inspect_ai import Task
from inspect_ai.dataset import Sample
from inspect_ai.log import EvalLog, read_eval_log_sample_summaries
from inspect_ai.model import GenerateConfig, Model, get_model
from inspect_ai.solver import TaskState
from pydantic import ValidationError
from rich.text import Text

from evallib.display import progress
from evallib.errors import GO_ON, InputError, Interrupted, check_known
from evallib.files import PathLike
from evallib.memory import seldom_collecting
from evallib.models.budget import Budget
from evallib.models.failures import BudgetSpent, RunStopped
from evallib.models.internals import SAMPLE_LOGGER, PrerequisiteError
from evallib.models.ledger import in_dollars, total_line
from evallib.models.report import Run, report
from evallib.models.routing import route_calls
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


def run(
    task: Task | str | Sequence[Task],
    model: Models | None = None,
    *,
    out: PathLike = "results",
    budget: float | None = None,
    dry_run: bool = False,
    **eval_args: Any,
) -> Run:
    """Run each task on each model, with logs in `<out>/logs`, repeating no call made there before.

    A task with a model of its own runs on that one. Nothing is billed past `budget`, in dollars,
    over all models and roles. `dry_run` plays the task against a stand-in to estimate calls, tokens
    and cost, and needs no key. Other arguments, such as `epochs` and `model_roles`, go to
    `inspect_ai.eval`. Raises `RunStopped`, or `BudgetSpent`, with the cause and the partial `run`
    if the run cannot finish or every sample fails. Ctrl-C raises a `KeyboardInterrupt` that says
    what is saved.
    """
    _check_arguments(budget, eval_args)
    log_dir = str(Path(out).expanduser().absolute() / "logs")
    # A dry run spends nothing of what its process has left.
    limit = Budget(budget) if dry_run and budget is not None else Budget.of(budget)
    session = Session(log_dir, limit, dry_run)
    tasks = [task] if isinstance(task, Task | str) else list(task)
    models, roles = _cast(tasks, model, session, eval_args)

    if not dry_run:
        try:
            Path(log_dir).mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"Logs cannot be written in {out}: {error.strerror}.") from None

    with (
        TemporaryDirectory() as scratch,
        progress("Dry run" if dry_run else "Running", None, "call") as bar,
        session.opened(),
        seldom_collecting(),
        _quiet(),
    ):
        if not bar.disable:
            session.headway.on_change = lambda: _show(session, bar)
        route_calls()
        logs = inspect_ai.eval(
            tasks,  # type: ignore[arg-type]
            models,
            model_roles=roles or None,
            log_dir=scratch if dry_run else log_dir,
            **(_EVAL_DEFAULTS | eval_args),
        )
    return _outcome(session, list(logs), out)


def model_options(
    settings: Mapping[str, Any] | None = None,
    model_args: Mapping[str, Any] | None = None,
    system: str | None = None,
) -> dict[str, Any]:
    """Checked arguments for `evallib.run`, which hold for its `model` and not for other roles.

    Args:
        settings: Inspect's generation settings, such as `{"reasoning_effort": "high"}`.
        model_args: Arguments for the provider, such as `{"base_url": "http://localhost:8000/v1"}`.
        system: A system prompt, which goes before the task's own.
    """
    for name, value in {"settings": settings or {}, "model_args": model_args or {}}.items():
        if not (isinstance(value, Mapping) and all(isinstance(key, str) for key in value)):
            raise InputError(f"{name} must be a dictionary of names and values.")
    given = dict(settings or {})
    check_known("setting", given, GenerateConfig.model_fields)
    if system and given.setdefault("system_message", system) != system:
        raise InputError(
            "Give the system prompt once: as system, or as system_message in settings."
        )
    try:
        config = GenerateConfig.model_validate(given)
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"The setting {first['loc'][0]} is not valid: {first['msg']}.") from None
    options = {name: value for name, value in config if value is not None}
    return options | ({"model_args": dict(model_args)} if model_args else {})


def open_model(
    name: str | Model,
    settings: Mapping[str, Any] | None = None,
    arguments: Mapping[str, Any] | None = None,
    dry_run: bool = False,
) -> Model:
    """The model, with generation `settings` and its provider's `arguments`, such as `base_url`.

    A missing key or package, or an unknown provider or setting, is an `InputError`. For a dry run
    no key is needed. A `Model` comes back as it is.
    """
    config = GenerateConfig(**model_options(settings))
    given: dict[str, Any] = dict(arguments or {})
    if dry_run:
        given["api_key"] = "not-used-in-a-dry-run"
    try:
        # A remembered model would keep a key that the user has since corrected.
        return get_model(name, config=config, memoize=False, **given)
    except PrerequisiteError as error:
        text = Text.from_markup(str(getattr(error, "message", error))).plain
        cause = ": ".join(part.strip(" .:") for part in text.replace("ERROR:", "").split("\n\n"))
    except (ValueError, TypeError, ImportError) as error:
        cause = str(error)
    cause = " ".join(cause.split()).strip(" .:")
    if key := re.search(r"No (\w+_(?:KEY|TOKEN))\b", cause):
        cause += f". Run `export {key[1]}=...` in the shell that starts evallib or JupyterLab"
    raise InputError(f"{name} cannot be opened, so no call was made. {cause}.")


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


def _cast(
    tasks: Sequence[Task | str], model: Models | None, session: Session, eval_args: dict[str, Any]
) -> tuple[list[Model], dict[str, Any]]:
    """The run's models and roles. Keys, prices and journals are checked here, before any call."""

    def opened(names: Models | None, arguments: Mapping[str, Any] | None = None) -> list[Model]:
        listed = [names] if isinstance(names, str | Model) else names or []
        models = [open_model(name, None, arguments, session.dry_run) for name in listed]
        for each in models:
            session.price(each, each.config)
        return models

    base_url = {"base_url": eval_args.pop("model_base_url", None)}
    models = opened(model, base_url | (eval_args.pop("model_args", None) or {}))
    own = [opened(task.model) if isinstance(task, Task) else [] for task in tasks]
    if not models and not (own and all(own)):
        raise InputError("No model was given.")
    for task in tasks:
        for names in (getattr(task, "model_roles", None) or {}).values():
            opened(names)
    roles = {
        role: opened(names)[0] if isinstance(names, str | Model) else opened(names)
        for role, names in (eval_args.pop("model_roles", None) or {}).items()
    }
    return models or own[0], roles


@contextmanager
def _quiet() -> Iterator[None]:
    """Leave failures to the report."""

    def is_news(record: logging.LogRecord) -> bool:
        from_display = record.name == "root" and "inspect_ai" in record.pathname
        return not (from_display or str(record.msg).startswith("Sample error"))

    loggers = [logging.getLogger(), logging.getLogger(SAMPLE_LOGGER)]
    for logger in loggers:
        logger.addFilter(is_news)
    try:
        yield
    finally:
        for logger in loggers:
            logger.removeFilter(is_news)


def _show(session: Session, bar: Any) -> None:
    if time.time() < bar.last_print_t + bar.mininterval:
        return
    calls = sum(account.calls for account in session.accounts.values())
    left = session.headway.calls_left()
    bar.total = None if left is None else calls + left
    # Replayed calls take no time, and so say nothing of the time that is left.
    bar.initial = sum(account.replayed for account in session.accounts.values())
    bar.set_postfix_str(in_dollars(session.total) if session.total > 0 else "", refresh=False)
    bar.update(calls - bar.n)


def _what_is_saved(session: Session, out: PathLike) -> str:
    """The line that follows the cause of a stop."""
    is_spent = isinstance(session.stopped, BudgetSpent)
    calls = sum(account.calls for account in session.accounts.values())
    if session.dry_run or not (calls or session.total):
        return "No call was answered, and nothing was spent." + " Raise the budget." * is_spent
    kept = sum(account.calls for account in session.accounts.values() if account.journal.is_kept)
    saved = f"Finished calls saved in {out}: {kept:,}. {total_line(session.total)}. {GO_ON}"
    return saved + " Saved calls are free, so it may spend the budget again." * is_spent


def _outcome(session: Session, logs: list[EvalLog], out: PathLike) -> Run:
    """The `Run`, or else the error that carries it."""
    cancelled = not session.stopped and (not logs or any(log.status == "cancelled" for log in logs))
    if session.interrupted or cancelled:
        raise Interrupted(f"Stopped. {_what_is_saved(session, out)}")
    finished, failures = 0, []
    for log in logs:
        if log.results and log.results.completed_samples == log.results.total_samples:
            finished += log.results.total_samples
            continue
        for sample in read_eval_log_sample_summaries(log.location):
            finished += not sample.error
            if sample.error and not (session.stopped and str(session.stopped) in sample.error):
                where = f"{log.eval.model}, sample {sample.id}, epoch {sample.epoch}"
                failures.append(f"{where}: {sample.error}")
    samples = sum(
        len(log.eval.dataset.sample_ids or ()) * (log.eval.config.epochs or 1) for log in logs
    )
    done = report(session, logs, samples, failures, samples - finished - len(failures))
    errors = [
        f"{log.eval.task} failed on {log.eval.model}: {e.message}"
        for log in logs
        if (e := log.error)
    ]
    if session.stopped:
        stop = type(session.stopped)(f"{session.stopped}\n{_what_is_saved(session, out)}")
    elif errors:
        stop = RunStopped(errors[0])
    elif failures and not finished:
        stop = RunStopped(f"Every sample failed. {failures[0]}")
    else:
        return done
    stop.run = done
    raise stop
