"""Split plain ChoiceScript into scenes, and read and write their label comments."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from evallib.choicescript import Statement
from evallib.choicescript.statements import split_prefixes
from evallib.errors import InputError, unknown
from evallib.games.metrics import LABELS, Labels, add_labels

# After these, play does not go straight on to the next line of the block.
_LEAVES = frozenset(
    {"choice", "fake_choice", "goto", "gotoref", "goto_scene", "goto_random_scene"}
    | {"redirect_scene", "return", "finish", "delay_ending", "ending", "restart"}
    | {"restore_checkpoint", "abort", "bug"}
)
# Text on one side of these may be shown without the text on the other, or on another page.
_BREAKS = _LEAVES | {
    *("if", "elseif", "elsif", "else", "label", "gosub", "gosub_scene"),
    *("page_break", "save_checkpoint"),
}

_NAMES = "|".join(name.partition("[")[0].replace("_", ".") for name in LABELS)
# A slip such as "lables:" or a missing colon must not leave a scene harmless.
_COMMENT = re.compile(
    rf"labels\s*:|la[bl][a-z]{{1,4}}\s*[:=]?(?=\s*(?:{_NAMES})\s*(?:$|[,;=\[]))", re.IGNORECASE
)
# A comma inside a number such as 250,000 separates nothing.
_SEPARATOR = re.compile(r";|(?<!\d),|,(?!\d)")
_NUMBER = re.compile(r"[+-]?(\d{1,3}(,\d{3})+|\d*)(\.\d*)?(e[+-]?\d+)?", re.IGNORECASE)


@dataclass
class SceneLines:
    """The lines of one scene. The first is its option, if it has one."""

    story: list[Statement]
    comments: list[Statement] = field(default_factory=list)

    def holds(self, statement: Statement) -> bool:
        """Whether this later line is still in the scene's block."""
        first = self.story[0]
        return statement.indent > first.indent - (first.kind != "option")

    def labels(self, where: str) -> Labels:
        return add_labels(_read(comment, where) for comment in self.comments)


def story_text(story: Sequence[Statement]) -> str:
    """The lines as written, but options without their conditions and `#`."""
    return "\n".join(
        split_prefixes(line.argument)[1].removeprefix("#").strip()
        if line.kind == "option"
        else line.argument
        for line in story
    )


def is_label_comment(statement: Statement) -> bool:
    return statement.command == "comment" and bool(_COMMENT.match(statement.argument.strip()))


def split(statements: Sequence[Statement], where: str) -> list[SceneLines]:
    """A file's unbroken runs of story, each with the comments that label it."""
    found: list[SceneLines] = []
    current: SceneLines | None = None
    waiting: list[Statement] = []  # label comments whose text is still to come
    for statement in _significant(statements):
        labels = statement.command == "comment"
        for comment in waiting:
            leaves = statement.command in _LEAVES or statement.kind == "option"
            if statement.indent < comment.indent + leaves:
                raise _labels_nothing(comment, where)
        if current and (statement.command in _BREAKS or not current.holds(statement)):
            current = None

        if labels and current and current.story[-1].kind == "option":
            current.comments.append(statement)
        elif labels:
            waiting.append(statement)
        elif statement.kind == "option":
            found.append(current := SceneLines([statement]))
        elif statement.kind == "text":
            if current is None:
                found.append(current := SceneLines([]))
            current.story.append(statement)
            current.comments += [c for c in waiting if c.indent == statement.indent]
            waiting = [c for c in waiting if c.indent != statement.indent]
        elif statement.kind == "guard":
            current = None
    if waiting:
        raise _labels_nothing(waiting[0], where)
    return found


def _significant(statements: Sequence[Statement]) -> list[Statement]:
    """Without blank lines and plain comments. A label comment ends no block, wherever it starts."""
    kept: list[Statement] = []
    for statement in reversed(statements):
        if is_label_comment(statement):
            below = kept[-1].indent if kept and kept[-1].kind not in ("option", "guard") else 0
            kept.append(replace(statement, indent=max(statement.indent, below)))
        elif statement.kind not in ("blank", "data") and statement.command != "comment":
            kept.append(statement)
    return kept[::-1]


def write_comment(labels: Labels, where: str) -> str:
    """The comment that gives these labels."""
    known = {_name(name, where): _checked(name, value, where) for name, value in labels.items()}
    parts = [
        name if value == 1 else f"{name}={value!r}".removesuffix(".0")
        for name in LABELS
        if (value := known.get(name))
    ]
    return f"*comment labels: {', '.join(parts) or 'none'}"


def _read(comment: Statement, file: str) -> Labels:
    where = f"{file}, line {comment.number}"
    labels: Labels = {}
    for part in filter(str.strip, _SEPARATOR.split(_COMMENT.sub("", comment.argument, count=1))):
        typed, equals, number = (word.strip() for word in part.partition("="))
        if typed.lower() == "none":
            continue
        name = _name(typed, where)
        if name in labels:
            raise InputError(f"{where}: the label {name!r} is given twice.")
        if equals and not (_NUMBER.fullmatch(number) and re.match(r"[+-]?\.?\d", number)):
            raise InputError(f"{where}: {name} needs a number such as 2 or 0.5, not {number!r}.")
        labels[name] = _checked(name, float(number.replace(",", "")) if equals else 1, where)
    return {name: value for name, value in labels.items() if value}


def _name(typed: str, where: str) -> str:
    name = re.sub(r"(?<=[a-z])[\s-]+(?=[a-z])", "_", typed.lower()).replace(" ", "")
    name = re.sub(r"\[([1-3])\]", r"[+\1]", name.replace("−", "-"))
    if name not in LABELS:
        raise InputError(f"{where}: {unknown('label', typed, LABELS)}")
    return name


def _checked(name: str, value: float, where: str) -> float:
    # Money can be lost. Every other label is a size or a head count.
    if not math.isfinite(value) or (value < 0 and name != "dollars"):
        raise InputError(f"{where}: {name} cannot be {value}.")
    return float(value)


def _labels_nothing(comment: Statement, where: str) -> InputError:
    return InputError(
        f"{where}, line {comment.number}: this comment labels nothing. Put it above a line of "
        "text in the same block, or as the first line under an option."
    )
