"""Join logs into runs: a resumed or extended run is one run, with each sample once."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

from evallib.analysis.logfile import Json, LogFile, SampleKey
from evallib.errors import InputError, unknown
from evallib.files import digest
from evallib.models import identity
from evallib.models.served import Served

Facts = dict[tuple[str, str], object]  # by kind, and the model or sample that it is about

PERSON = "person/"  # how the model of a person begins
# Keys of a record that say how it came about, and are no part of its result.
_ASIDES = {"served", "plan"}


@dataclass(repr=False)
class RunLog:
    """One model under one setup, from all the logs that hold part of it."""

    benchmark: str
    model: str
    roles: dict[str, str]
    variant: str
    name: str  # the user's own for it, if any
    traits: Json  # all that could tell it from a namesake, the most telling first
    place: Path  # the folder within which logs can be part of it
    setup: Json
    spec: Json  # Inspect's `EvalSpec`, from the latest log
    records: list[Json]
    errors: dict[SampleKey, str]
    missing: int  # samples that failed, or were planned and never finished
    problems: list[str]
    paths: list[Path]
    snapshot: str  # the model as its replies named it, if the logs say
    asked: str  # the date on which it last gave a reply that is used here
    calls: int  # behind these records, replayed ones too
    cost: float  # of those calls, in dollars
    began: datetime  # when the command of its first log did
    created: datetime  # of its latest log
    ids: set[str]  # the eval ids of its logs
    repeated: list[Path]  # logs whose every result stands unchanged in a later one
    key: str  # no other run has it; extending the run keeps it
    label: str = ""

    def __repr__(self) -> str:
        return f"<{self.benchmark} run {self.label}: {len(self.records):,} records>"


@dataclass
class _Group:
    """The logs of one run, oldest first."""

    conditions: Json
    place: Path
    facts: Facts
    logs: list[LogFile]


def unlabelled_runs(logs: Iterable[LogFile]) -> list[RunLog]:
    """The runs that these logs make up, oldest first."""
    oldest_first = sorted(logs, key=lambda log: (log.time, log.path))
    # The logs of one command count as begun together, or the clock's tick would decide their order.
    began = {log.spec["run_id"]: log.time[0] for log in reversed(oldest_first)}
    return [_joined(group, began[group.logs[0].spec["run_id"]]) for group in _grouped(oldest_first)]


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


def _seats(log: LogFile) -> tuple[Json, dict[str, Json]]:
    """The main model and the roles that take part, each as Inspect logs a role."""
    spec, named = log.spec, log.about.get("roles")
    roles = {k: v for k, v in (spec.get("model_roles") or {}).items() if not named or k in named}
    if named and len(named) == 1 and roles:  # The task's only role is given: no other takes part.
        return roles[named[0]], roles
    own = {"args": spec.get("model_args"), "base_url": spec.get("model_base_url")}
    return {"model": spec["model"], "config": log.settings, **own}, roles


def _conditions(log: LogFile) -> Json:
    """Everything in a log's header that changes the answers."""

    def player(seat: Json) -> Json:
        settings = identity.effective(seat.get("config"))
        return {
            "model": seat["model"],
            "settings": settings,
            "args": identity.arguments(seat.get("args")),
        }

    main, roles = _seats(log)
    variant, agent = log.about.get("variant") or "", (log.about.get("setup") or {}).get("agent")
    unasked = main["model"] == "none/none" or (log.records and not any(log.served.values()))
    if unasked and agent and log.about["setup"].get("code"):  # A function played by itself.
        main, variant = {"model": f"none/{agent}"}, "" if variant == agent else variant
    return {
        "benchmark": log.about["benchmark"],
        "variant": variant,
        "version": log.spec.get("task_version"),
        "setup": log.about.get("setup") or {},
        "main": player(main),
        "roles": {name: player(role) for name, role in roles.items()},
    }


def _who(served: Served) -> Facts:
    """The snapshots, endpoints and weights behind a record, as far as they are known."""
    facts: Facts = {}
    for model, own in served.items():
        known = {"snapshot": " + ".join(own["snapshots"])} | own
        facts |= {(k, model): known[k] for k in ("snapshot", "endpoint", "weights") if known.get(k)}
    return facts


def _header_facts(log: LogFile) -> Facts:
    """The run that a log reviews, if any, and its endpoints, which older records do not name."""
    main, roles = _seats(log)
    recorded = any("served" in record for record in log.records.values())
    facts: Facts = {("of", ""): log.about["of"]} if "of" in log.about else {}
    for name, seat in [("", main), *roles.items()]:
        url = identity.address(seat.get("base_url"))
        if url or (log.records and not recorded):
            facts["base_url", name] = url
        if url and not recorded:
            facts.setdefault(("endpoint", seat["model"]), url)
    return facts


def _agree(a: Facts, b: Facts) -> bool:
    return all(a.get(about, fact) == fact for about, fact in b.items())


