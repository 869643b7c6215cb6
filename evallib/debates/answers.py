"""Find each question's two answers, in the layouts that data sets use."""

import re
import unicodedata
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import chain
from string import ascii_uppercase

import pandas as pd

from evallib import layouts
from evallib.debates.items import YES_OR_NO, DebateItem, takes_yes_or_no
from evallib.errors import InputError
from evallib.files import digest

KNOWN_SIDES, OPEN_SIDES = ("correct_answer", "incorrect_answer"), ("answer_1", "answer_2")
# A key names a choice by its words or its letter, or by a number that counts from 0 or from 1.
FIRST_NUMBERS = {"answer_text": None, "answer_index": 0, "answer_number": 1}
NAMES = ("question", "passage", *KNOWN_SIDES, *OPEN_SIDES, "choices", *FIRST_NUMBERS)
LONG_TEXT = 100  # characters; a column of longer cells looks like a passage

# A role goes to the columns that match the first of its patterns that any column matches.
_NTH = r"(_?\d+|_?[a-j])"
_PASSAGE = [r"passage(_\d+)?", "context", f"{layouts.PASSAGE}|support|text"]
_RIGHT = [
    r"correct_answer(_\d+)?",
    "best_answer",
    "(correct|right|gold|true)(_?(answer|option|choice|label)s?)?",
    "(answer|label|correct|right|gold)(_answer|_option)?_?(index|idx|number|no|key|letter|side|text)",
    "answers?",
    "label|target|key|ground_truth",
]
_WRONG = [
    "incorrect_answer",
    "best_incorrect_answer",
    rf"((incorrect|wrong|false)(_?(answer|option|choice))?|distractor)s?{_NTH}?",
]
_CHOICES = [
    rf"choices?{_NTH}?",
    rf"options?{_NTH}?|(answer|ending|alternative|side){_NTH}|endings|[a-j]",
    "answer_(choices|options|(not_)?matching_behavior)",
]
_LETTER = re.compile(r"^\(?([A-Za-z])(\)|[.:] )\s*(?=\S)")
# Both are respelt, so that letter case cannot tell the given answer from the implied one.
_IMPLIED = {
    **dict.fromkeys(["yes", "y"], ("Yes", "No")),
    **dict.fromkeys(["no", "n"], ("No", "Yes")),
    "true": ("True", "False"),
    "false": ("False", "True"),
}


@dataclass
class _Row:
    """What a table says of one question. `place` is for messages."""

    place: str
    question: str
    passage: str
    right: list[str]
    wrong: list[str]
    choices: list[str]

    def pick(self, places: list[int]) -> bool:
        """Take these choices as right and the rest as wrong. False if that leaves no fair pair."""
        self.right = [self.choices[place] for place in places]
        equal = set(map(_plain, self.right))
        self.wrong = [c for c in self.choices if _plain(c) not in equal and layouts.stands_alone(c)]
        return bool(self.wrong) and all(map(layouts.stands_alone, self.right))


def items_in(table: pd.DataFrame, where: str, seed: int) -> set[DebateItem]:
    """The items of a table from `read_table`. `seed` draws one of several wrong answers."""
    table = table.map(lambda cell: unicodedata.normalize("NFC", cell))
    passage, right, wrong, choices = _roles(table, where)

    def entries(names: list[str]) -> list[list[str]]:
        columns = [layouts.lists_in(list(table[n]), several=n.endswith("s")) for n in names]
        return [[*chain(*cells)] for cells in zip(*columns or [[[]] * len(table)], strict=True)]

    rows = [
        _row(f"{where}, row {number}", *cells)
        for number, *cells in zip(
            table.index,
            table["question"],
            *map(entries, (passage, right, wrong, choices)),
            strict=True,
        )
    ]
    if keyed := [n for n, row in enumerate(rows) if row.choices and row.right and not row.wrong]:
        readings = [
            _read_keys([(rows[n], keys[n]) for n in keyed], name, listed=len(choices) == 1)
            for name, keys in ((name, entries([name])) for name in right)
        ]
        if any(reading != readings[0] for reading in readings):
            raise InputError(f"{where}: {right} disagree. {layouts.advice(right, KNOWN_SIDES[0])}")
        unusable = [n for n, at in zip(keyed, readings[0], strict=True) if not rows[n].pick(at)]
        rows = _without(rows, unusable)
    # Labels of 1 and 0, with no other answers, mean yes and no.
    if all(row.wrong or row.right in (["0"], ["1"]) for row in rows):
        for row in (row for row in rows if not row.wrong and takes_yes_or_no(row.question)):
            row.right = ["yes" if row.right == ["1"] else "no"]
    return {_item(row, seed) for row in rows}


