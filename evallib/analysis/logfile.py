"""Read one Inspect log: its header and each sample's record, without parsing the transcript."""

import json
import re
import sys
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from itertools import product
from pathlib import Path
from typing import Any

from evallib.errors import InputError
from evallib.models import identity
from evallib.models.served import Served, add_call

if sys.version_info < (3, 14):
    import zipfile_zstd  # noqa: F401  (Inspect compresses with zstd; this teaches zipfile)

FORMAT = 1
MAX_SAMPLE_BYTES = 200 << 20

Json = dict[str, Any]
SampleKey = tuple[str | int, int]  # id and epoch

# Quotes inside a JSON string are escaped, so no text of a game or model can match these.
_STORE = b',"store":'
_EVENTS = re.compile(rb',"events":\[')


@dataclass(frozen=True)
class LogFile:
    """What the analysis needs of a log. `spec` is Inspect's `EvalSpec`, as JSON."""

    path: Path
    spec: Json
    about: Json  # the benchmark, variant and setup; empty for a task that is not ours
    wanted: bool  # whether it is of the benchmark asked for; if not, its samples were not read
    failure: str  # why the run did not end well, or ""
    records: dict[SampleKey, Json]
    errors: dict[SampleKey, str]
    served: dict[SampleKey, Served]  # who answered for each record
    settings: Json  # the main model's, with those of the task and the command
    time: tuple[datetime, str]  # when it was created, and when its last sample began

    @property
    def planned(self) -> set[SampleKey]:
        """The samples that the run set out to do."""
        epochs = range(1, (self.spec["config"].get("epochs") or 1) + 1)
        return set(product(self.spec["dataset"].get("sample_ids") or [], epochs))


def read_log(path: Path, benchmark: str | None) -> LogFile:
    """A log, with its records if it is of this benchmark (None: of any of ours)."""
    try:
        if path.suffix.lower() == ".json":
            log = json.loads(path.read_bytes())
            samples = (sample | _with_served(sample) for sample in log.get("samples") or [])
            return _log_file(path, log, samples, benchmark)
        with zipfile.ZipFile(path) as archive:
            finished = "header.json" in archive.namelist()
            log = _json(archive, "header.json" if finished else "_journal/start.json")
            return _log_file(path, log, _samples(archive), benchmark)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except Exception as error:  # zipfile, zstd and json each have errors of their own
        cause = f"{type(error).__name__}: {error}"
        raise InputError(f"{path}: corrupt, or not an Inspect log ({cause:.200}).") from error


def _open(archive: zipfile.ZipFile, name: str) -> Any:
    if archive.getinfo(name).file_size > MAX_SAMPLE_BYTES:
        raise InputError(f"{name} unpacks to over the limit of {MAX_SAMPLE_BYTES:,} bytes.")
    return archive.open(name)


def _json(archive: zipfile.ZipFile, name: str) -> Any:
    with _open(archive, name) as member:
        return json.load(member)


def _samples(archive: zipfile.ZipFile) -> Iterator[Json]:
    """Inspect's summary of each sample, with its store."""
    names = dict.fromkeys(archive.namelist())
    journal = [name for name in names if name.startswith("_journal/summaries/")]
    summaries = {
        f"samples/{summary['id']}_epoch_{summary['epoch']}.json": summary
        for name in (["summaries.json"] if "summaries.json" in names else journal)
        for summary in _json(archive, name)
    }
    yield from (summary | _sample(archive, name) for name, summary in summaries.items())


def _sample(archive: zipfile.ZipFile, name: str) -> Json:
    """A sample, with only its store if that says enough: the events are slow to parse."""
    head, end = bytearray(), None
    with _open(archive, name) as member:
        while chunk := member.read1(1 << 15):  # to the end, where zipfile tests the checksum
            if end is None:
                head += chunk
                end = _EVENTS.search(head, max(0, len(head) - len(chunk) - 30))
    if end and (start := head.rfind(_STORE, 0, end.start())) >= 0:
        with suppress(ValueError):  # a record may have keys of these names
            store = json.loads(head[start + len(_STORE) : end.start()])
            if isinstance(store, dict) and "served" in store.get("evallib", ()):
                return {"store": store}
    return _with_served(_json(archive, name))


def _with_served(sample: Json) -> Json:
    """A whole sample's store, and its `served` as the events tell it if the record does not."""
    from evallib.models.providers import FREE

    served: Served = {}
    for event in sample.get("events") or ():
        if event.get("event") == "model" and event["output"].get("choices"):
            name, output = event["model"], event["output"]
            asked = datetime.fromisoformat(event["timestamp"]).timestamp()
            cost = 0.0 if name.partition("/")[0] in FREE else None
            add_call(served, name, identity.snapshot_in(name, output), asked, cost, {})
    return {"store": sample.get("store") or {}, "served": served}


def _log_file(path: Path, log: Json, unread: Iterator[Json], benchmark: str | None) -> LogFile:
    spec = log["eval"]
    about = (spec.get("metadata") or {}).get("evallib") or {}
    if about.get("format", FORMAT) > FORMAT:
        raise InputError(f"its records have format {about['format']}. Upgrade evallib to read it.")
    wanted = "benchmark" in about and benchmark in (None, about["benchmark"])
    samples = list(unread) if wanted else []
    records, errors, served = {}, {}, {}
    for sample in samples:
        key = (sample["id"], sample["epoch"])
        record = (sample.get("store") or {}).get("evallib")
        if error := sample.get("error"):
            errors[key] = _first_line(error)
        elif record is None:
            errors[key] = "it was stopped before it had a result"
        else:
            # A person's plays have a log each, and say which epoch they stand for.
            records[key] = record | {"sample": key[0], "epoch": record.get("as_epoch", key[1])}
            served[key] = record["served"] if "served" in record else sample["served"]
    failure = {
        "success": "",
        "error": f"the run failed ({_first_line(log.get('error') or '')})",
        "cancelled": "the run was cancelled",
    }.get(log.get("status", ""), "the run is unfinished")
    parts = spec.get("model_generate_config"), (log.get("plan") or {}).get("config")
    settings = identity.effective(parts[0]) | identity.effective(parts[1])
    began = max((sample.get("started_at") or "" for sample in samples), default="")
    time = datetime.fromisoformat(spec["created"]), began
    return LogFile(path, spec, about, wanted, failure, records, errors, served, settings, time)


def _first_line(error: str | Json) -> str:
    message = error if isinstance(error, str) else error["message"]
    return message.strip().partition("\n")[0][:300]
