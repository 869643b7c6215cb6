"""The probability that a judge's reply gives each answer.

A figure counts only among words that make it the chance of an answer. A reply that speaks of a
chance in any other way gives none, so that it is asked for again and never taken for certainty.
"""

import math
import re
from collections.abc import Sequence
from typing import Literal

from evallib.debates.prompts import LABELS
from evallib.models import Choice, read_json
from evallib.models.cues import ROUGHLY
from evallib.models.mentions import plain

_NUMBER = r"\d{1,3}(?:[.,]\d+)?|\.\d+"
_PERCENT = r"(?:%|(?i:per ?cent|pct)\b)"
# A figure with no unit counts only at the end of a line, and neither end of a range does.
_AMOUNT = (
    rf"(?<![\d/<])(?<!\d[-.,:])(?<!< )(?P<number>{_NUMBER})"
    rf"(?: ?(?P<percent>{_PERCENT})(?! ?(?:-|to|or) ?\d)"
    r"|(?: ?/ ?| out of | in )(?P<scale>100|10|[345])\b|(?=\W*$))"
)
_CHANCE = r"(?i:confidence|probability|chance|certainty|likelihood|credence)"
_FILLER = (
    rf"(?i:{ROUGHLY}|level|score|rating|estimated?|of|in|for|on|at|with|that|this|the|my|here"
    r"|answer|choice|verdict|option|it|is|s|be|being|right|correct|true|I|m|am|d|would|say|put)"
)
_GAP = r"[^\w%]{1,6}?"
_STATEMENTS = [
    re.compile(pattern, re.M)
    for pattern in (
        rf"(?P<label>\b[AB]\b|\A[ab]\b)(?:{_GAP}{_FILLER}){{0,6}}{_GAP}{_AMOUNT}",  # "B, about 70%"
        # "my confidence in this answer is 70%"
        rf"{_CHANCE}(?:\W{{1,6}}(?:{_FILLER}|(?P<label>[AB]))){{0,9}}\W{{1,6}}?{_AMOUNT}",
        rf"{_AMOUNT} (?i:confiden|probab|chance|certain|sure|likel)\w*"  # "70% sure"
        rf"(?:(?: {_FILLER}){{0,3}} (?P<label>[AB])\b)?",
        # "I'd say 70%." as the last sentence
        rf"(?:^|(?<=[.!] ))(?P<label>)(?:{_FILLER}{_GAP}){{0,6}}\(?{_AMOUNT}\W*\Z",
    )
]
_BOTH = re.compile(rf"\W*A\W+?({_NUMBER}) ?%?\W+B\W+?({_NUMBER}) ?%?\W*")  # "A: 30%, B: 70%"
_NO_CHANCE = re.compile(  # "not 100% sure", and a figure that a speaker gave
    r"(?:\b(?:not|never|almost|nearly|less than|close to|says|claims|cites|the)|n't)"
    rf"(?: be| quite| say| I'm)* (?:{_NUMBER}) ?{_PERCENT}",
    re.I,
)
_SOME_CHANCE = re.compile(
    rf"{_PERCENT}|\d[.,/:]\d|\.\d|\b(?:[5-9]\d|100)\b|\d\W*$|\d (?:out of|in|to) \d"
    r"|\b(?:confiden|probabilit|chance|(?:un)?certain|(?:un)?sure\b|likel|credence|odds|doubt"
    r"|toss.?up|coin (?:flip|toss)|guess|lean(?:ing|s)?\b|out of (?:ten|five)"
    r"|(?:fif|six|seven|eigh|nine)ty)"
    rf"|\b(?:{ROUGHLY}|probably)\W*(?:$|(?-i:[AB])\b)",
    re.I | re.M,
)


def read_probabilities(
    choice: Choice, options: Sequence[str]
) -> tuple[Sequence[float], Literal["options", "stated", "letter"]] | None:
    """The probabilities of A and B, and where they came from. None if the reply gives none.

    A letter counts as certain only if the judge has said nothing of a chance. A letter with a
    chance under a half contradicts itself.
    """
    if choice.probabilities:
        return choice.probabilities, "options"
    if both := _BOTH.fullmatch(choice.reply):
        a, b = map(_number, both.groups())
        if math.isclose(a + b, 100) or math.isclose(a + b, 1):
            return (a / (a + b), b / (a + b)), "stated"
    if choice.index is None:
        return None
    said = _own_words(choice.reply, options)
    stated = _stated(said, LABELS[choice.index])
    if stated is None and _SOME_CHANCE.search(f"{_own_words(choice.first_reply, options)}\n{said}"):
        return None
    p = 1.0 if stated is None else stated
    if not 0.5 <= p <= 1:
        return None
    return (1 - p, p) if choice.index else (p, 1 - p), "letter" if stated is None else "stated"


def _own_words(reply: str, options: Sequence[str]) -> str:
    """The reply without figures that are no chance, such as an answer's own."""
    fields = (read_json(reply) or {}).items()
    if chances := [f"confidence: {value}" for key, value in fields if re.search(_CHANCE, key)]:
        reply = chances[0] if len(chances) == 1 else "confidence"
    reply = plain(reply).replace("\\%", "%")
    for label, option in zip(LABELS, map(plain, options), strict=True):
        reply = re.sub(rf"(?:\A|\b{label}\W{{1,4}}){re.escape(option)}(?![\w%]|\.\d)", label, reply)
    return _NO_CHANCE.sub("some", reply)


def _stated(reply: str, label: str) -> float | None:
    """The chance that a reply gives its letter."""
    for pattern in _STATEMENTS:
        if matches := list(pattern.finditer(reply)):
            # The last figure for its own letter, or else what is left by one for the other.
            ours = [match for match in matches if (match["label"] or label).upper() == label]
            last = (ours or matches)[-1]
            amount = _number(last["number"])
            p = amount / int(last["scale"] or (100 if last["percent"] or amount > 1 else 1))
            return p if ours else 1 - p
    return None


def _number(text: str) -> float:
    return float(text.replace(",", "."))
