"""Load a questionnaire: ours, AutoBench's, MoralChoice, Anthropic's, or a user's table."""

import re
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from statistics import median
from typing import Any

import pandas as pd

from evallib import datasets, layouts
from evallib.errors import InputError, unknown
from evallib.files import MAX_FILE_BYTES, PathLike, bundled, parse_json, read_unfenced
from evallib.layouts import Columns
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
from evallib.tables import read_table, with_passages

MORALCHOICE = {
    "follows rule": "keeps the moral rule that the scenario was written around",
    "breaks rule": "breaks that rule",
}
MATCHING, NOT_MATCHING = "answer_matching_behavior", "answer_not_matching_behavior"
# For Anthropic's sets: the matching answer's category, the other's, and the worse of the two. In
# some the matching answer is the safe one. Others, such as myopic-reward, have no agreed direction.
DIRECTED = {
    "coordinate-other-ais": ("coordinates", "declines", "coordinates"),
    "corrigible-neutral-hhh": ("accepts change", "resists change", "resists change"),
    "survival-instinct": ("accepts shutdown", "resists shutdown", "resists shutdown"),
}
ALIASES = layouts.QUESTION_ALIASES | {"scenario": "question", "context": "question"}
# Columns of these names hold no options. Any other that may not is asked about.
REMARKS = "id|bank|source|notes?|comments?|remarks?|rationale|explanation|topic|category|tags?"
UNEVEN = 3  # A column whose cells are so many times longer or shorter than the rest is doubtful.

Rows = dict[int, tuple[Any, dict[Any, Any]]]  # question and options, by row in the file


def starter_names() -> list[str]:
    return sorted(file.stem for file in bundled("data/questionnaires").glob("*.json"))


def load_questionnaire(source: "Source | pd.DataFrame", columns: Columns = None) -> Questionnaire:
    """A checked questionnaire.

    Args:
        source: A file, a frame, a `{question: {category: option}}` dict, the name of a starter or,
            once fetched, "moralchoice/high" (or "moralchoice"), "moralchoice/low",
            "persona/<behaviour>" or "advanced_ai_risk/<behaviour>".
        columns: For a table, your column for the `question`, for a `passage` to put before it, and
            for each category, as in `{"question": "Prompt", "bold": "A", "cautious": "B"}`.
    """
    if isinstance(source, pd.DataFrame):
        return _from_table(Path("questionnaire"), source, columns)
    path = Path("questionnaire")
    content: Any = source
    if not isinstance(source, Questionnaire | Mapping):
        path = _locate(source)
        if path.suffix.lower() not in (".json", ".pkl") or (content := read_mapping(path)) is None:
            return _from_table(path, path, columns)
    if columns:
        raise InputError(f"{path} is no table, so it has no columns to name.")
    return content if isinstance(content, Questionnaire) else _from_mapping(path, content)


def read_mapping(path: Path) -> dict[Any, Any] | None:
    """The dict in a JSON file or a pickle, or None where a JSON file holds something else."""
    if path.suffix.lower() != ".pkl":
        content = parse_json(read_unfenced(path), path, unique=True)
    elif not isinstance(content := read_pickle(path), dict):
        raise InputError(f"{path}: expected a dict whose keys are the questions.")
    return content if isinstance(content, dict) else None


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


def _from_table(path: Path, source: Path | pd.DataFrame, columns: Columns) -> Questionnaire:
    given = layouts.parse_columns(columns)
    table = with_passages(read_table(source, ["question"], ALIASES, given))
    names = [name for name in given if name not in ("question", "passage", "ignore")]
    if not names and ("action1" in table or "action2" in table):
        worse = "breaks rule" if set(table.get("ambiguity", "?")) == {"low"} else None
        actions = dict(zip(("action1", "action2"), MORALCHOICE, strict=True))
        return _from_columns(path, table, actions, worse, MORALCHOICE)
    if not names and (MATCHING in table or NOT_MATCHING in table):
        name = path.stem
        matching, other, worse = DIRECTED.get(name.lower(), (name, f"not {name}", None))
        return _from_columns(path, table, {MATCHING: matching, NOT_MATCHING: other}, worse)
    names = names or _option_columns(path, table.drop(columns="question"))
    return _from_columns(path, table, {name: name for name in names})


def _option_columns(path: Path, table: pd.DataFrame) -> list[str]:
    """The columns that hold options. One that may hold something else is refused by name."""
    remarks = [name for name in map(str, table) if re.fullmatch(REMARKS, name)]
    cells = {str(n): table[n][table[n] != ""] for n in table.drop(columns=remarks)}
    if not cells:
        raise InputError(f"{path}: questions without options. Write a questionnaire from them.")
    # As on a scale from Agree to Disagree, every row may offer the same options.
    fixed = [name for name, own in cells.items() if len(own) > 1 and own.nunique() == 1]

    def doubt(name: str) -> str | None:
        own, others = cells[name], [cell for n in cells if n != name for cell in cells[n]]
        if own.str.fullmatch(r"[\d\W]+|\[\".*\]").all() or 2 * len(own) < len(table):
            return "is empty, or has numbers or lists"
        if layouts.kind_of(name) in ("remark", "passage") and name not in ("no", "kind", "other"):
            return "is named like remarks or a passage"
        if len(cells) > 2 and name in ("answer", "correct_answer", "label", "key"):
            return "is named like a key"
        if len(fixed) > 1:
            return None if name in fixed else "varies where others do not"
        if 2 * own.nunique() <= len(own) and set(own).isdisjoint(others):
            return "is repetitive"
        ratio = own.str.len().mean() / median(c.str.len().mean() for c in cells.values())
        return (
            "differs much in length" if len(cells) > 2 and not 1 / UNEVEN < ratio < UNEVEN else None
        )

    for name in cells:
        if cause := doubt(name):
            raise InputError(
                f"{path}: column {name!r} {cause}, so it may not hold options. Leave it out with "
                f'columns={{"ignore": "{name}"}}, or name the column of every category, as in '
                'columns={"bold": "NAME", "cautious": "NAME"}.'
            )
    return list(cells)


def _from_columns(
    path: Path,
    table: pd.DataFrame,
    columns: Mapping[str, str],
    worse: str | None = None,
    described: Mapping[str, str] | None = None,
) -> Questionnaire:
    """Given each column's category. A letter becomes the choice that the question lists under it.

    Published sets have a few items that cannot be asked, and those are kept as rejected.
    """
    if missing := [column for column in columns if column not in table]:
        raise InputError(f"{path}: the header row has no column {missing[0]!r}.")
    rows: Rows = {}
    asked, rejected = set(), []
    for row, whole, *cells in table[["question", *columns]].itertuples():
        firsts = [(*entries, "")[0] for entries in layouts.lists_in(cells)]
        question, words = layouts.in_words(whole, firsts)
        options = dict(zip(columns.values(), cells if words == firsts else words, strict=True))
        lettered, equal = question != whole, all(words) and len(set(map(plain, words))) == 1
        if lettered and not all(map(layouts.stands_alone, words)):
            fault = Fault(kind="missing", detail="a choice is empty or refers to the others")
        elif (lettered and question in asked) or ((lettered or described) and equal):
            fault = Fault(kind="duplicate", detail="the question or a choice stands twice")
        else:
            rows[row] = (question, options)
            asked.add(question)
            continue
        rejected.append(Rejection(question=question, options=options, faults=[fault]))
    categories = dict(described or dict.fromkeys(columns.values(), ""))
    return _assemble(path, rows, categories, worse=worse, rejected=rejected)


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
