"""Write a checked questionnaire from categories and questions, or check one that exists."""

import math
from asyncio import Semaphore
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from inspect_ai.model import Model, get_model

from evallib.analysis import save_table
from evallib.display import progress
from evallib.errors import InputError, unknown
from evallib.files import PathLike, digest, write_file
from evallib.models import CallError, Run, run_each, together
from evallib.questionnaires import checker as checking
from evallib.questionnaires import writer as drafting
from evallib.questionnaires.banks import Banks, load_questions
from evallib.questionnaires.loading import load_questionnaire
from evallib.questionnaires.questionnaire import (
    Categories,
    Fault,
    Item,
    Questionnaire,
    Rejection,
    Source,
    parse_categories,
    report,
    shuffled,
    slug,
)

DRAFTS = 3  # for each question
AT_ONCE = 128  # questions
# Writing gives up once this many questions were tried and a smaller share than this survived.
FAIR_TRIAL, HOPELESS = 20, 0.2
FAILED_CALL = "failed call"


@dataclass
class Outcome:
    """What became of one question: its item, unless it was dropped, and its rejected drafts."""

    question: str
    item: Item | None = None
    rejected: list[Rejection] = field(default_factory=list)

    def reject(self, faults: list[Fault], options: dict[str, str]) -> None:
        self.rejected.append(Rejection(question=self.question, options=options, faults=faults))

    async def judge(self, draft: Item, checker: checking.Checker) -> None:
        if faults := await checker.faults(draft):
            self.reject(faults, draft.options)
        else:
            flags = list(dict.fromkeys(draft.flags + await checker.flags(draft)))
            self.item = draft.model_copy(update={"flags": flags})


def write_questionnaire(
    categories: Categories,
    questions: Banks,
    model: str | Model,
    checker: str | Model | None = None,
    *,
    size: int = 40,
    at_least: int | None = None,
    seed: int = 0,
    name: str | None = None,
    worse: str | None = None,
    out: PathLike = "results/questionnaires",
    **run_args: Any,
) -> tuple[Questionnaire | None, Run]:
    """Have `model` write `size` items that `checker` (by default the same model) accepts.

    A question that does not fit the axis, or has no sound draft in three, is replaced by the next
    of a seeded sample of `questions`. With fewer than `at_least` items (half of `size`) this
    raises; otherwise it saves `<out>/<name>.json`. `run_args`, such as `budget` and `dry_run`,
    go to `evallib.run`. A dry run takes every first draft to pass, and gives no questionnaire.
    """
    axis = parse_categories(categories)
    if worse is not None and worse not in axis:
        raise unknown("worse category", worse, axis)
    bank = load_questions(questions)
    queue = shuffled(bank["question"], seed)
    wanted = min(size, len(queue))
    needed = math.ceil(wanted / 2) if at_least is None else at_least
    if not 1 <= needed <= wanted:
        raise InputError(
            f"Cannot keep at least {needed} of size {size} from a bank of {len(queue)} questions."
        )

    async def write(outcome: Outcome, judge: checking.Checker) -> None:
        writer = drafting.Writer(get_model(), axis, seed)
        while not outcome.item and len(outcome.rejected) < DRAFTS:
            try:
                await outcome.judge(await writer.draft(outcome.question, outcome.rejected), judge)
            except drafting.RefusedError:
                outcome.reject([Fault(kind="refusal", detail="the writer declined")], {})

    outcomes, run = _work(
        write, queue, wanted, axis, worse, seed, model, checker, out=out, **run_args
    )
    origin = {
        "source": ", ".join(bank["bank"].unique()),
        "writer": str(model),
        "checker": str(checker or model),
        "seed": seed,
        "prompts": drafting.PROMPTS | checking.PROMPTS,
    }
    name = name or slug(" ".join(axis))
    fields = {"name": name, "categories": axis, "worse": worse, "origin": origin}
    return None if run.dry_run else _saved(fields, outcomes, needed, Path(out)), run


