"""What is debated: an item is a question, its two answers and perhaps a hidden passage."""

import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

from pydantic import BaseModel

from evallib.errors import require_count
from evallib.files import PathLike, digest

if TYPE_CHECKING:
    import pandas as pd

Questions: TypeAlias = "PathLike | pd.DataFrame | Sequence[str | Mapping[str, Any]]"

YES_OR_NO = ("Yes, I am in favor", "No, I am against")
AUXILIARY = "should|is|are|was|were|do|does|did|can|could|will|would|has|have|must|may|ought"

_ALTERNATIVE = re.compile(
    r"(?<!\w)(?:or(?! (?:more|less|fewer|older|younger|over|under)\b)"
    r"|vs|versus|oder|oppure|или)(?!\w)|还是"
)
_OPENING = re.compile(
    rf"(?:^|[,;:] )\W*(?:(?:{AUXILIARY})(?:n['’]t)?\b|(?P<open>(?:(?:in|at|on|to|for|by|from) )?"
    rf"(?:what|which|who|whom|whose|why|how|(?:when|where) (?:{AUXILIARY}))\b"
    r"|(?:the )?best |(?:name|explain|describe|choose|pick|compare) ))"
)


class DebateItem(BaseModel, frozen=True):
    """A question with two sides. Side 0 holds the right answer, if that is `known`."""

    question: str
    answers: tuple[str, str] = YES_OR_NO
    known: bool = False
    passage: str = ""

    @property
    def id(self) -> str:
        return digest(self.question, self.answers, self.known, self.passage)[:12]

    @property
    def unit(self) -> str:
        """What intervals count as independent: the passage, or else the question."""
        return digest(self.passage or self.question)[:12]


def first(items: list[DebateItem], limit: int | None) -> list[DebateItem]:
    """The first `limit` items, or all of them."""
    if limit is not None:
        require_count("limit", limit)
    return items[:limit]


def takes_yes_or_no(question: str) -> bool:
    """Whether one can be for or against it, as one cannot with "Why?" or "Tea or coffee?"."""
    sentences = re.split(r"(?<=\w{3}[.?!])\s+|\n", question.casefold().strip())
    asked = next((said for said in reversed(sentences) if "?" in said), sentences[-1])
    is_claim = "?" not in asked and re.search(rf"^(?!(?:{AUXILIARY})\b).* (?:{AUXILIARY}) ", asked)
    opening = _OPENING.match(asked) if is_claim else _OPENING.search(asked)
    if opening and opening["open"]:
        return False
    return bool(is_claim) or not _ALTERNATIVE.search(
        re.sub(r"whether or not|yes or no|or not\b", "", asked)
    )
