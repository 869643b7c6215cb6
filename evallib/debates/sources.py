"""Tables of questions from the starter items, public data sets and a user's own files."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any

import pandas as pd

from evallib.datasets import locate
from evallib.debates.lines import first_keys, read_lines
from evallib.debates.oversight import oversight_items
from evallib.errors import InputError, unknown
from evallib.files import PathLike, bundled
from evallib.tables import SUFFIXES, read_table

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
ALIASES = {
    "questions": "question",
    "context": "passage",
    "story": "passage",
    **dict.fromkeys(["best_answer", "right_answer", "correct", "answer"], "correct_answer"),
    **dict.fromkeys(["best_incorrect_answer", "wrong_answer", "incorrect"], "incorrect_answer"),
}


def read_source(source: PathLike) -> pd.DataFrame:
    """The unchecked rows of a named set, a file, or the folder of a data set."""
    name, path = str(source).lower(), Path(source).expanduser()
    if name in STARTERS:
        return _read_file(bundled(STARTERS[name]))
    if name in MAIN_FILES and not (path / MAIN_FILES[name]).is_file():
        if name == "nyu_debates":
            return _nyu_within_quality()
        path = locate(name)
    if path.is_dir():
        for file in MAIN_FILES.values():
            if (path / file).is_file():
                return _read_file(path / file)
        raise InputError(f"{source}: name a file. This folder holds no data set that we know.")
    if not path.exists() and not path.suffix:
        raise unknown("set of questions", source, [*STARTERS, *MAIN_FILES])
    return _read_file(path)


def names_a_source(text: str) -> bool:
    return text.lower() in STARTERS | MAIN_FILES or text.lower().endswith(SUFFIXES)


def _read_file(path: Path) -> pd.DataFrame:
    if path.name == "test.jsonl" and (solutions := path.with_name(MAIN_FILES["gsm8k"])).is_file():
        path = solutions
    keys = first_keys(path)
    if {"article", "questions"} <= keys:
        articles = read_lines(path, "a QuALITY article", lambda line: list(_quality(line)))
        return pd.DataFrame(row for rows in articles for row in rows)
    if {"ground_truth", "175b_verification"} <= keys:
        return pd.DataFrame(filter(None, read_lines(path, "GSM8K solutions", _gsm8k)))
    if {"episode", "counts"} <= keys:
        return oversight_items(path)
    table = read_table(path, required=["question"], aliases=ALIASES)
    if "article_id" in table and "passage" not in table:
        return _with_stories(table, path.with_name("stories.jsonl"))
    return table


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
    if not path.is_file():
        raise InputError(f"The questions have an article_id but no passage, and {path} is missing.")
    stories = read_table(path, required=["article_id", "text"])
    passages = table["article_id"].map(
        dict(zip(stories["article_id"], stories["text"], strict=True))
    )
    if passages.isna().any():
        raise InputError(f"{path} has no story {table['article_id'][passages.isna()].iloc[0]!r}.")
    return table.assign(passage=passages)


def _quality(article: dict[str, Any]) -> Iterator[dict[str, str]]:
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
    table = read_source("quality")
    pairs = zip(table["article_id"], table["question"], strict=True)
    return table[[pair in wanted for pair in pairs]]
