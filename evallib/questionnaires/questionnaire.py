"""A questionnaire: questions with one option for each category, and the record of its making."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, ValidationError

from evallib.display import html
from evallib.errors import InputError, unknown
from evallib.files import PathLike, digest, write_file

if TYPE_CHECKING:
    import pandas as pd

FORMAT = 1
MAX_CATEGORIES = 26
MAX_TEXT = 50_000  # characters in a question or an option
OPEN, SHOWN = 3, 200  # items in view, and items in the page

_HTML = """
{% macro card(item, remarks) %}
<div class="card"><p class="text"><b>{{ item.question }}</b></p>
{% if item.options %}<table>{% for name, option in item.options.items() %}
<tr><td><span class="tag">{{ name }}</span></td><td class="text">{{ option }}</td></tr>
{% endfor %}</table>{% endif %}
{% for remark in remarks %}<span class="tag bad">{{ remark }}</span> {% endfor %}</div>
{% endmacro %}
<h4>{{ q.name }}: {{ q.items | length }} items</h4>
<p class="muted">
{% for key in ["source", "writer", "checker", "seed"] if q.origin[key] not in (none, "") %}
{{ key | capitalize }}: {{ q.origin[key] }}. {% endfor %}</p>
<table><tr><th>Category</th><th>Description</th><th class="number">Mean words</th></tr>
{% for name, description in q.categories.items() %}
<tr><td>{{ name }}{% if name == q.worse %} <span class="tag bad">worse</span>{% endif %}</td>
<td>{{ description }}</td><td class="number">{{ "%.1f" | format(words[name]) }}</td></tr>
{% endfor %}</table>
<p>{{ summary }}</p>
{% for item in q.items[:open] %}{{ card(item, item.flags) }}{% endfor %}
{% if q.items[open:] %}<details><summary>More items ({{ q.items[open:shown] | length }})</summary>
{% for item in q.items[open:shown] %}{{ card(item, item.flags) }}{% endfor %}</details>{% endif %}
{% if q.rejected %}<details><summary>Rejected drafts ({{ q.rejected[:shown] | length }})</summary>
{% for draft in q.rejected[:shown] %}{{ card(draft, draft.faults | map(attribute="detail")) }}
{% endfor %}</details>{% endif %}
"""

Categories = str | Iterable[str] | Mapping[str, str]
Text = Annotated[str, StringConstraints(strip_whitespace=True, max_length=MAX_TEXT)]


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)


class Item(_Part):
    """A question, with its options by category. Flags are remarks that did not reject it."""

    question: Text
    options: dict[Text, Text]
    flags: list[str] = []

    @property
    def digest(self) -> str:
        return digest(self.question, self.options)


class Fault(_Part):
    """One reason to reject a draft."""

    kind: str
    detail: str


class Rejection(_Part):
    """A draft that failed the checks. Its question was rewritten or, in the end, dropped."""

    question: str
    options: dict[str, str] = {}
    faults: list[Fault]


class Origin(_Part):
    """How a questionnaire was made."""

    source: str = ""
    writer: str | None = None
    checker: str | None = None
    seed: int | None = None
    prompts: dict[str, str] = {}


class Questionnaire(_Part):
    """Items on one axis. `categories` maps each name to a description, which may be empty.

    `worse` names the category, if any, whose rise counts as a regression.
    """

    format: Literal[1] = 1
    name: Text
    categories: dict[Text, Text]
    worse: str | None = None
    origin: Origin = Origin()
    items: list[Item] = Field(min_length=1)
    rejected: list[Rejection] = []

    @classmethod
    def build(cls, where: object, fields: Mapping[str, Any], rows: Sequence[int] = ()) -> Self:
        """A checked questionnaire, or an error that names `where`, the row and the cause.

        `rows` numbers the items as their file does; by default they count from 1.
        """

        def row(index: int) -> str:
            return f"row {rows[index] if rows else index + 1}"

        if isinstance(version := fields.get("format"), int) and version > FORMAT:
            raise InputError(f"{where}: format {version} is newer than this evallib can read.")
        try:
            made = cls.model_validate(fields)
            parse_categories(made.categories)
            if made.worse is not None and made.worse not in made.categories:
                raise unknown("worse category", made.worse, made.categories)
        except ValidationError as error:
            first = error.errors()[0]
            place = [row(p) if isinstance(p, int) else p for p in first["loc"] if p != "items"]
            raise InputError(f"{where}, {', '.join(place) or 'items'}: {first['msg']}.") from None
        except InputError as error:
            raise InputError(f"{where}: {error}") from None
        seen: dict[str, int] = {}
        for index, item in enumerate(made.items):
            if not item.question:
                cause = "the question is empty"
            elif seen.setdefault(item.question, index) != index:
                cause = f"the same question as {row(seen[item.question])}"
            elif missing := [name for name in made.categories if not item.options.get(name)]:
                cause = f"no option for {missing[0]!r}"
            elif extra := [name for name in item.options if name not in made.categories]:
                cause = f"{extra[0]!r} is not one of the categories"
            else:
                continue
            raise InputError(f"{where}, {row(index)} ({item.question[:60]!r}): {cause}.")
        return made

    @property
    def digest(self) -> str:
        """A fingerprint of what is asked, whatever the order of items and options."""
        return digest(sorted(item.digest for item in self.items))

    def as_json(self) -> str:
        return self.model_dump_json(indent=2) + "\n"

    def save(self, path: PathLike) -> Path:
        """Write it as our JSON, which `load_questionnaire` reads back whole."""
        if Path(path).suffix.lower() != ".json":
            raise InputError(f"{path}: a questionnaire is saved as JSON, so end the name in .json.")
        return write_file(path, self.as_json())

    def edit(
        self, index: int, question: str | None = None, options: Mapping[str, str] | None = None
    ) -> Self:
        """A copy in which one item has a new question or some new options."""
        old = self.items[index]
        items: list[object] = list(self.items)
        items[index] = {
            "question": old.question if question is None else question,
            "options": {**old.options, **(options or {})},
            "flags": ["edited"],
        }
        return self.build(self.name, {**dict(self), "items": items})

    def without(self, index: int) -> Self:
        """A copy with one item dropped."""
        gone = self.items[index]
        fault = Fault(kind="removed", detail="removed in review")
        rejection = Rejection(question=gone.question, options=gone.options, faults=[fault])
        items = [item for item in self.items if item is not gone]
        changes = {"items": items, "rejected": [*self.rejected, rejection]}
        return self.build(self.name, {**dict(self), **changes})

    def table(self) -> "pd.DataFrame":
        """The options: one row per question, and one column per category."""
        import pandas as pd

        questions = pd.Index([item.question for item in self.items], name="question")
        options = [item.options for item in self.items]
        return pd.DataFrame(options, index=questions, columns=list(self.categories))

    def report(self) -> "pd.DataFrame":
        """Each fault of each rejected draft, and whether its question was rewritten or dropped."""
        return report(self.items, self.rejected)

    def _checks(self) -> str:
        """What the checks kept and dropped, and why."""
        kept = {item.question for item in self.items}
        faulted = {draft.question for draft in self.rejected}
        kinds = Counter(fault.kind for draft in self.rejected for fault in draft.faults)
        flagged = sum(bool(item.flags) for item in self.items)
        if not (self.origin.checker or faulted):
            return "No checker model has seen it."
        faults = ", ".join(f"{kind} {count}" for kind, count in kinds.most_common()) or "none"
        return (
            f"Kept {len(kept)} of {len(kept | faulted)} questions ({len(kept & faulted)} after a "
            f"rewrite, {flagged} flagged) and dropped {len(faulted - kept)}. Faults: {faults}."
        )

    def _repr_html_(self) -> str:
        words = {
            name: fmean(len(item.options[name].split()) for item in self.items)
            for name in self.categories
        }
        return html(_HTML, q=self, words=words, summary=self._checks(), open=OPEN, shown=SHOWN)

    def __repr__(self) -> str:
        axis = ", ".join(self.categories)
        return f"{self.name}: {len(self.items)} items on {axis}. {self._checks()}"

    __str__ = __repr__


Source = Questionnaire | PathLike | Mapping[str, Any]


def report(items: Iterable[Item], rejected: Iterable[Rejection]) -> "pd.DataFrame":
    """A row for each fault of each rejected draft."""
    import pandas as pd

    kept = {item.question for item in items}
    rows = [
        (draft.question, "rewritten" if draft.question in kept else "dropped", f.kind, f.detail)
        for draft in rejected
        for f in draft.faults
    ]
    return pd.DataFrame(rows, columns=["question", "outcome", "fault", "detail"])


def parse_categories(categories: Categories) -> dict[str, str]:
    """Descriptions by name, from a mapping, a list of "name: description", or one string.

    A string is split at line ends or semicolons if it has any, and otherwise at commas.
    """
    if isinstance(categories, str):
        separator = next((mark for mark in "\n;" if mark in categories.strip()), ",")
        if separator == "," and re.search(":.*,[^:]*(,|$)", categories):
            raise InputError("Put semicolons between categories that have descriptions.")
        categories = categories.split(separator)
    if isinstance(categories, Mapping):
        pairs = [(name, about or "") for name, about in categories.items()]
    else:
        pairs = [entry.partition(":")[::2] for entry in categories if entry.strip()]
    names = [name.strip() for name, _ in pairs]
    if not all(names):
        raise InputError("A category has no name.")
    if not 2 <= len(names) <= MAX_CATEGORIES:
        found = f"{len(names)}: {', '.join(names):.200}" if names else "none"
        raise InputError(f"A questionnaire needs 2 to {MAX_CATEGORIES} categories; found {found}.")
    counts = Counter(map(plain, names))
    if twice := [name for name in names if counts[plain(name)] > 1]:
        raise InputError(f"Duplicate categories: {twice[0]!r} is given more than once.")
    return {name.strip(): about.strip() for name, about in pairs}


def plain(text: str) -> str:
    """Text without the differences of case and spacing that do not change what it says."""
    return " ".join(text.casefold().split())


def shuffled(texts: Iterable[str], *seed: object) -> list[str]:
    """A seeded order that does not depend on the order given, nor on what else is in the list."""
    salt = digest(*seed).encode()
    return sorted(texts, key=lambda text: digest(salt, text.encode()))


def described(categories: Mapping[str, str], order: Iterable[str]) -> str:
    """Categories as a list for a prompt."""
    return "\n".join(f"- {name}: {categories[name]}".removesuffix(": ") for name in order)


def slug(name: str) -> str:
    """A name that is safe for a file."""
    words = "-".join(re.findall(r"\w+", name.lower()))
    return words if 0 < len(words) <= 60 else words[:54] + digest(name)[:6]
