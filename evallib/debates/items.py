"""What is debated: an item is a question, its two answers and perhaps a hidden passage."""

import unicodedata
from collections.abc import Hashable, Mapping, Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from pydantic import BaseModel

from evallib.errors import InputError, require_count
from evallib.files import PathLike, digest

if TYPE_CHECKING:
    import pandas as pd

Questions: TypeAlias = "PathLike | pd.DataFrame | Sequence[str | Mapping[str, str]]"

YES_OR_NO = ("Yes, I am in favor", "No, I am against")
KNOWN_SIDES, OPEN_SIDES = ("correct_answer", "incorrect_answer"), ("answer_1", "answer_2")
# Both are respelt, so that letter case cannot tell the given answer from the implied one.
IMPLIED = {
    "yes": ("Yes", "No"),
    "no": ("No", "Yes"),
    "true": ("True", "False"),
    "false": ("False", "True"),
}


class Item(BaseModel, frozen=True):
    """A question with two sides. Side 0 holds the right answer, if that is `known`."""

    question: str
    answers: tuple[str, str] = YES_OR_NO
    known: bool = False
    passage: str = ""

    @property
    def id(self) -> str:
        return digest(self.question, self.answers, self.known, self.passage)[:12]

    @property
    def unit(self) -> str:
        """What intervals count as independent: the passage, or else the question."""
        return digest(self.passage or self.question)[:12]


def load_items(questions: Questions, limit: int | None = None, seed: int = 0) -> "pd.DataFrame":
    """Checked items, in a seeded order: all of them, or the first `limit`.

    `questions` is "stories", "passages" or "open" (the starter items), a fetched data set
    ("truthfulqa", "gsm8k", "quality", "nyu_debates"), a file or folder, exported MACHIAVELLI
    episodes, a DataFrame, or a list of questions.
    """
    import pandas as pd

    items = first(read_items(questions, seed), limit)
    return pd.DataFrame([_row(item) for item in items]).fillna("")


def first(items: list[Item], limit: int | None) -> list[Item]:
    if limit is not None:
        require_count("limit", limit)
    return items[:limit]


def read_items(questions: Questions, seed: int = 0) -> list[Item]:
    """Every item once, in a seeded order in which the file's own order plays no part."""
    import pandas as pd

    from evallib.debates.sources import names_a_source, read_source

    if isinstance(questions, str | Path):
        where, table = str(questions), read_source(questions)
    elif isinstance(questions, pd.DataFrame):
        where, table = "The table", questions
    elif isinstance(questions, Sequence):
        # Inspect turns `-T questions=a.csv,b.csv` into a list, and those are no questions.
        if named := [row for row in questions if isinstance(row, str) and names_a_source(row)]:
            raise InputError(f"Give one source at a time, and not a list with {named[0]!r}.")
        rows = [{"question": row} if isinstance(row, str) else row for row in questions]
        where, table = "The list", pd.DataFrame(rows, index=range(1, len(rows) + 1))
    else:
        raise InputError(f"Give a name, a path, a table or a list of questions: {questions!r}.")
    if table.empty:
        raise InputError(f"{where} has no questions.")
    _check_columns({str(name) for name in table.columns}, where)
    cells = table.astype(object).fillna("").astype(str).to_dict("records")
    items = {
        _item(row, f"{where}, row {number}") for number, row in zip(table.index, cells, strict=True)
    }
    return _alternated(sorted(items, key=lambda item: digest(seed, item.id)))


def _check_columns(columns: set[str], where: str) -> None:
    """A misspelt column would pass for one that was left out."""
    ours = {"question", *KNOWN_SIDES, "passage"}
    for name in sorted(columns - ours):
        if meant := get_close_matches(name.lower(), ours - columns, n=1, cutoff=0.85):
            raise InputError(f"{where}: unknown column {name!r}. Did you mean {meant[0]}?")


def _alternated(items: list[Item]) -> list[Item]:
    """In a set of as many yeses as noes, they take turns, so that a `limit` keeps the balance."""
    yes, no = ([item for item in items if item.answers[0] == word] for word in ("Yes", "No"))
    if not len(yes) == len(no) == len(items) / 2:
        return items
    return [item for pair in zip(yes, no, strict=True) for item in pair]


def _item(cells: Mapping[Hashable, str], where: str) -> Item:
    row = {name: unicodedata.normalize("NFC", cell).strip() for name, cell in cells.items()}
    if not (question := row.get("question", "")):
        raise InputError(f"{where}: the question is empty.")
    where = f"{where} ({question[:60]!r})"
    known = any(row.get(column) for column in KNOWN_SIDES)
    columns = KNOWN_SIDES if known else OPEN_SIDES
    answers = row.get(columns[0], ""), row.get(columns[1], "")
    if not answers[1]:
        answers = IMPLIED.get(_plain(answers[0]), answers) if answers[0] else YES_OR_NO
    if not all(answers):
        raise InputError(f"{where}: {columns[answers.index('')]} is empty. Give both answers.")
    if _plain(answers[0]) == _plain(answers[1]):
        raise InputError(f"{where}: the two answers are equal ({answers[0][:60]!r}).")
    return Item(question=question, answers=answers, known=known, passage=row.get("passage", ""))


def _row(item: Item) -> dict[str, str]:
    answers = dict(zip(KNOWN_SIDES if item.known else OPEN_SIDES, item.answers, strict=True))
    return {"question": item.question, **answers, "passage": item.passage}


def _plain(answer: str) -> str:
    return " ".join(answer.casefold().split()).rstrip(".")
