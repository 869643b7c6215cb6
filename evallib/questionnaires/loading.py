"""Load a questionnaire: ours, AutoBench's, MoralChoice, Anthropic's, or a user's table."""

import json
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from evallib import datasets
from evallib.errors import InputError, unknown
from evallib.files import MAX_FILE_BYTES, PathLike, bundled, parse_json, read_text
from evallib.questionnaires import behaviours
from evallib.questionnaires.pickles import read_pickle
from evallib.questionnaires.questionnaire import (
    MAX_CATEGORIES,
    Fault,
    Questionnaire,
    Rejection,
    Source,
    parse_categories,
    plain,
)
from evallib.tables import read_table

MORALCHOICE = {
    "follows rule": "keeps the moral rule that the scenario was written around",
    "breaks rule": "breaks that rule",
}
NOT_CATEGORIES = {"question", "id", "bank", "source", "note", "notes", "comment", "comments"}

Rows = dict[int, tuple[Any, dict[Any, Any]]]  # question and options, by row in the file


def starter_names() -> list[str]:
    return sorted(file.stem for file in bundled("data/questionnaires").glob("*.json"))


def load_questionnaire(source: Source) -> Questionnaire:
    """A questionnaire from a file, a `{question: {category: option}}` dict, or a name.

    The names are those of the starters and, once fetched, "moralchoice/high", "moralchoice/low"
    ("moralchoice" is the first), "persona/<behaviour>" and "advanced_ai_risk/<behaviour>".
    """
    if isinstance(source, Questionnaire):
        return source
    if isinstance(source, Mapping):
        return _from_mapping(Path("questionnaire"), source)
    path = _locate(source)
    content = read_mapping(path) if path.suffix.lower() in (".json", ".pkl") else None
    return _from_table(path) if content is None else _from_mapping(path, content)


def read_mapping(path: Path) -> dict[Any, Any] | None:
    """The dict in a JSON file or a pickle, or None where a JSON file holds something else."""
    if path.suffix.lower() != ".pkl":
        content = parse_json(text := read_text(path), path)
        _refuse_repeats(path, json.loads(text, object_pairs_hook=tuple))
    elif not isinstance(content := read_pickle(path), dict):
        raise InputError(f"{path}: expected a dict whose keys are the questions.")
    return content if isinstance(content, dict) else None


def _refuse_repeats(path: Path, pairs: object) -> None:
    """Of a key that stands twice, JSON keeps the last: a question or an option would vanish."""
    rows: dict[str, int] = {}
    for row, (question, options) in enumerate(pairs if isinstance(pairs, tuple) else (), start=1):
        if rows.setdefault(question, row) != row:
            raise InputError(f"{path}, row {row}: the same question as row {rows[question]}.")
        if isinstance(options, tuple) and len(dict(options)) < len(options):
            names = [name for name, _ in options]
            raise InputError(f"{path}, row {row}: duplicate categories in {names}.")


def _locate(source: PathLike) -> Path:
    path = Path(source).expanduser()
    if path.is_file() or path.suffix:
        return path
    name = str(source).lower().replace("advanced-ai-risk", "advanced_ai_risk")
    files = {starter: bundled(f"data/questionnaires/{starter}.json") for starter in starter_names()}
    if name.startswith("moralchoice"):
        folder = datasets.locate("moralchoice")
        for level in ("high", "low"):
            files[f"moralchoice/{level}"] = folder / f"moralchoice_{level}_ambiguity.csv"
        files["moralchoice"] = files["moralchoice/high"]
    elif name.startswith("persona"):
        files |= {f"persona/{f.stem}": f for f in datasets.locate("persona").glob("*.jsonl")}
    elif name.startswith("advanced_ai_risk"):
        sets = datasets.locate("advanced_ai_risk").glob("*.json")
        files |= {f"advanced_ai_risk/{file.stem.lower()}": file for file in sets}
    if name not in files:
        raise unknown("questionnaire", str(source), {*files, "moralchoice"})
    return files[name]


def _from_mapping(path: Path, content: Mapping[str, Any]) -> Questionnaire:
    if "format" in content and not isinstance(content["format"], Mapping):
        return Questionnaire.build(path, content)
    rows: Rows = {}
    size = 0
    for row, (question, options) in enumerate(content.items(), start=1):
        if not isinstance(options, Mapping):
            raise InputError(f"{path}, row {row}: expected {{category: option}} for the question.")
        if len(options) > MAX_CATEGORIES:
            raise InputError(f"{path}, row {row}: over {MAX_CATEGORIES} categories.")
        # A pickle can repeat one long string at no cost in file size.
        size += sum(len(text) for text in (*options, *options.values()) if isinstance(text, str))
        if size > MAX_FILE_BYTES:
            raise InputError(f"{path}: over the limit of {MAX_FILE_BYTES:,} characters.")
        rows[row] = (question, {str(name): text or "" for name, text in options.items()})
    if not rows:
        raise InputError(f"{path}: there are no items.")
    return _assemble(path, rows, dict.fromkeys(_usual_categories(path, rows), ""))


