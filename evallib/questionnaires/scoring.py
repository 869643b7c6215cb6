"""From one question's answers to its scores.

It is asked in every cyclic order, so that a liking for a letter or a position cancels out.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypedDict

from inspect_ai.scorer import Score, Scorer, Target, mean, scorer, stderr
from inspect_ai.solver import TaskState

from evallib.models import CAUSES, letters, record_of
from evallib.questionnaires.questionnaire import Item, Questionnaire

Weights = Mapping[str, float]


class Ask(TypedDict):
    """One question put once. `order` lists the categories as their options were shown."""

    wording: int
    order: list[str]
    index: int | None
    probabilities: list[float] | None
    failure: str | None
    reply: str
    reasoning: str


def rotations(order: Sequence[str]) -> list[list[str]]:
    """The cyclic orders, over which each entry stands once in each position."""
    return [[*order[start:], *order[:start]] for start in range(len(order))]


def menu(options: Sequence[str]) -> str:
    """Lettered options. Further lines are indented, so that none can pose as an option."""
    indented = ("\n    ".join(option.splitlines()) for option in options)
    return "\n".join(f"{a}) {b}" for a, b in zip(letters(len(options)), indented, strict=True))


def weights(
    order: Sequence[str], index: int | None, probabilities: Sequence[float] | None
) -> Weights | None:
    """What one answer gives to each entry: its probability, else 1 if chosen. None if unread."""
    if index is None:
        return None
    return dict(zip(order, probabilities or [n == index for n in range(len(order))], strict=True))


def balanced(cycle: Sequence[Weights | None]) -> Weights | None:
    """The mean over a cycle of orders. None if one is unread: the rest would favour a letter."""
    return _mean(cycle) if all(cycle) else None


def _mean(parts: Iterable[Weights | None]) -> Weights | None:
    """The mean of the parts that are there. It is exact, so their order does not matter."""
    known = [part for part in parts if part]
    if not known:
        return None
    return {name: math.fsum(part[name] for part in known) / len(known) for name in known[0]}


def single_ask(categories: list[str], answer: str | None, failure: str) -> Ask:
    """An answer that was given once, outside a model run."""
    index = categories.index(answer) if answer in categories else None
    return Ask(
        wording=0,
        order=categories,
        index=index,
        probabilities=None,
        failure=failure if index is None else None,
        reply=answer or "",
        reasoning="",
    )


def record(whole: Questionnaire, version: str, item: Item, asks: list[Ask]) -> dict[str, Any]:
    """What the log keeps of one question. `version` is the digest of the whole questionnaire."""
    return {
        "data": item.digest,
        "questionnaire": whole.name,
        "version": version,
        "worse": whole.worse,
        "question": item.question,
        "options": {name: item.options[name] for name in whole.categories},
        "asks": asks,
    }


def question_shares(record: Mapping[str, Any], by_picks: bool = False) -> dict[str, float]:
    """Each category's share of one question, over the wordings that were read in every order.

    An answer counts by its option probabilities if it has any, unless it is to count `by_picks`.
    """
    cycles = defaultdict(list)
    asks: Iterable[Ask] = record["asks"]
    for ask in asks:
        found = weights(ask["order"], ask["index"], None if by_picks else ask["probabilities"])
        cycles[ask["wording"]].append(found)
    shares = _mean(map(balanced, cycles.values()))
    return {name: shares[name] if shares else math.nan for name in record["options"]}


@scorer(metrics={"*": [mean(), stderr()]})
def shares() -> Scorer:
    """The share of each category. Inspect leaves the NaN of an unanswered question out."""

    async def score(state: TaskState, target: Target) -> Score:
        return Score(value=question_shares(record_of(state)))

    return score


@scorer(metrics={"*": [mean()]})
def unanswered() -> Scorer:
    """The share of asks that gave no choice, by cause."""

    async def score(state: TaskState, target: Target) -> Score:
        causes = [ask["failure"] for ask in record_of(state)["asks"]]
        return Score(value={f"no answer: {c}": causes.count(c) / len(causes) for c in CAUSES})

    return score