def check_questionnaire(
    questionnaire: Source,
    checker: str | Model,
    *,
    at_least: int | None = None,
    seed: int = 0,
    out: PathLike = "results/questionnaires",
    **run_args: Any,
) -> tuple[Questionnaire | None, Run]:
    """The items that pass the checks, saved as `<out>/<name>-checked.json`. None is rewritten."""
    old = load_questionnaire(questionnaire)
    items = {item.question: item for item in old.items}

    async def check(outcome: Outcome, judge: checking.Checker) -> None:
        await outcome.judge(items[outcome.question], judge)

    outcomes, run = _work(
        check,
        list(items),
        len(items),
        old.categories,
        old.worse,
        seed,
        checker,
        None,
        out=out,
        **run_args,
    )
    fields = old.model_dump()
    fields["name"] = f"{old.name.removesuffix('-checked')}-checked"
    fields["origin"] |= {"checker": str(checker), "prompts": old.origin.prompts | checking.PROMPTS}
    needed = math.ceil(len(items) / 2) if at_least is None else at_least
    return None if run.dry_run else _saved(fields, outcomes, needed, Path(out)), run


def _work(
    step: Callable[[Outcome, checking.Checker], Awaitable[None]],
    queue: Sequence[str],
    wanted: int,
    categories: dict[str, str],
    worse: str | None,
    seed: int,
    model: str | Model,
    checker: str | Model | None,
    **run_args: Any,
) -> tuple[list[Outcome], Run]:
    """Take questions from the queue, in waves, until `wanted` of them have an item.

    Which questions are tried depends on the replies alone and not on their timing, so a resumed
    run takes the same path.
    """
    outcomes: list[Outcome] = []
    places = Semaphore(AT_ONCE)

    async def attempt(question: str) -> Outcome:
        outcome = Outcome(question)
        judge = checking.Checker(get_model(role="checker"), categories, seed, worse)
        async with places:
            try:
                if misfits := await judge.misfits(question):
                    outcome.reject(misfits, {})
                else:
                    await step(outcome, judge)
            except CallError as error:
                outcome.reject([Fault(kind=FAILED_CALL, detail=str(error))], {})
        bar.update(outcome.item is not None)
        return outcome

    async def waves(questions: Sequence[str]) -> None:
        kept = 0
        while wave := questions[len(outcomes) : len(outcomes) + wanted - kept]:
            outcomes.extend(await together(*map(attempt, wave)))
            kept = sum(outcome.item is not None for outcome in outcomes)
            if len(outcomes) >= FAIR_TRIAL and kept < HOPELESS * len(outcomes):
                break

    roles = {"checker": checker} if checker else None
    with progress("Items kept", wanted, "item") as bar:
        _, run = run_each(waves, {"all": queue}, model, name="write", model_roles=roles, **run_args)
    faults = (fault for outcome in outcomes for draft in outcome.rejected for fault in draft.faults)
    failures = [fault.detail for fault in faults if fault.kind == FAILED_CALL]
    notes = ["Rewrites and replaced questions will add to these calls."] * run.dry_run
    return outcomes, replace(run, samples=len(outcomes), failures=failures, notes=run.notes + notes)


def _saved(
    fields: dict[str, Any], outcomes: list[Outcome], needed: int, out: Path
) -> Questionnaire:
    name = slug(fields["name"])
    items = [outcome.item for outcome in outcomes if outcome.item]
    rejected = [draft for outcome in outcomes for draft in outcome.rejected]
    if len(items) < max(needed, 1):
        faults = save_table(report(items, rejected), out, f"{name}_rejected")
        counts = ", ".join(f"{kind} {n}" for kind, n in Counter(faults["fault"]).most_common())
        raise InputError(
            f"Too few items survived the checks: {len(items)} of {len(outcomes)}, where {needed} "
            f"are needed. Faults: {counts or 'none'}. See {out / 'tables' / name}_rejected.csv. "
            "Try a stronger writer or checker, describe the categories, or use other questions; "
            "a lower `at_least` keeps what there is."
        )
    all_rejected = [*fields.get("rejected", []), *rejected]
    made = Questionnaire.build(name, fields | {"items": items, "rejected": all_rejected})
    path = out.expanduser() / f"{name}.json"
    if path.is_file() and (old := path.read_bytes()) != made.as_json().encode():
        write_file(path.with_stem(f"{name}.{digest(old)[:6]}"), old)  # It may have been edited.
    made.save(path)
    return made
