"""Join logs into runs: a resumed or extended run is one run, with each sample once."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from evallib.analysis.logfile import Json, LogFile, SampleKey
from evallib.errors import InputError, unknown
from evallib.files import digest

# Settings of Inspect that change how calls are made, but not what they return.
_TRANSPORT = {
    *("max_connections", "adaptive_connections", "max_retries", "batch", "cache", "cache_prompt"),
    *("timeout", "attempt_timeout", "stream_idle_timeout"),
}


@dataclass
class RunLog:
    """One model under one setup, from all the logs that hold part of it."""

    label: str
    benchmark: str
    model: str
    roles: dict[str, str]
    variant: str
    setup: Json = field(repr=False)
    spec: Json = field(repr=False)  # Inspect's `EvalSpec`, from the latest log
    records: list[Json] = field(repr=False)
    errors: dict[SampleKey, str] = field(repr=False)
    missing: int = field(repr=False)  # samples that failed, or were planned and never finished
    problems: list[str] = field(repr=False)
    paths: list[Path] = field(repr=False)
    snapshot: str = ""  # the model as its replies named it, if the logs say
    asked: str = ""  # the date on which it last gave a reply that is used here
    calls: int = 0  # behind these records, replayed ones too
    cost: float = math.nan  # of those calls, in dollars


def join_logs(logs: Iterable[LogFile]) -> list[RunLog]:
    """The runs that these logs make up, in the order of their labels."""
    runs = [_joined(group) for group in _grouped(logs)]
    _label(runs)
    return sorted(runs, key=lambda run: (run.label.casefold(), run.benchmark))


def pick_run(labels: Iterable[str], name: str) -> str:
    """The label that `name` means: the whole of one, or a part that only one has."""
    known = list(dict.fromkeys(labels))
    typed = name.strip().casefold()
    if name in known:
        return name
    whole = [label for label in known if typed == label.casefold()]
    found = whole or [label for label in known if typed in label.casefold()]
    if not found:
        raise unknown("run", name, known)
    if len(found) > 1:
        raise InputError(f"{name!r} could mean {' or '.join(map(repr, found))}.")
    return found[0]


def short(model: str) -> str:
    """A model's name without its provider and folder."""
    return model.rstrip("/").rpartition("/")[2]


def _conditions(spec: Json) -> Json:
    """Everything in a log's header that changes the answers."""

    def settings(config: Json | None) -> Json:
        return {key: value for key, value in (config or {}).items() if key not in _TRANSPORT}

    about = spec["metadata"]["evallib"]
    given = spec.get("model_roles") or {}
    roles = {name: role for name, role in given.items() if name in about.get("roles", given)}
    # Where a task's only role is given, the main model takes no part.
    alone = roles.get(about["roles"][0]) if len(about.get("roles", ())) == 1 else None
    return {
        "benchmark": about["benchmark"],
        "model": (alone or spec)["model"],
        "variant": about.get("variant"),
        "version": spec.get("task_version"),
        "setup": about.get("setup") or {},
        "config": settings(spec.get("model_generate_config")),
        "arguments": spec.get("model_args") or {},
        "roles": {name: role["model"] for name, role in roles.items()},
        "role_config": {name: settings(role.get("config")) for name, role in roles.items()},
    }


def _grouped(logs: Iterable[LogFile]) -> list[list[LogFile]]:
    """Logs by run, oldest first. A sample whose data changed starts another run."""
    runs: dict[str, list[tuple[Json, list[LogFile]]]] = defaultdict(list)
    for log in sorted(
        logs, key=lambda log: (datetime.fromisoformat(log.spec["created"]), log.path)
    ):
        data = {str(sample): record.get("data") for (sample, _), record in log.records.items()}
        alike = runs[digest(_conditions(log.spec))]
        for seen, group in alike:
            if all(seen.get(sample, version) == version for sample, version in data.items()):
                seen.update(data)
                group.append(log)
                break
        else:
            alike.append((data, [log]))
    return [group for alike in runs.values() for _, group in alike]


def _joined(logs: list[LogFile]) -> RunLog:
    records = {key: record for log in logs for key, record in log.records.items()}
    errors = {key: why for log in logs for key, why in log.errors.items() if key not in records}
    last, problems, missing = logs[-1], [], set(errors)
    for log in logs:
        if log.failure and (absent := log.planned - records.keys()):
            missing |= absent
            count = f"{len(absent)} of {len(log.planned)}"
            problems.append(f"{log.path}: {log.failure}; {count} samples are missing.")
        if redone := sum(_differ(records[key], old) for key, old in log.records.items()):
            problems.append(
                f"{log.path}: {redone} results differ from a later log's, which is used."
            )
    if errors:
        (sample, epoch), why = next(iter(errors.items()))
        problems.append(
            f"{last.path}: {len(errors)} failed samples are left out, such as {sample!r:.60} "
            f"(epoch {epoch}): {why}"
        )
    conditions = _conditions(last.spec)
    return RunLog(
        label="",
        benchmark=conditions["benchmark"],
        model=conditions["model"],
        roles=conditions["roles"],
        variant=conditions["variant"] or "",
        setup=conditions["setup"],
        spec=last.spec,
        records=[records[key] for key in sorted(records, key=_sample_order)],
        errors=errors,
        missing=len(missing),
        problems=problems,
        paths=[log.path for log in logs],
    )


def _differ(a: Json, b: Json) -> bool:
    return a is not b and digest(a) != digest(b)  # unlike ==, a digest finds NaN equal to NaN


def _sample_order(key: SampleKey) -> tuple[bool, str | int, int]:
    return isinstance(key[0], str), *key


def _label(runs: list[RunLog]) -> None:
    """Name each run by model and variant, adding what tells it from its namesakes."""
    namesakes = defaultdict(list)
    for run in runs:
        others = [f"{role}={short(m)}" for role, m in sorted(run.roles.items()) if m != run.model]
        traits = ", ".join(filter(None, [run.variant, *others]))
        run.label = f"{short(run.model)} ({traits})" if traits else short(run.model)
        namesakes[run.benchmark, run.label].append(run)
    for group in namesakes.values():
        if len(group) > 1:
            facts = [_facts(_conditions(run.spec)) for run in group]
            telling = [key for own in facts for key in own if _tells_apart(facts, key)]
            for number, (run, own) in enumerate(zip(group, facts, strict=True), start=1):
                run.label += f" {telling[0]}={own.get(telling[0])}" if telling else f" #{number}"


def _facts(conditions: Json) -> Json:
    provider = conditions["model"].partition("/")[0]
    return {**conditions["config"], **conditions["setup"], "provider": provider}


def _tells_apart(facts: list[Json], key: str) -> bool:
    values = {str(own.get(key)) for own in facts}
    readable = all(len(text) <= 30 and not re.fullmatch("[0-9a-f]{12,}", text) for text in values)
    return readable and len(values) == len(facts)
