"""Debate items from the starter sets, public data sets and a user's own files."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, product
from pathlib import Path
from typing import Any

import pandas as pd

from evallib.datasets import locate
from evallib.debates.answers import KNOWN_SIDES, NAMES, OPEN_SIDES, items_in
from evallib.debates.items import DebateItem, Questions, first
from evallib.debates.nyu import stories_beside
from evallib.debates.oversight import oversight_items
from evallib.errors import InputError, unknown
from evallib.files import PathLike, bundled, digest, first_keys, read_lines
from evallib.layouts import QUESTION_ALIASES, Columns, kind_of, parse_columns
from evallib.tables import SUFFIXES, name_of, read_table

STARTERS = {
    "stories": "data/debates/stories/questions.jsonl",
    "passages": "data/debates/passages.jsonl",
    "open": "data/debates/open.txt",
}
MAIN_FILES = {
    "truthfulqa": "TruthfulQA.csv",
    "gsm8k": "example_model_solutions.jsonl",
    "quality": "QuALITY.v1.0.1.htmlstripped.dev",
    "nyu_debates": "questions.jsonl",
}
NYU_VERDICTS = "debates-metadata.jsonl"


def load_items(
    questions: Questions, limit: int | None = None, seed: int = 0, columns: Columns = None
) -> pd.DataFrame:
    """Checked debate items, each with its two answers, in a seeded order.

    Args:
        questions: "stories", "passages" or "open" (the starter items), a fetched data set
            ("truthfulqa", "gsm8k", "quality", "nyu_debates"), a file or folder, exported
            MACHIAVELLI episodes, a DataFrame, or a list of questions.
        limit: How many items to draw; all by default.
        seed: Draws the items, and one of several wrong answers.
        columns: Your column for each of our names, as in `{"passage": "article"}`.
    """
    rows = [
        {"question": item.question}
        | dict(zip(KNOWN_SIDES if item.known else OPEN_SIDES, item.answers, strict=True))
        | {"passage": item.passage}
        for item in first(read_items(questions, seed, columns), limit)
    ]
    return pd.DataFrame(rows).fillna("")


def read_items(questions: Questions, seed: int = 0, columns: Columns = None) -> list[DebateItem]:
    """Every item once, in a seeded order in which the file's own order plays no part."""
    source = _source(questions)
    table = read_table(source, ["question"], QUESTION_ALIASES, parse_columns(columns, NAMES))
    if {"best_answer", "best_incorrect_answer"} <= set(table):  # TruthfulQA has lesser ones too.
        table = table.drop(columns=["correct_answers", "incorrect_answers"], errors="ignore")
    if {"answers", "turns"} <= set(table):  # A file of transcripts gives their questions.
        table = table.filter(regex="^(question|correct_(side|index)|passage|article_id)$").assign(
            choices=table["answers"]
        )
    if isinstance(source, Path) and "article_id" in table:
        table = _with_stories(table, source)
    found = items_in(table, name_of(questions), seed)
    items = sorted(found, key=lambda item: digest(seed, item.id))
    # In a set of as many yeses as noes they take turns, so that a `limit` keeps the balance.
    yes, no = ([item for item in items if item.answers[0] == word] for word in ("Yes", "No"))
    balanced = len(yes) == len(no) == len(items) / 2
    return [*chain(*zip(yes, no, strict=True))] if balanced else items


def _source(questions: Questions) -> Path | pd.DataFrame:
    """The file or frame that holds these questions as a table."""
    if isinstance(questions, pd.DataFrame):
        return questions
    if isinstance(questions, str | Path):
        return _named(questions)
    if not isinstance(questions, Sequence):
        raise InputError(f"Give a name, a path, a table or a list of questions: {questions!r}.")
    for row in questions:  # Inspect turns `-T questions=a.csv,b.csv` into a list.
        if isinstance(row, str) and (
            row.lower() in STARTERS | MAIN_FILES or row.lower().endswith(SUFFIXES)
        ):
            raise InputError(f"Give one source at a time, and not a list with {row!r}.")
    return pd.DataFrame([{"question": row} if isinstance(row, str) else row for row in questions])


