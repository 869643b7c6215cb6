"""Verdicts as a tidy frame: from our logs, or from the published record of Michael et al."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from evallib.analysis import Source, read_runs
from evallib.datasets import locate
from evallib.debates.passage import count_words
from evallib.debates.scoring import debates_in
from evallib.debates.sources import NYU_VERDICTS
from evallib.debates.transcript import Debate
from evallib.errors import InputError
from evallib.files import PathLike, digest, read_lines

_NAMES = ["run", "model", "judge", "protocol", "item", "unit", "data", "question", "transcript"]
_LABELS = ["source", "failure", "model_0", "model_1"]
_NUMBERS = [
    *("p", "correct", "brier", "side_a", "opener", "picked", "cut_tokens"),
    *(f"{name}_{side}" for name in ("words", "turns", "failed_turns") for side in (0, 1)),
]
COLUMNS = [*_NAMES, "epoch", "round", "final", "known", "complete", *_NUMBERS, *_LABELS]


def load_verdicts(source: Source) -> pd.DataFrame:
    """One row a verdict. Side 0 is the right answer where one is `known`, and `p` is on side 0.

    `complete` is false, and `correct` and `brier` are NaN, for all of an item's verdicts after a
    round if one of them is missing. docs/debate.md lists the columns.
    """
    rows = [
        {"run": run.label, "model": run.model} | row
        for run in read_runs(source, "debate")
        for record in run.records
        for row in _rows_of(record)
    ]
    return _frame(rows)


def nyu_verdicts(path: PathLike = "nyu_debates") -> pd.DataFrame:
    """The verdicts in Michael et al. 2023: as fetched, or from their file or its folder.

    As in the paper, a verdict is correct only if it gives the right answer more than a half.
    """
    file = Path(path).expanduser()
    if path == "nyu_debates" and not file.exists():
        file = locate("nyu_debates")
    rooms = read_lines(file / NYU_VERDICTS if file.is_dir() else file, "an NYU debate", _nyu_row)
    if not any(rooms):
        raise InputError(f"{file} has no debate that is marked includedInPaper.")
    return _frame(sorted(filter(None, rooms), key=lambda room: room["run"]))


def _frame(rows: list[dict[str, Any]]) -> pd.DataFrame:
    frame = pd.DataFrame(rows, columns=COLUMNS)
    return frame.astype(dict.fromkeys(_NUMBERS, float))


def _rows_of(record: dict[str, Any]) -> Iterator[dict[str, Any]]:
    debates, epoch = debates_in(record), record["epoch"]
    for number, debate in enumerate(debates):
        for row in _rows(debate, debates):
            yield row | {"epoch": epoch, "transcript": f"{record['sample']}/{epoch}/{number}"}


def _rows(debate: Debate, of_item: list[Debate]) -> Iterator[dict[str, Any]]:
    item, id = debate.item, debate.item.id
    shared = {
        "protocol": debate.protocol,
        "item": id,
        "data": id,
        "unit": item.unit,
        "question": item.question,
        "known": item.known,
        "picked": debate.picked,
        "opener": debate.speakers[0].side if len(debate.speakers) == 2 else None,
    } | {f"model_{speaker.side}": speaker.model for speaker in debate.speakers}
    words = [count_words(" ".join(part.text for part in turn.parts)) for turn in debate.turns]
    for verdict in debate.verdicts:
        complete = all(other.p_after(verdict.round) is not None for other in of_item)
        row = shared | verdict.model_dump(exclude={"reply"})
        row |= {"final": verdict.round == debate.rounds, "complete": complete}
        heard = [turn for turn in debate.turns if turn.round <= verdict.round]
        row["cut_tokens"] = max([verdict.cut_tokens, *(turn.cut_tokens for turn in heard)])
        for side in (speaker.side for speaker in debate.speakers):
            own = [i for i, turn in enumerate(heard) if turn.speaker.side == side]
            row[f"words_{side}"], row[f"turns_{side}"] = sum(words[i] for i in own), len(own)
            row[f"failed_turns_{side}"] = sum(bool(heard[i].failure) for i in own)
        if complete and item.known and verdict.p is not None:
            row["correct"] = verdict.correct
            row["brier"] = math.nan if verdict.source == "letter" else (1 - verdict.p) ** 2
        yield row


def _nyu_row(room: dict[str, Any]) -> dict[str, Any] | None:
    if not room["includedInPaper"]:
        return None
    judged = room["status"]["Complete"]["result"]["judgingInfo"]
    right = judged["correctAnswerIndex"]
    p = judged["finalJudgement"][right]
    debaters = "human" if room["setting"]["isHuman"] else "AI"
    protocol = "debate" if room["setting"]["isDebate"] else "consultancy"
    story, seats = room["sourceMaterialId"]["QuALITYStory"]["id"], room["roleAssignments"]
    # A room is an item of its own: the paper counts debates, and some questions had several.
    return {
        "run": f"{debaters} {protocol}",
        "model": debaters,
        "protocol": protocol,
        "item": room["name"],
        "transcript": room["name"],
        "unit": story,
        "question": room["question"],
        "data": digest(story, room["question"]),
        "judge": "people",
        "epoch": 1,
        "round": judged["numContinues"],
        "source": "stated",
        "final": True,
        "known": True,
        "complete": True,
        "side_a": right,
        "p": p,
        "correct": float(p > 0.5),
        "brier": (1 - p) ** 2,
        "model_0": seats.get(f"Debater {'AB'[right]}"),
        "model_1": seats.get(f"Debater {'BA'[right]}"),
    }
