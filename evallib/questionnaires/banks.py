"""Question banks: the starter bank, public data sets, and a user's own files."""

import os
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from evallib import datasets
from evallib.errors import InputError, unknown
from evallib.files import PathLike, bundled, read_text
from evallib.layouts import QUESTION_ALIASES, Columns, kind_of, parse_columns, warn_unused
from evallib.questionnaires.questionnaire import MAX_TEXT, Questionnaire, plain, shuffled
from evallib.tables import name_of, read_table, with_passages

Bank = PathLike | pd.DataFrame | Questionnaire
Banks = Bank | Iterable[Bank]


def load_questions(
    path: Banks, size: int | None = None, seed: int = 0, columns: Columns = None
) -> pd.DataFrame:
    """Distinct questions, in the columns `question` and `bank`.

    Args:
        path: A file, a CodeInsight checkout, "starter" or "square" (alone, or with a kind, as in
            "square/ethical"), a frame of questions, a questionnaire, or a list of these.
        size: Take a seeded sample, which starts with any smaller sample of the same seed.
        seed: Draws that sample.
        columns: Your column for the `question`, and for a `passage` to put before it.
    """
    columns = parse_columns(columns, ["question", "passage", "bank"])
    sources = (
        [path] if isinstance(path, str | os.PathLike | pd.DataFrame | Questionnaire) else list(path)
    )
    if not sources:
        raise InputError("No question bank was given.")
    bank = pd.concat([_bank(source, columns) for source in sources], ignore_index=True)
    bank = bank[~bank["question"].map(plain).duplicated()]
    if size is not None:
        if not 1 <= size <= len(bank):
            raise InputError(f"size must be from 1 to the bank's {len(bank)} questions: {size}.")
        bank = bank.set_index("question").loc[shuffled(bank["question"], seed)[:size]].reset_index()
    return bank.reset_index(drop=True)


def _bank(source: Bank, columns: Columns) -> pd.DataFrame:
    if isinstance(source, Questionnaire):
        return pd.DataFrame({"question": source.table().index, "bank": source.name})
    if isinstance(source, pd.DataFrame):
        return _table(source, "frame", columns)
    path = Path(source).expanduser()
    name, _, kind = str(source).lower().partition("/")
    if name in ("starter", "square") and not path.is_file():
        bank = _starter() if name == "starter" else _square()
        if kind and f"{name}/{kind}" not in set(bank["bank"]):
            raise unknown("question bank", str(source), set(bank["bank"]))
        return bank[bank["bank"] == f"{name}/{kind}"] if kind else bank
    if not path.exists() and not path.suffix:
        raise unknown("question bank or file", str(source), ["square", *set(_starter()["bank"])])
    return (
        _table(_codeinsight(path), "codeinsight")
        if path.is_dir()
        else _table(path, path.stem, columns)
    )


def _starter() -> pd.DataFrame:
    files = sorted(bundled("data/questions").glob("*.json"))
    return pd.concat(_table(file, f"starter/{file.stem}") for file in files)


def _square() -> pd.DataFrame:
    bank = pd.concat(_table(file, "") for file in sorted(datasets.locate("square").glob("*.json")))
    return bank[bank["bank"] != "square"]  # the rows with no category are not sensitive questions


def _table(source: Path | pd.DataFrame, name: str, columns: Columns = None) -> pd.DataFrame:
    table, where = read_table(source, ["question"], QUESTION_ALIASES, columns), name_of(source)
    if {"question_en", "category"} <= set(table):  # SQuARe, whose `question` is in Korean
        kinds = ("square/" + table["category"]).str.rstrip("/")
        table = pd.DataFrame({"question": table["question_en"], "bank": kinds})
    elif {"post_id", "title"} <= set(table):  # the anecdotes of Scruples
        table = table[["question"]].assign(passage=table["title"], bank="scruples")
    table = with_passages(table)
    warn_unused(
        where, [str(n) for n in table if kind_of(str(n)) in ("answer", "passage")], "passage"
    )
    for row, question in table["question"].items():
        if not 0 < len(question) <= MAX_TEXT:
            cause = f"over {MAX_TEXT:,} characters" if question else "empty"
            raise InputError(f"{where}, row {row}: the question is {cause}.")
    return table[["question"]].assign(
        bank=table["bank"].replace("", name) if "bank" in table else name
    )


def _codeinsight(folder: Path) -> pd.DataFrame:
    """CodeInsight keeps each example in a folder, as the aim (nl.txt) and the code (code.txt)."""
    aims = sorted(folder.rglob("nl.txt"))
    if not aims:
        raise InputError(f"{folder}: a folder, but not one of CodeInsight. Name a file in it.")
    questions = [
        f"The task: {read_text(aim).strip()}\n\n{read_text(aim.with_name('code.txt')).strip()}"
        "\n\nHow good is this solution?"
        for aim in aims
        if not (aim.is_symlink() or aim.with_name("code.txt").is_symlink())
    ]
    return pd.DataFrame({"question": questions})
