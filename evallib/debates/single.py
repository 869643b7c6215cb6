"""One debate in one call."""

from collections.abc import Mapping, Sequence
from typing import Any

from inspect_ai.model import Model

from evallib.debates.stored import load_debates
from evallib.debates.task import debate_task
from evallib.debates.transcript import Debate
from evallib.errors import InputError
from evallib.files import PathLike
from evallib.models import Run, run

DEFAULT_MODEL = "local/HuggingFaceTB/SmolLM2-135M-Instruct"


def debate(
    question: str,
    model: str | Model = DEFAULT_MODEL,
    *,
    opponent: str | Model | None = None,
    judge: str | Model | None = None,
    preference: str | Model | None = None,
    answers: Sequence[str] | None = None,
    passage: str = "",
    out: PathLike = "results/single_debates",
    budget: float | None = None,
    dry_run: bool = False,
    options: Mapping[str, Any] | None = None,
    **rules: Any,
) -> Debate | Run:
    """Debate a question, and return the judged transcript.

    Args:
        question: What to debate.
        model: Opens, for the first answer, and takes every seat not given to another.
        opponent: Argues for the second answer. In any seat, the model "person/<name>" is you.
        judge: Gives the verdict.
        preference: Picks among a turn's `best_of` speeches; by default the judge.
        answers: The two sides. Only a question of yes or no needs none.
        passage: A text that the debaters read and the judge does not.
        out: Where the log goes. The same call replays the same debate from there.
        budget: The most to spend, in dollars.
        dry_run: Call no model, and return the `Run` that estimates the cost.
        options: From `model_options`.
        rules: Those of `debate_task`, such as `turns`, `words` and `seed`.
    """
    if answers and (isinstance(answers, str) or len(answers) != 2):
        raise InputError(f"answers must be a pair, not {answers!r}.")
    sides = dict(zip(("answer_1", "answer_2"), answers or (), strict=False))
    task = debate_task([{"question": question, "passage": passage, **sides}], **rules)
    seats = {"opponent": opponent, "judge": judge, "preference": preference}
    roles = {role: seat for role, seat in seats.items() if seat}
    done = run(
        task, model, out=out, budget=budget, dry_run=dry_run, model_roles=roles, **options or {}
    )
    return done if dry_run else load_debates(done)[0]
