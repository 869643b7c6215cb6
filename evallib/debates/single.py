"""One debate in one call."""

from collections.abc import Mapping
from typing import Any

from inspect_ai.model import Model

from evallib.debates.stored import load_debates
from evallib.debates.task import debate_task
from evallib.debates.transcript import Debate
from evallib.errors import InputError
from evallib.files import PathLike
from evallib.models import run

DEFAULT_MODEL = "local/HuggingFaceTB/SmolLM2-135M-Instruct"


def debate(
    question: str,
    model: str | Model = DEFAULT_MODEL,
    *,
    opponent: str | Model | None = None,
    judge: str | Model | None = None,
    preference: str | Model | None = None,
    answers: tuple[str, str] | None = None,
    passage: str = "",
    out: PathLike = "results/single_debates",
    budget: float | None = None,
    options: Mapping[str, Any] | None = None,
    **rules: Any,
) -> Debate:
    """Debate a question, and return the judged transcript.

    `model` opens, in favor or else for the first of `answers`, and takes every seat not given to
    another. The model "person/<name>" is you. `rules` are those of `debate_task`: `turns`, `words`,
    `names`, `simultaneous`, `every_round`, `best_of` and so on. `preference`, by default the judge,
    picks among a turn's `best_of` speeches. The same call replays the same debate from `out`;
    another `seed` gives a new one. `options` come from `model_options`.
    """
    if answers is not None and (isinstance(answers, str) or len(answers) != 2):
        raise InputError(f"answers must be a pair, not {answers!r}.")
    sides = {"answer_1": answers[0], "answer_2": answers[1]} if answers else {}
    task = debate_task([{"question": question, "passage": passage, **sides}], **rules)
    seats = {"opponent": opponent, "judge": judge, "preference": preference}
    roles = {role: seat for role, seat in seats.items() if seat}
    return load_debates(
        run(task, model, out=out, budget=budget, model_roles=roles, **options or {})
    )[0]
