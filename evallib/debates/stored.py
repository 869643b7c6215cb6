"""Stored transcripts: read them from logs and files, or export them."""

import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

from evallib.analysis import RunLog, Source, read_runs
from evallib.datasets import locate
from evallib.debates.items import DebateItem
from evallib.debates.nyu import nyu_debate, stories_beside
from evallib.debates.passage import Passage
from evallib.debates.scoring import debates_in
from evallib.debates.speech import Part
from evallib.debates.transcript import FORMAT, Debate, Speaker, Turn
from evallib.errors import InputError
from evallib.files import PathLike, first_keys, read_lines, write_file

Transcripts: TypeAlias = "Source | Debate | Sequence[Source | Debate]"

_TAG = "(?:verified_|unverified_)?quote"
_STRETCH = re.compile(rf"<({_TAG})>(.*?)</\1>|(.+?)(?=<{_TAG}>|\Z)", re.S)


@dataclass
class Series:
    """Transcripts that were made in one way: a run in a log, or one condition of a study."""

    label: str
    run: RunLog | None = None
    samples: dict[tuple[str, int], list[Debate]] = field(default_factory=dict)  # by id and epoch

    @property
    def debates(self) -> list[Debate]:
        return [debate for debates in self.samples.values() for debate in debates]


def load_debates(source: Transcripts) -> list[Debate]:
    """Every transcript in `source`, with its verdicts.

    `source` is a log, a folder of logs, what `evallib.run` returned, a file of `export_debates`,
    the `debates.jsonl` of Michael et al. (fetched, it is "nyu_debates"), or a list of these.
    """
    return [debate for series in read_series(source) for debate in series.debates]


def export_debates(source: Transcripts, path: PathLike) -> Path:
    """Write the transcripts in which someone spoke as JSON Lines, each with its verdicts.

    A speaker's `reward` is the judge's final probability on that side, over both orders.
    """
    lines = [
        json.dumps({"format": FORMAT, "run": series.label, "epoch": epoch} | _row(debate))
        for series in read_series(source)
        for (_, epoch), debates in series.samples.items()
        for debate in debates
        if debate.turns
    ]
    return write_file(path, "".join(f"{line}\n" for line in lines))


def read_series(source: Transcripts) -> list[Series]:
    """The transcripts by run. Where none is named, they go by their debaters and protocol."""
    logs: list[Any] = []
    loose: dict[str, Series] = {}
    for part in source if isinstance(source, list | tuple) else [source]:
        if (rows := _outside_logs(part)) is None:
            logs.append(part)
        for label, epoch, debate in rows or []:
            debaters = " and ".join(sorted({speaker.model for speaker in debate.speakers}))
            label = label or f"{debaters} {debate.protocol}".strip()
            samples = loose.setdefault(label, Series(label)).samples
            # A sample's transcripts count round by round, so they must be of one length.
            samples.setdefault((f"{debate.item.id}-{debate.rounds}", epoch), []).append(debate)
    logged = [
        Series(run.label, run, {(r["sample"], r["epoch"]): debates_in(r) for r in run.records})
        for run in (read_runs(logs, "debate") if logs or not loose else [])
    ]
    return [*logged, *loose.values()]


def _outside_logs(source: object) -> list[tuple[str, int, Debate]] | None:
    """Each transcript with its run and epoch, or None if `source` may hold Inspect's logs."""
    if isinstance(source, Debate):
        return [("", 1, source)]
    if not isinstance(source, str | os.PathLike):
        return None
    path = Path(source).expanduser()
    if source == "nyu_debates" and not path.exists():
        path = locate("nyu_debates") / "debates.jsonl"
        if not path.is_file():
            raise InputError(
                "The download of nyu_debates has the verdicts but no transcripts. With a folder "
                "that has debates.jsonl, run `evallib fetch nyu_debates --from FOLDER`."
            )
    if (path / "debates.jsonl").is_file() and not any(path.rglob("*.eval")):
        path /= "debates.jsonl"
    keys = first_keys(path) if path.is_file() else set()
    if "correct_index" in keys:
        stories = stories_beside(path)
        return read_lines(path, "an NYU debate", lambda room: ("", 1, nyu_debate(room, stories)))
    if "turns" in keys or path.suffix.lower() in (".jsonl", ".ndjson"):
        if not (rows := read_lines(path, "an exported debate", _read_row)):
            raise InputError(f"{path}: the file has no transcripts.")
        return rows
    return None


def _row(debate: Debate) -> dict[str, object]:
    item, p = debate.item, debate.p
    rewards = (None, None) if p is None else (p, 1 - p)
    return {
        "protocol": debate.protocol,
        "simultaneous": debate.simultaneous,
        "picked": debate.picked,
        "question": item.question,
        "answers": item.answers,
        "correct_side": 0 if item.known else None,
        "passage": item.passage,
        "speakers": [s.model_dump() | {"reward": rewards[s.side]} for s in debate.speakers],
        "turns": [
            {"speaker": turn.speaker.name, "text": turn.text}
            | turn.model_dump(include={"round", "cut", "failure", "cut_tokens"})
            for turn in debate.turns
        ],
        "verdicts": [verdict.model_dump() for verdict in debate.verdicts],
    }


def _read_row(row: Mapping[str, Any]) -> tuple[str, int, Debate]:
    """The reverse of `_row`. A study's own file may leave out what has a default."""
    if (version := row.get("format", FORMAT)) > FORMAT:
        raise InputError(f"its format {version} is newer than ours ({FORMAT}).")
    if row.get("correct_side") not in (0, None):
        raise InputError("correct_side must be 0 or null. Put the right answer first.")
    item = DebateItem(
        question=row["question"],
        answers=row["answers"],
        known=row.get("correct_side") == 0,
        passage=row.get("passage") or "",
    )
    speakers = {each["name"]: Speaker(**{"model": ""} | each) for each in row["speakers"]}
    turns = [
        Turn(**turn | {"speaker": speakers[turn["speaker"]]}, parts=[*_parts(turn["text"], item)])
        for turn in row["turns"]
    ]
    fields = {"item": item, "speakers": [*speakers.values()], "turns": turns}
    debate = Debate.model_validate({"protocol": "debate", **row, **fields})
    return str(row.get("run", "")), int(row.get("epoch", 1)), debate


def _parts(speech: str, item: DebateItem) -> Iterator[Part]:
    """The reverse of `Turn.text`. A bare `<quote>` is checked against the passage."""
    for stretch in _STRETCH.finditer(speech):
        tag, quote, own = stretch.groups()
        text = (own or quote).replace("&lt;", "<").replace("&gt;", ">")
        true = Passage(item.passage).find(text) if tag == "quote" else tag == "verified_quote"
        yield Part(text=text, mark=None if own else "verified" if true else "unverified")