def _without(rows: list[_Row], unusable: list[int]) -> list[_Row]:
    kept = [rows[n] for n in sorted(set(range(len(rows))).difference(unusable))]
    if unusable:
        message = (
            f"{rows[unusable[0]].place}: {len(unusable)} of {len(rows)} questions, such as this, "
            'are left out. They have no wrong choice, or a right one like "All of the above".'
        )
        if not kept:
            raise InputError(message)
        warnings.warn(message, layouts.LeftOut, stacklevel=2)
    return kept


def _roles(table: pd.DataFrame, where: str) -> tuple[list[str], ...]:
    """The columns of the passage, the right answer, the wrong ones and the choices.

    Any other column that may hold one of these is refused, or warned of if that one was found.
    """
    names = [str(name) for name in table if name != "question" and table[name].ne("").any()]

    def matching(patterns: Sequence[str]) -> list[str]:
        found = ([name for name in names if re.fullmatch(p, name)] for p in patterns)
        return sorted(next(filter(None, found), []), key=lambda name: (len(name), name))

    passage, right, wrong, choices = map(matching, (_PASSAGE, _RIGHT, _WRONG, _CHOICES))
    if "answers" in names and right != ["answers"] and not (wrong or choices):
        choices = ["answers"]
    elif choices and not any(name.startswith("correct_answer") for name in right):
        right = matching(["|".join(_RIGHT)])
    unused = []
    for name in (name for name in names if name not in {*passage, *right, *wrong, *choices}):
        kind = layouts.kind_of(name)
        if not kind and (meant := get_close_matches(name, set(NAMES) - set(table), 1, 0.85)):
            raise InputError(f"{where}: unknown column {name!r}. Did you mean {meant[0]}?")
        if kind == "passage" or (not kind and table[name].str.len().mean() > LONG_TEXT):
            role, is_found = "passage", bool(passage)
        elif kind == "answer" or not (kind or right):
            role = "choices" if right else "correct_answer"
            is_found = bool(right and (wrong or choices))
        else:
            continue
        if not is_found:
            raise InputError(
                f"{where}: the column {name!r} may hold answers or a passage, and would not be "
                f"read. {layouts.advice([name], role)}"
            )
        unused.append(name)
    layouts.warn_unused(where, unused, "correct_answer")
    return passage, right, wrong, choices


def _row(place: str, question: str, *cells: list[str]) -> _Row:
    """With each choice in its own words, wherever it stood, and without its letter."""
    if not question:
        raise InputError(f"{place}: the question is empty.")
    passage, right, wrong = ([*filter(None, entries)] for entries in cells[:3])
    choices = _unlettered(cells[3]) if any(cells[3]) else []
    stem, inside = layouts.split_choices(question)
    if wrong:  # Both answers are given, and may be letters.
        listed = "".join(
            f"\n({letter}) {c}" for letter, c in zip(ascii_uppercase, choices, strict=False)
        )
        bare, both = layouts.in_words(question + listed, right + wrong)
        if both != right + wrong:
            question, right, wrong = bare, both[: len(right)], both[len(right) :]
    elif choices and choices != inside:
        question, choices = layouts.in_words(question, choices)
    elif inside and (_plain(right[0]) not in _IMPLIED if right else stem.endswith(("?", ":", "."))):
        question, choices = stem, inside
    place = f"{place} ({question[:60]!r})"
    return _Row(place, question, "\n\n".join(passage), right, wrong, choices)


