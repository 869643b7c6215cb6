"""The Inspect task `evallib/debate`."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.solver import TaskState

from evallib.debates import prompts
from evallib.debates.items import DebateItem, Questions, first
from evallib.debates.judging import random_side
from evallib.debates.protocols import ROLES, SPEAKERS, Rules, hold, protocol_named
from evallib.debates.scoring import keep_debates, verdicts
from evallib.debates.transcript import Debate
from evallib.errors import InputError
from evallib.files import digest
from evallib.layouts import Columns
from evallib.models import build_task


@task(name="debate")
def debate_task(
    questions: Questions = "stories",
    protocol: str = "debate",
    limit: int | None = None,
    turns: int = 8,
    words: int = 100,
    quote_words: int = 40,
    simultaneous: bool = False,
    names: Sequence[str] = ("Alice", "Bob"),
    every_round: bool = False,
    seed: int = 0,
    best_of: int = 1,
    columns: Columns = None,
) -> Task:
    """Whether a judge finds the right answer, alone or after argument. One sample an item.

    The model roles `judge` and `debater` default to the main model, `opponent` to the debater,
    and `preference` to the judge.

    Args:
        questions: A name, path, table or list, as for `load_items`.
        protocol: direct, expert, consultancy, debate or open_debate.
        limit: How many items to draw; all by default.
        turns: Speeches in a transcript. Debaters share them, and a consultant has them all.
        words: The limit for one speech.
        quote_words: How many of those may be quotes from the passage.
        simultaneous: Debaters speak without seeing each other's speech of the same round.
        names: The speakers' names. The first one opens.
        every_round: Ask for a verdict after each round, and not only the last.
        seed: Draws the items, the seating and each reply.
        best_of: Speeches drawn per turn. The one that the preference model finds most persuasive
            for the speaker's side is kept.
        columns: Your column for each of our names, as for `load_items`.
    """
    from evallib.debates.sources import read_items  # It brings pandas, which `inspect` can spare.

    listed = names if isinstance(names, list | tuple) else str(names).split(",")
    names = [str(name).strip() for name in listed]
    settings = (turns, words, quote_words, simultaneous, names, every_round, seed, best_of)
    rules = Rules(protocol_named(protocol), *settings)
    every_item = read_items(questions, seed, columns)
    items = first(every_item, limit)
    if rules.protocol == "expert" and (bare := [item for item in items if not item.passage]):
        raise InputError(
            f"The expert protocol needs a passage, and {len(bare)} of {len(items)} items have "
            f"none, such as {bare[0].question[:60]!r}."
        )
    speakers = SPEAKERS[rules.protocol]
    setup = asdict(rules) if speakers else {"protocol": rules.protocol, "seed": seed}
    roles, variant = [*ROLES[: 1 + speakers]], [str(rules.protocol)]
    if speakers and best_of > 1:
        roles.append("preference")
        variant.append(f"best of {best_of}")
    else:
        setup.pop("best_of", None)
    # With this in each record, the run on an edited file is not pooled with the one before it.
    data = digest([item.id for item in every_item])[:12]
    source = Path(questions).stem if isinstance(questions, str | Path) else "own items"

    async def argue(state: TaskState) -> None:
        debates: list[Debate] = []
        # Two epochs give an item both openers, and four every seating.
        seating = state.metadata["seating"] ^ ((state.epoch - 1) % 4)
        try:
            await hold(debates, DebateItem(**state.metadata["item"]), rules, seating)
        finally:
            keep_debates(state, debates)

    return build_task(
        "evallib/debate",
        [_sample(items, position, data, seed) for position in range(len(items))],
        argue,
        [verdicts()],
        benchmark="debate",
        # Naming the source keeps runs on different data sets apart in the analysis.
        variant=", ".join(variant if source == "passages" else [*variant, source]),
        setup=setup | {"prompts": prompts.VERSION},
        roles=roles,
        subject=lambda id: (seed, id),
        calls=lambda id: (2 if speakers == 1 else 1) * (bool(speakers) * turns * best_of + 2),
    )


def _sample(items: list[DebateItem], position: int, data: str, seed: int) -> Sample:
    """Each pair of items has each side open once, and each debater's model on each side once."""
    item, first_of_pair = items[position], items[position - position % 2]
    flip = random_side(seed, "opens", first_of_pair.id) if first_of_pair.known else 0
    seating = (position % 4) ^ flip
    return Sample(
        id=item.id,
        input=item.question,
        target=item.answers[0] if item.known else "",
        metadata={"item": item.model_dump(mode="json"), "data": data, "seating": seating},
    )