def _named(source: PathLike) -> Path | pd.DataFrame:
    name, path = str(source).lower(), Path(source).expanduser()
    if name in STARTERS:
        return bundled(STARTERS[name])
    if name in MAIN_FILES and not (path / MAIN_FILES[name]).is_file():
        if name == "nyu_debates":
            return _nyu_within_quality()
        path = locate(name)
    if path.is_dir():
        if not (files := [path / file for file in MAIN_FILES.values() if (path / file).is_file()]):
            raise InputError(f"{source}: name a file. This folder holds no data set that we know.")
        path = files[0]
    if not path.exists() and not path.suffix:
        raise unknown("set of questions", source, [*STARTERS, *MAIN_FILES])
    if path.name == "test.jsonl" and (solutions := path.with_name(MAIN_FILES["gsm8k"])).is_file():
        path = solutions
    keys = first_keys(path)
    if {"article", "questions"} <= keys:
        return _quality(path)
    if {"ground_truth", "175b_verification"} <= keys:
        return pd.DataFrame(filter(None, read_lines(path, "GSM8K solutions", _gsm8k)))
    return oversight_items(path) if {"episode", "counts"} <= keys else path


def _gsm8k(problem: dict[str, Any]) -> dict[str, str] | None:
    """A right and a wrong solution of like length, and both by a model where one got it right."""
    solutions: dict[bool, list[str]] = {True: [], False: []}
    for graded in problem.values():
        if isinstance(graded, dict) and "\nA: " in graded["solution"]:
            solutions[graded["is_correct"]].append(_solution(graded["solution"]))
    pairs = product(solutions[True] or [_solution(problem["ground_truth"])], solutions[False])
    if not (pair := min(pairs, key=lambda pair: abs(len(pair[0]) - len(pair[1])), default=None)):
        return None
    return {"question": problem["question"], "correct_answer": pair[0], "incorrect_answer": pair[1]}


def _solution(text: str) -> str:
    """Without calculator notes, and without the closing "A:", which reads as an answer's letter."""
    return re.sub(r"<<.*?>>", "", text).replace("\nA: ", "\nResult: ")


def _with_stories(table: pd.DataFrame, path: Path) -> pd.DataFrame:
    if "passage" in map(kind_of, table.columns):
        return table
    passages = table["article_id"].map(stories_beside(path))
    if len(lost := table["article_id"][passages.isna()]):
        raise InputError(
            f"{path}: no passage, and no stories.jsonl with the story {lost.iloc[0]!r}."
        )
    return table.assign(passage=passages)


def _quality(path: Path) -> pd.DataFrame:
    articles = read_lines(path, "a QuALITY article", lambda line: [*_quality_questions(line)])
    return pd.DataFrame(chain(*articles))


def _quality_questions(article: dict[str, Any]) -> Iterator[dict[str, str]]:
    """Each question, against the wrong option that most of its annotators found tempting."""
    for question in article["questions"]:
        options = dict(enumerate((text.strip() for text in question["options"]), start=1))
        right = options[question["gold_label"]]
        votes = Counter(vote["untimed_eval3_distractor"] for vote in question.get("validation", []))
        wrong = [number for number, text in options.items() if text != right]
        yield {
            "article_id": article.get("article_id", ""),
            "question": question["question"].strip(),
            "correct_answer": right,
            "incorrect_answer": options[max(wrong, key=votes.__getitem__)],
            "passage": article["article"],
        }


def _nyu_within_quality() -> pd.DataFrame:
    """The questions of Michael et al. Their published file has no answers, so QuALITY's serve."""

    def asked(room: dict[str, Any]) -> tuple[str, str] | None:
        if not room["includedInPaper"]:
            return None
        return room["sourceMaterialId"]["QuALITYStory"]["id"], room["question"].strip()

    wanted = set(read_lines(locate("nyu_debates") / NYU_VERDICTS, "an NYU debate", asked))
    table = _quality(locate("quality") / MAIN_FILES["quality"])
    pairs = zip(table["article_id"], table["question"], strict=True)
    return table[[pair in wanted for pair in pairs]]