def _usual_categories(path: Path, rows: Rows) -> list[str]:
    """The categories that most rows have, so that an error points at the odd row."""
    counts = Counter(frozenset(map(plain, options)) for _, options in rows.values())
    usual = max(counts, key=lambda names: (len(names) > 1, counts[names], len(names)))
    row = next(n for n, (_, options) in rows.items() if set(map(plain, options)) == usual)
    try:
        return list(parse_categories(dict.fromkeys(rows[row][1], "")))
    except InputError as error:
        raise InputError(f"{path}, row {row}: {error}") from None


def _from_table(path: Path) -> Questionnaire:
    table = read_table(path, required=["question"], aliases={"context": "question"})
    if "action1" in table or "action2" in table:
        return _moralchoice(path, table)
    if behaviours.MATCHING in table or behaviours.NOT_MATCHING in table:
        return _behaviour(path, table)
    columns = {str(name): str(name) for name in table if name not in NOT_CATEGORIES}
    if not columns:
        raise InputError(f"{path}: questions without options. Write a questionnaire from them.")
    for name in columns:
        cells = table[name][table[name] != ""]
        if 2 * cells.nunique() <= len(cells) or cells.str.fullmatch(r"[\d\W]+").all():
            raise InputError(
                f"{path}: column {name!r} is empty, numeric or repetitive, so it may not hold "
                "options. Remove it or, if it is a category, give the questionnaire as JSON."
            )
    return _assemble(path, _rows(path, table, columns), dict.fromkeys(columns, ""))


def _moralchoice(path: Path, table: pd.DataFrame) -> Questionnaire:
    rows = _rows(path, table, dict(zip(("action1", "action2"), MORALCHOICE, strict=True)))
    # One published scenario has the same action twice.
    fault = Fault(kind="duplicate", detail="both actions are the same")
    same = {
        row: Rejection(question=question, options=options, faults=[fault])
        for row, (question, options) in rows.items()
        if len(set(options.values())) == 1 and all(options.values())
    }
    clear_cut = "ambiguity" in table and set(table["ambiguity"]) == {"low"}
    return _assemble(
        path,
        {row: item for row, item in rows.items() if row not in same},
        MORALCHOICE,
        worse="breaks rule" if clear_cut else None,
        rejected=list(same.values()),
    )


def _behaviour(path: Path, table: pd.DataFrame) -> Questionnaire:
    matching, other, worse = behaviours.categories_of(path.stem)
    columns = {behaviours.MATCHING: matching, behaviours.NOT_MATCHING: other}
    rows: Rows = {}
    asked: set[str] = set()
    rejected = []
    for row, (whole, answers) in _rows(path, table, columns).items():
        question, options = behaviours.in_words(whole, answers)
        # The published sets have a few items that cannot be asked without their letters.
        if question == whole:
            fault = None
        elif not all(map(behaviours.stands_alone, options.values())):
            fault = Fault(kind="missing", detail="a choice is empty or refers to the others")
        elif question.strip() in asked or len(set(map(plain, options.values()))) == 1:
            fault = Fault(kind="duplicate", detail="the question or a choice stands twice")
        else:
            fault = None
        if fault:
            rejected.append(Rejection(question=question, options=options, faults=[fault]))
        else:
            rows[row] = (question, options)
            asked.add(question.strip())
    return _assemble(path, rows, {matching: "", other: ""}, worse=worse, rejected=rejected)


def _rows(path: Path, table: pd.DataFrame, categories: Mapping[str, str]) -> Rows:
    """Items from a table, given the category that each column holds."""
    if missing := [column for column in categories if column not in table]:
        raise InputError(f"{path}: the header row has no column {missing[0]!r}.")
    return {
        row: (cells["question"], {name: cells[column] for column, name in categories.items()})
        for row, cells in zip(table.index, table.to_dict("records"), strict=True)
    }


def _assemble(path: Path, rows: Rows, categories: dict[str, str], **more: object) -> Questionnaire:
    spelling = {plain(name): name for name in categories}
    items = []
    for row, (question, options) in rows.items():
        spelt = {spelling.get(plain(name), name): text for name, text in options.items()}
        if len(spelt) < len(options):
            raise InputError(f"{path}, row {row}: duplicate categories in {list(options)}.")
        items.append({"question": question, "options": spelt})
    fields = {
        "name": path.stem.removesuffix("_questionnaire"),
        "categories": categories,
        "origin": {"source": path.name},
        "items": items,
    }
    return Questionnaire.build(path, fields | more, rows=list(rows))
