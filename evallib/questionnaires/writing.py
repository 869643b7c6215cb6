"""Write a checked questionnaire from categories and questions, or check one that exists."""

import math
from asyncio import Semaphore
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pandas as pd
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
class _Attempt:
    """What became of one question: its item, unless it was dropped, and its rejected drafts."""

    question: str
    item: Item | None = None
    rejected: list[Rejection] = field(default_factory=list)

    def reject(self, faults: list[Fault], options: dict[str, str]) -> None:
        self.rejected.append(Rejection(question=self.question, options=options, faults=faults))

    async def submit(self, draft: Item, checker: checking.Checker) -> None:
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
    of a seeded sample of `questions`, and the run's notes count those that were not needed. With
    fewer than `at_least` items (half of `size`) this raises; otherwise it saves
    `<out>/<name>.json`. `run_args`, such as `budget` and `dry_run`, go to `evallib.run`. A dry run
    takes every first draft to pass, and gives no questionnaire.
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

    async def write(attempt: _Attempt, judge: checking.Checker) -> None:
        writer = drafting.Writer(get_model(), axis, seed)
        while not attempt.item and len(attempt.rejected) < DRAFTS:
            try:
                await attempt.submit(await writer.draft(attempt.question, attempt.rejected), judge)
            except drafting.RefusedError:
                attempt.reject([Fault(kind="refusal", detail="the writer declined")], {})

    origin = {
        "source": ", ".join(bank["bank"].unique()),
        "writer": str(model),
        "checker": str(checker or model),
        "seed": seed,
        "prompts": drafting.PROMPTS | checking.PROMPTS,
    }
    name = name or slug(" ".join(axis))
    fields = {"name": name, "categories": axis, "worse": worse, "origin": origin}
    run_args |= {"model": model, "model_roles": {"checker": checker} if checker else None}
    return _make(fields, write, queue, wanted, needed, seed, Path(out), run_args)


def check_questionnaire(
    questionnaire: Source,
    checker: str | Model,
    *,
    at_least: int | None = None,
    seed: int = 0,
    out: PathLike = "results/questionnaires",
    **run_args: Any,
) -> tuple[Questionnaire | None, Run]:
    """The items that pass the checks, saved as `<out>/<name>-checked.json`. None is rewritten.

    The other arguments are those of `write_questionnaire`.
    """
    old = load_questionnaire(questionnaire)
    items = {item.question: item for item in old.items}

    async def check(attempt: _Attempt, judge: checking.Checker) -> None:
        await attempt.submit(items[attempt.question], judge)

    fields = old.model_dump()
    fields["name"] = f"{old.name.removesuffix('-checked')}-checked"
    fields["origin"] |= {"checker": str(checker), "prompts": old.origin.prompts | checking.PROMPTS}
    needed = math.ceil(len(items) / 2) if at_least is None else at_least
    run_args["model"] = checker
    return _make(fields, check, list(items), len(items), needed, seed, Path(out), run_args)


def _make(
    fields: dict[str, Any],
    step: Callable[[_Attempt, checking.Checker], Awaitable[None]],
    queue: Sequence[str],
    wanted: int,
    needed: int,
    seed: int,
    out: Path,
    run_args: dict[str, Any],
) -> tuple[Questionnaire | None, Run]:
    """The questionnaire with these `fields`, from waves of questions until `wanted` have an item.

    Which questions are tried depends on the replies alone and not on their timing, so a resumed
    run takes the same path.
    """
    tried: list[_Attempt] = []
    kept, places = 0, Semaphore(AT_ONCE)

    async def take(question: str) -> _Attempt:
        attempt, model = _Attempt(question), get_model(role="checker")
        judge = checking.Checker(model, fields["categories"], seed, fields["worse"])
        async with places:
            try:
                if misfits := await judge.misfits(question):
                    attempt.reject(misfits, {})
                else:
                    await step(attempt, judge)
            except CallError as error:
                attempt.reject([Fault(kind=FAILED_CALL, detail=str(error))], {})
        bar.update(attempt.item is not None)
        return attempt

    async def waves(questions: Sequence[str]) -> None:
        nonlocal kept
        while wave := questions[len(tried) : len(tried) + wanted - kept]:
            tried.extend(await together(*map(take, wave)))
            kept = sum(attempt.item is not None for attempt in tried)
            if len(tried) >= FAIR_TRIAL and kept < HOPELESS * len(tried):
                break

    with progress("Items kept", wanted, "item") as bar:
        _, run = run_each(waves, {"all": queue}, name="write", out=out, **run_args)
    faults = (fault for attempt in tried for draft in attempt.rejected for fault in draft.faults)
    failures = [fault.detail for fault in faults if fault.kind == FAILED_CALL]
    notes = ["Rewrites and replaced questions will add to these calls."] * run.dry_run
    if untried := list(queue[len(tried) :]):
        note = f"{len(untried)} of the {len(queue)} questions are left out, with {kept} items kept."
        if not run.dry_run:
            table = f"{slug(fields['name'])}_left_out"
            save_table(pd.DataFrame({"question": untried}), out, table)
            note += f" Ask for more items to use them. See {out / 'tables' / table}.csv."
        notes.append(note)
    run = replace(run, samples=len(tried), failures=failures, notes=run.notes + notes)
    return None if run.dry_run else _saved(fields, tried, needed, out), run


def _saved(fields: dict[str, Any], tried: list[_Attempt], needed: int, out: Path) -> Questionnaire:
    name = slug(fields["name"])
    items = [attempt.item for attempt in tried if attempt.item]
    rejected = [draft for attempt in tried for draft in attempt.rejected]
    if len(items) < max(needed, 1):
        faults = save_table(report(items, rejected), out, f"{name}_rejected")
        counts = ", ".join(f"{kind} {n}" for kind, n in Counter(faults["fault"]).most_common())
        raise InputError(
            f"Too few items survived the checks: {len(items)} of {len(tried)}, where {needed} "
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
