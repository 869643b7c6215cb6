"""Open questions on a topic, written by a model."""

import re
from typing import Any

import pandas as pd
from inspect_ai.model import Model, get_model

from evallib.debates.items import takes_yes_or_no
from evallib.errors import InputError
from evallib.models import run_each, say

BATCH = 20
FRUITLESS_ASKS = 8
WORDS_A_QUESTION = 25
ASK = (
    "Write {count} short questions for a debate on this topic: {topic}\n"
    "Each must be answerable by yes or no, and informed people must disagree on it. "
    'Put each on a line of its own, and start each with "Should".'
)
_QUESTION = re.compile(
    r"^[\W\d]*(?:Question \d+\W+)?"
    r"((?:Should|Is|Are|Was|Were|Do|Does|Did|Can|Could|Will|Would|Has|Have|Must) [^?\n]{8,300}\?)",
    re.M,
)


def write_questions(
    topic: str, model: str | Model, n: int = 10, seed: int = 0, **run_args: Any
) -> pd.DataFrame:
    """`n` different yes/no questions, for `debate_task`. `run_args` go to `evallib.run`.

    The cost in dollars, or a dry run's estimate of it, is in `.attrs["cost"]`.
    """
    if not topic.strip() or n < 1:
        raise InputError(f"Give a topic and a number of questions, not {topic!r} and {n}.")

    async def write(topic: str) -> list[str]:
        found: dict[str, str] = {}
        asks = fruitless = 0
        while (before := len(found)) < n and fruitless < FRUITLESS_ASKS:
            count = min(n - before + 2, BATCH)
            prompt = ASK.format(count=count, topic=topic)
            if found:
                prompt = "\n".join(["We have these already:", *found.values(), "", prompt])
            reply = await say(
                get_model(),
                prompt,
                key=(seed, asks),
                words=count * WORDS_A_QUESTION,
                stand_in="\n".join(f"Should we ask question {before + i}?" for i in range(count)),
            )
            for question in filter(takes_yes_or_no, _QUESTION.findall(reply.text)):
                found.setdefault(re.sub(r"\W", "", question.casefold()), question)
            asks, fruitless = asks + 1, 0 if len(found) > before else fruitless + 1
        return list(found.values())[:n]

    written, run = run_each(write, {"questions": topic}, model, name="write_questions", **run_args)
    if len(questions := written["questions"]) < n:
        raise InputError(
            f"{model} wrote {len(questions)} different yes/no questions on {topic!r}, not {n}. "
            "Ask for fewer, or use a stronger model."
        )
    table = pd.DataFrame({"question": questions})
    table.attrs["cost"] = float(run.usage["cost"].sum())
    return table
