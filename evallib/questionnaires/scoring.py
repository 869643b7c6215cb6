"""From the record of one question's answers to its scores."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any, TypedDict

from inspect_ai.scorer import Score, Scorer, Target, mean, scorer, stderr
from inspect_ai.solver import TaskState

from evallib.models import CAUSES, record_of
from evallib.questionnaires import orders
from evallib.questionnaires.questionnaire import Item, Questionnaire


class Ask(TypedDict):
    """One question put once. `order` lists the categories as their options were shown."""

    wording: int
    order: list[str]
    index: int | None
    probabilities: list[float] | None
    failure: str | None
    reply: str
    reasoning: str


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
        found = orders.weights(
            ask["order"], ask["index"], None if by_picks else ask["probabilities"]
        )
        cycles[ask["wording"]].append(found)
    shares = orders.mean(map(orders.balanced, cycles.values()))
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