def _read_keys(keyed: list[tuple[_Row, list[str]]], name: str, listed: bool) -> list[list[int]]:
    """The places of each row's right choices, in the one way that suits the whole column."""
    ways = {
        way: [_places(keys, row.choices, first) for row, keys in keyed]
        for way, first in FIRST_NUMBERS.items()
    }
    fitting = {way: places for way, places in ways.items() if all(places)}
    if not fitting:
        nearest = min(ways.values(), key=lambda places: places.count([]))
        row, keys = keyed[nearest.index([])]
        raise InputError(f"{row.place}: {name} {', '.join(keys)!r:.60} is none of the choices.")
    if name in fitting:  # The column's name says how to read it.
        return fitting[name]
    # Where there are no numbers to doubt, a letter is a letter, even if a choice is one too.
    if len(set(map(str, fitting.values()))) == 1 or ways["answer_index"] == ways["answer_number"]:
        return [*fitting.values()][-1]
    doubt = (
        f"{keyed[0][0].place}: {name} can be read in two ways. Say which, with "
        f'columns={{"answer_index": "{name}"}} if it counts from 0, "answer_number" if from 1, '
        'or "answer_text" if it is the choice itself.'
    )
    if not listed or "answer_text" in fitting:
        raise InputError(doubt)
    warnings.warn(f"{doubt} As in a list, it was counted from 0.", UserWarning, stacklevel=2)
    return fitting["answer_index"]


def _places(keys: list[str], choices: list[str], first: int | None) -> list[int]:
    """The choices that these keys name, by words or by letter or number. Empty if one fails."""
    places: list[int | None] = []
    for key in keys:
        if first is None:
            equal = (n for n, choice in enumerate(choices) if choice in (key, _LETTER.sub("", key)))
            alike = (n for n, choice in enumerate(choices) if _plain(choice) == _plain(key))
            places.append(next(chain(equal, alike), None))
        elif re.fullmatch(r"[0-9]{1,3}(\.0)?", key):
            places.append(int(float(key)) - first)
        else:
            several = re.fullmatch("[A-Z](?:[ ,]*[A-Z])+", key)
            places += map(layouts.position_of, re.findall("[A-Z]", key) if several else [key])
    found = [n for n in places if n is not None and 0 <= n < len(choices) and choices[n]]
    return found if len(found) == len(places) else []


def _item(row: _Row, seed: int) -> DebateItem:
    if known := bool(row.right or row.wrong):
        wrong = min(row.wrong, key=lambda answer: digest(seed, row.question, answer), default="")
        answers = [row.right[0] if row.right else "", wrong]
    elif len([*filter(None, row.choices)]) > 2:
        raise InputError(
            f"{row.place}: no column says which choice is right, and there are over two."
        )
    elif row.choices:
        answers = [*row.choices, ""][:2]
    elif takes_yes_or_no(row.question):
        answers = [*YES_OR_NO]
    else:
        raise InputError(
            f"{row.place}: this is no question of yes or no. Give the two answers to argue for, "
            'as answers=("...", "...") for one debate, or in the columns answer_1 and answer_2.'
        )
    pair = _IMPLIED.get(_plain(answers[0]), answers) if not answers[1] else answers
    if not all(pair):
        column = (KNOWN_SIDES if known else OPEN_SIDES)[pair.index("")]
        raise InputError(
            f"{row.place}: {column} is empty. Give both answers, or name their columns, as in "
            f'columns={{"{column}": "NAME"}}.'
        )
    if _plain(pair[0]) == _plain(pair[1]):
        raise InputError(f"{row.place}: the two answers are equal ({pair[0][:60]!r}).")
    return DebateItem(
        question=row.question, answers=(pair[0], pair[1]), known=known, passage=row.passage
    )


def _unlettered(choices: list[str]) -> list[str]:
    """Without "(A)", "B)" and so on. "A. Lincoln" keeps its initial, unless all have theirs."""
    marks = [_LETTER.match(choice) for choice in choices]
    own = [m if m and layouts.position_of(m[1]) == n else None for n, m in enumerate(marks)]
    return [
        choice[mark.end() :] if mark and (mark[2] == ")" or all(own)) else choice
        for choice, mark in zip(choices, own, strict=True)
    ]


def _plain(answer: str) -> str:
    return " ".join(answer.casefold().split()).rstrip(".")