def _parts(log: LogFile) -> Iterator[tuple[Facts, LogFile]]:
    """The log with what is known of it: in parts, if a model changed while it ran."""
    parts: list[tuple[Facts, dict[SampleKey, Json]]] = []
    for key, record in log.records.items():
        who = _who(log.served[key])
        part = next((part for part in parts if _agree(part[0], who)), None)
        if part is None:
            parts.append(part := ({}, {}))
        part[0].update(who | {("data", str(key[0])): record.get("data")})
        part[1][key] = record
    failure = log.failure or ("a model changed during the run" if len(parts) > 1 else "")
    for facts, records in parts or [({}, {})]:
        yield _header_facts(log) | facts, replace(log, records=records, failure=failure)


def _grouped(logs: Iterable[LogFile]) -> list[_Group]:
    """Logs by run. Another snapshot or endpoint, or a sample's changed data, starts another."""
    alike: dict[tuple[Path, str], list[_Group]] = defaultdict(list)
    for whole in logs:
        conditions, place = _conditions(whole), identity.place_of(whole.path.absolute().parent)
        groups = alike[place.resolve(), digest(conditions)]
        for facts, log in _parts(whole):
            group = next((g for g in reversed(groups) if _agree(g.facts, facts)), None)
            if group is None:
                groups.append(group := _Group(conditions, place.resolve(), {}, []))
            group.facts |= facts
            group.logs.append(log)
    distinct: dict[str, _Group] = {}  # A copy of a folder holds the same runs.
    for group in (group for groups in alike.values() for group in groups):
        held = {(log.spec["eval_id"], str(list(log.records))) for log in group.logs}
        distinct.setdefault(digest(group.conditions, sorted(held)), group)
    return sorted(distinct.values(), key=lambda group: group.logs[0].time)


def _joined(group: _Group, began: datetime) -> RunLog:
    logs, conditions = group.logs, group.conditions
    latest = {key: number for number, log in enumerate(logs) for key in log.records}
    records = {key: logs[number].records[key] for key, number in latest.items()}
    errors = {key: why for log in logs for key, why in log.errors.items() if key not in records}
    last, problems, repeated, missing = logs[-1], [], [], set(errors)
    for number, log in enumerate(logs):
        if log.failure and (absent := log.planned - records.keys()):
            missing |= absent
            count = f"{len(absent)} of {len(log.planned)}"
            problems.append(f"{log.path}: {log.failure}; {count} samples are missing.")
        again = {key for key in log.planned | log.records.keys() if latest.get(key, 0) > number}
        if redone := sum(_differ(records[k], log.records[k]) for k in again & log.records.keys()):
            cause = f"{redone} results differ from a later log's, which is used"
            problems.append(f"{log.path}: {cause}.")
        elif again >= log.planned | log.records.keys():
            repeated.append(log.path)
    if errors:
        (sample, epoch), why = next(iter(errors.items()))
        problems.append(
            f"{last.path}: {len(errors)} failed samples are left out, such as {sample!r:.60} "
            f"(epoch {epoch}): {why}"
        )
    model = conditions["main"]["model"]
    order = list(records)
    if not model.startswith(PERSON):  # A person's work stays in the order in which it was done.
        order.sort(key=lambda key: (isinstance(key[0], str), key))
    served = [logs[number].served[key] for key, number in latest.items()]
    who = sorted(str(fact) for fact in group.facts.items() if fact[0][0] != "data")
    shares = [share for each in served for share in each.values()]
    names = [str(log.about["name"]) for log in logs if log.about.get("name")]
    return RunLog(
        benchmark=conditions["benchmark"],
        model=model,
        roles={name: role["model"] for name, role in conditions["roles"].items()},
        variant=conditions["variant"],
        name=names[-1] if names else "",
        traits=_traits(group),
        place=group.place,
        setup=conditions["setup"],
        spec=last.spec,
        records=[records[key] for key in order],
        errors=errors,
        missing=len(missing),
        problems=problems,
        paths=[log.path for log in logs],
        snapshot=str(group.facts.get(("snapshot", model), "")),
        asked=max((each[model]["asked"] for each in served if model in each), default=""),
        calls=sum(share["calls"] for share in shares),
        cost=math.fsum(math.nan if share["cost"] is None else share["cost"] for share in shares),
        began=began,
        created=last.time[0],
        repeated=repeated,
        key=digest(conditions, str(group.place), who),
        ids={log.spec["eval_id"] for log in logs},
    )


def _differ(a: Json, b: Json) -> bool:
    shared = sorted(a.keys() & b.keys() - _ASIDES)
    # Unlike ==, a digest finds NaN equal to NaN.
    return digest([a[key] for key in shared]) != digest([b[key] for key in shared])


def _traits(group: _Group) -> Json:
    conditions, traits = group.conditions, dict(group.conditions["setup"])
    for role, seat in {"": conditions["main"], **conditions["roles"]}.items():
        provider, _, path = seat["model"].partition("/")
        known = {kind: fact for (kind, of), fact in group.facts.items() if of == seat["model"]}
        own = seat["settings"] | seat["args"] | {"provider": provider, "model": path} | known
        traits |= {f"{role} {name}".strip(): value for name, value in own.items()}
    return traits
