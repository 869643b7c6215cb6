"""A questionnaire: questions with one option for each category, and the record of its making."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, ValidationError

from evallib.errors import InputError, unknown
from evallib.files import PathLike, digest, write_file

if TYPE_CHECKING:
    import pandas as pd

FORMAT = 1
MAX_CATEGORIES = 26
MAX_TEXT = 50_000  # characters in a question or an option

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

    def _repr_html_(self) -> str:
        from evallib.questionnaires.views import questionnaire_html

        return questionnaire_html(self)

    def __repr__(self) -> str:
        from evallib.questionnaires.views import checks_summary

        axis = ", ".join(self.categories)
        return f"{self.name}: {len(self.items)} items on {axis}. {checks_summary(self)}"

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
