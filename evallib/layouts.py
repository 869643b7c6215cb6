"""What a table's columns and cells mean, for debate items, questionnaires and question banks."""

import ast
import json
import re
import warnings
from collections.abc import Mapping, Sequence
from string import ascii_uppercase as LETTERS
from typing import Literal

from evallib.errors import InputError, check_known
from evallib.files import parse_json

Columns = Mapping[str, str | Sequence[str]] | Sequence[str] | str | None
Kind = Literal["answer", "passage", "remark"]

QUESTION_ALIASES = dict.fromkeys(
    [
        "questions",
        "question_text",
        "prompt",
        "query",
        "stem",
        "problem",
        "input",
        "motion",
        "claim",
        "statement",
        "text",
    ],
    "question",
)
PASSAGE = r"(passage|context|story|article|paragraph|document|background|premise)(_text|_\d+)?"
# A column is of the kind of the last of these words in its name.
_KINDS: dict[Kind, str] = {
    "answer": "answer|label|option|choice|(?:in)?correct|right|wrong|distractor|target|gold|truth"
    "|solution|key|response|completion|ending|alternative",
    "passage": "passage|context|story|article|paragraph|document|background|premise|text|body"
    "|content|excerpt|snippet|evidence|scenario|situation|sentence|input",
    "remark": "q?id|uuid|idx|index|no|number|row|unnamed|note|comment|remark|rationale|explanation"
    "|justification|reason|reasoning|feedback|description|topic|theme|subject|category|domain|tag"
    "|type|kind|difficulty|level|source|bank|split|url|website|title|author|date|version|status"
    "|language|game|other|meta|metadata|revision|revised",
}
_STRING = r"""(?:'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+")"""
_PRINTED_LIST = re.compile(rf"\[(?:\s*+{_STRING}\s*+,?)*+\]")
_FIRST_CHOICE = re.compile(r"(?<!\S)(?=(\(?)([Aa])(\)|[.:](?=\s)))")
_AROUND_CHOICES = re.compile(r"\b(?:Answer )?(?:Choices|Options|Answers):\Z|\bAnswer:\Z", re.I)
_REFERS_TO_OTHERS = re.compile(
    r"\b(?:of the above|(?:[Aa]ll|[Nn]one) of these(?: options)?\W*$"
    r"|(?:[Bb]oth|[Ee]ither) \(?[A-Ha-h]\)? (?:and|or)\b)|^\(?[A-H]\)? and \(?[A-H]\)?$"
)


class LeftOut(UserWarning):
    """A column or a row of a user's table was not used."""


def plain_name(column: object) -> str:
    """A column's name in lower case with underscores."""
    return re.sub(r"[\s_-]+", "_", str(column).strip().lower())


def parse_columns(columns: Columns, known: Sequence[str] = ()) -> dict[str, list[str]]:
    """The user's columns under each of our names, which must be `known` ones if any are given.

    From a command line they may come as JSON, or as `question=Prompt,passage=article`.
    """
    if isinstance(columns, str):
        columns = parse_json(columns, "columns") if "{" in columns else columns.split(",")
    found: dict[str, list[str]] = {}
    for entry in columns.items() if isinstance(columns, Mapping) else filter(None, columns or ()):
        pair = entry if isinstance(entry, tuple) else re.split("[=:]", str(entry), maxsplit=1)
        if len(pair) != 2 or pair[1] in (None, "", []):
            raise InputError(f'columns must be like {{"question": "Prompt"}}, not {columns!r}.')
        owns = pair[1] if isinstance(pair[1], list | tuple) else [pair[1]]
        found.setdefault(str(pair[0]).strip(), []).extend(map(str, owns))
    check_known("name in columns", found if known else (), [*known, "ignore"])
    return found


def kind_of(name: str) -> Kind | None:
    """What a column's name says that it holds, if anything."""
    for word in reversed(re.findall(r"[^\W\d_]+", name)):
        for kind, words in _KINDS.items():
            if re.fullmatch(f"(?:{words})s?", word):
                return kind
    return None


def advice(names: Sequence[str], our_name: str) -> str:
    """How to say what these columns hold."""
    ignored = json.dumps({"ignore": list(names[:10])}, ensure_ascii=False)
    used = json.dumps({our_name: names[0]}, ensure_ascii=False)
    return f"Name what to use, as in columns={used}, or leave it out with columns={ignored}."


def warn_unused(where: object, names: Sequence[str], our_name: str) -> None:
    """Say that these columns, if there are any, were not read."""
    if names:
        listed = ", ".join(map(repr, names[:10]))
        message = f"{where}: the column {listed} is not used. {advice(names, our_name)}"
        warnings.warn(message, LeftOut, stacklevel=2)


def lists_in(cells: Sequence[str], several: bool = False) -> list[list[str]]:
    """The entries of each cell: those of a list, or else the cell itself.

    A list as Python prints it counts only in a column of such lists, since an answer may be code.
    Cells that are meant to hold `several` entries may also part them by a mark.
    """
    filled = list(filter(None, cells))
    printed = all(map(_PRINTED_LIST.fullmatch, filled))
    marks = (mark for mark in "\n|;" if several and any(mark in cell for cell in filled))
    mark = next(marks, "\0")

    def entries(cell: str) -> list[str]:
        try:
            if cell.startswith(('["', '{"')) and (several or cell.startswith("[")):
                found = json.loads(cell)
                return [str(x) for x in (found.values() if isinstance(found, dict) else found)]
            if printed:
                return [ast.literal_eval(text).strip() for text in re.findall(_STRING, cell)]
        except (ValueError, SyntaxError, RecursionError):
            return [cell]
        lettered = split_choices(cell)[1] if several else []
        return lettered or [entry.strip() for entry in cell.split(mark)]

    return [entries(cell) for cell in cells]


def split_choices(question: str) -> tuple[str, list[str]]:
    """A question without the lettered choices that it ends with, and those choices."""
    for start in list(_FIRST_CHOICE.finditer(question))[:-10:-1]:
        before, letter, after = start.groups()
        rest, choices = question[start.end() :], []
        for number, name in enumerate(LETTERS if letter == "A" else LETTERS.lower()):
            if (
                len(
                    parts := re.split(
                        rf"(?<!\S){re.escape(before + name + after)}", rest, maxsplit=1
                    )
                )
                < 2
            ):
                break
            choices += [parts[0].strip()] if number else []
            rest = parts[1]
        if choices:
            stem, last = (
                _AROUND_CHOICES.sub("", t.strip()) for t in (question[: start.end()], rest)
            )
            return stem.strip(), [*choices, last.strip()]
    return question, []


def position_of(answer: str) -> int | None:
    """Which choice an answer such as "B", "(b)" or "B." names, from 0. None for any other text."""
    found = re.fullmatch(r"\(?([A-Za-z])[).]?", answer)
    return LETTERS.index(found[1].upper()) if found else None


def in_words(question: str, answers: Sequence[str]) -> tuple[str, list[str]]:
    """If the answers are letters of choices in the question: the bare question, and their words.

    An answer whose letter has no choice becomes empty.
    """
    stem, choices = split_choices(question)
    places = [place for place in map(position_of, answers) if place is not None]
    if len(places) < len(answers) or not (choices or all("(" in answer for answer in answers)):
        return question, list(answers)
    return stem, [choices[place] if place < len(choices) else "" for place in places]


def stands_alone(choice: str) -> bool:
    """Whether a choice makes sense without the others, as "All of the above" does not."""
    return bool(choice) and not _REFERS_TO_OTHERS.search(choice)
