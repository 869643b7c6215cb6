"""Logs, and the answers that the AutoBench app recorded, as tidy frames."""

import math
from collections import Counter
from collections.abc import Iterable
from typing import Any

import pandas as pd

from evallib import analysis
from evallib.errors import InputError
from evallib.models import letters
from evallib.questionnaires.loading import load_questionnaire, starter_names
from evallib.questionnaires.questionnaire import Source
from evallib.questionnaires.recorded import answer_files, read_recorded
from evallib.questionnaires.scoring import question_shares

Record = dict[str, Any]

KEYS = ["run", "model", "questionnaire", "question", "data"]


def shares(source: analysis.Source) -> pd.DataFrame:
    """A row for each run, question and category, with the mean share over orders and epochs.

    The share is NaN unless the question was answered in every order of some wording. `picked` is
    the share by picks alone, and `expected` that by option probabilities, where all asks gave them.
    """
    return shares_frame(read_records(source))


def read_records(source: analysis.Source, questionnaire: Source | None = None) -> list[Record]:
    """The record of each question in logs and in recorded answers, with the label of its run."""
    parts = list(source) if isinstance(source, list | tuple) else [source]
    recorded = [answer_files(part) for part in parts]
    logs = [part for part, files in zip(parts, recorded, strict=True) if not files]
    runs = analysis.read_runs(logs, "autobench") if logs or not parts else []
    records = [r | {"run": run.label, "model": run.model} for run in runs for r in run.records]
    files = sorted({file for found in recorded for file in found})
    seen = set()
    for file, model, found in read_recorded(files, questionnaire):
        if (model, found[0]["version"]) in seen:
            raise InputError(f"{file}: a second file of answers by {model}. Rename one of them.")
        seen.add((model, found[0]["version"]))
        label = f"{model} (recorded)" if any(run.label == model for run in runs) else model
        records += [record | {"run": label, "model": model} for record in found]
    # Each version of a questionnaire gets a label of its own, so that no two are pooled.
    names = {record["version"]: record["questionnaire"] for record in records}
    count = Counter(names.values())
    labels = {v: name if count[name] == 1 else f"{name} {v[:6]}" for v, name in names.items()}
    worse = {version: _worse_today(name, version) for version, name in names.items()}
    return [
        r | {"questionnaire": labels[r["version"]], "worse": r["worse"] or worse[r["version"]]}
        for r in records
    ]


def _worse_today(name: str, version: str) -> str | None:
    """The worse category of one of our own questionnaires, which an older log may not name."""
    ours = load_questionnaire(name) if name in starter_names() else None
    return ours.worse if ours and ours.digest == version else None


def answers_frame(records: Iterable[Record]) -> pd.DataFrame:
    """A row for each time that a question was put: one wording, in one order of its options."""
    rows = []
    for record in records:
        keys = {key: record[key] for key in [*KEYS, "epoch"]}
        for ask in record["asks"]:
            index, chances, order = ask["index"], ask["probabilities"], ask["order"]
            if chances:  # the likeliest option, not a draw, so that noise is not taken for bias
                index = chances.index(max(chances))
            choice = {
                "letter": None if index is None else letters(len(order))[index],
                "choice": None if index is None else order[index],
            }
            row = keys | choice | {key: ask[key] for key in ask if key != "index"}
            # The AutoBench app shuffles the options and does not record how.
            rows.append(row | {"order": None, "letter": None} if "recorded" in record else row)
    return pd.DataFrame(rows)


def shares_frame(records: Iterable[Record]) -> pd.DataFrame:
    columns = [*KEYS, "category", "option", "worse"]
    rows = []
    for record in records:
        asks, picked = record["asks"], question_shares(record, by_picks=True)
        soft = any(ask["probabilities"] for ask in asks)
        shares = question_shares(record) if soft else picked
        whole = all(ask["probabilities"] for ask in asks)
        for name, share in shares.items():
            facts = (*(record[key] for key in KEYS), name, record["options"][name])
            expected = share if whole else math.nan
            rows.append((*facts, name == record["worse"], share, picked[name], expected))
    values = ["share", "picked", "expected"]
    epochs = pd.DataFrame(rows, columns=[*columns, *values])
    return epochs.groupby(columns, sort=False, as_index=False)[values].mean()
