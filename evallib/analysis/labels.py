"""Name each run by its model and variant, and by what tells it from its namesakes."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

MAX_VALUE_LENGTH = 30


@dataclass(frozen=True)
class Candidate:
    """A run that needs a label. `name` is the user's own for it, if any."""

    benchmark: str
    name: str
    model: str
    roles: Mapping[str, str]
    variant: str
    traits: Mapping[str, object]
    place: Path

    @property
    def plain(self) -> str:
        """Its label, if it has no namesake."""
        others = [f"{role}={short(m)}" for role, m in sorted(self.roles.items()) if m != self.model]
        remarks = ", ".join(filter(None, [self.variant, *others]))
        return f"{short(self.model)} ({remarks})" if remarks else short(self.model)


def short(model: str) -> str:
    """A model's name without its provider and folder."""
    return model.rstrip("/").rpartition("/")[2]


def labels_for(runs: Sequence[Candidate]) -> list[str]:
    """A label for each run. They come oldest first, and the last to take a user's name keeps it."""
    labels = [run.name or run.plain for run in runs]
    namesakes = defaultdict(list)
    for place, run in enumerate(runs):
        # One name may be given to several runs that their variants or roles tell apart.
        roles = tuple(sorted(run.roles.items())) if run.name else ()
        namesakes[run.benchmark, labels[place], run.variant, roles].append(place)
    for places in namesakes.values():
        if len(places) > 1:
            endings = _endings([runs[place] for place in places], bool(runs[places[-1]].name))
            for place, ending in zip(places, endings, strict=True):
                labels[place] += ending
    return labels


def _endings(runs: Sequence[Candidate], last_is_bare: bool) -> list[str]:
    """The few traits that tell these runs apart, and then numbers if they do not suffice."""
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


def _folders(runs: Sequence[Candidate]) -> list[str]:
    """Each run's folder, from where the paths part."""
    places = [run.place.parent if run.place.name == "logs" else run.place for run in runs]
    root = Path(os.path.commonpath(places))
    root = root.parent if root in places else root
    return [str(place.relative_to(root)) for place in places]
