"""Name each run by its model and variant, and by what tells it from its namesakes."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

from evallib.analysis.runs import RunLog

MAX_VALUE_LENGTH = 30


def short(model: str) -> str:
    """A model's name without its provider and folder."""
    return model.rstrip("/").rpartition("/")[2]


def labelled(runs: list[RunLog]) -> list[RunLog]:
    """These runs, which come oldest first, each with a label and in the order of showing."""
    namesakes = defaultdict(list)
    for run in runs:
        roles = tuple(sorted(run.roles.items()))
        others = [f"{role}={short(model)}" for role, model in roles if model != run.model]
        remarks = ", ".join(filter(None, [run.variant, *others]))
        run.label = run.name or short(run.model) + (remarks and f" ({remarks})")
        # One name may be given to several runs that their variants or roles tell apart.
        namesakes[run.benchmark, run.label, run.variant, roles if run.name else ()].append(run)
    for alike in namesakes.values():
        for run, ending in zip(alike, _endings(alike), strict=True):  # A lone run gets none.
            run.label += ending
    return sorted(runs, key=lambda run: (run.began, _natural(run.label), run.benchmark))


def _natural(label: str) -> list[str | int]:
    """A key that puts step-200 before step-1000."""
    parts = re.split(r"([0-9]+)", label.casefold())
    return [int(part) if place % 2 else part for place, part in enumerate(parts)]


def _endings(runs: Sequence[RunLog]) -> list[str]:
    """The few traits that tell these runs apart, and then numbers if they do not suffice."""
    last_is_bare = bool(runs[-1].name)  # The last to take a user's name keeps it.
    traits = [
        {**run.traits, "folder": folder} for run, folder in zip(runs, _folders(runs), strict=True)
    ]
    names = [*dict.fromkeys(name for run in runs for name in run.traits), "folder"]
    columns = [_column(name, [own.get(name) for own in traits]) for name in names]
    endings = [""] * len(runs)
    # First any one trait that is enough, but the folder only if nothing else is.
    for column in sorted(columns[:-1], key=lambda column: -len(set(column))) + columns[-1:]:
        longer = [ending + text for ending, text in zip(endings, column, strict=True)]
        if len(set(longer)) > len(set(endings)):
            endings = longer
    counts, seen = Counter(endings), Counter[str]()
    for place, ending in enumerate(endings):
        if counts[ending] > 1 or (last_is_bare and not ending):
            seen[ending] += 1
            endings[place] += f" #{seen[ending]}"
    return [*endings[:-1], ""] if last_is_bare else endings


def _column(name: str, values: Sequence[object]) -> list[str]:
    """` name=value` for each run that has the trait. A digest says nothing to a reader."""
    texts = ["" if value is None else " ".join(str(value).split()) for value in values]
    if any(re.fullmatch("[0-9a-f]{12,}", text) for text in texts):
        return [""] * len(texts)
    if max(map(len, texts)) > MAX_VALUE_LENGTH:
        given = set(filter(None, texts))
        shared = os.path.commonprefix(list(given)) if len(given) > 1 else ""  # noqa: RUF071
        start = max(shared.rfind(" "), shared.rfind("/"), len(shared) - MAX_VALUE_LENGTH // 2) + 1
        texts = [text and "…" * bool(start) + _cut(text[start:]) for text in texts]
    return [text and f" {name}={text}" for text in texts]


def _cut(text: str) -> str:
    return text if len(text) <= MAX_VALUE_LENGTH else text[: MAX_VALUE_LENGTH - 1].rstrip() + "…"


def _folders(runs: Sequence[RunLog]) -> list[str]:
    """Each run's folder, from where the paths part."""
    places = [run.place.parent if run.place.name == "logs" else run.place for run in runs]
    root = Path(os.path.commonpath(places))
    root = root.parent if root in places else root
    return [str(place.relative_to(root)) for place in places]
