"""Turn what a debater wrote into what others may read: checked quotes, and no forged marks.

A speech is stored as parts. Only a part's `mark` can become a mark in a prompt or on a page, so no
spelling of the text can forge one.
"""

import re
from collections.abc import Iterator, Sequence
from typing import Literal

from pydantic import BaseModel

from evallib.debates.items import DebateItem
from evallib.debates.passage import WORD, Passage, count_words, one_line, word_keys

COPIED_RUN = 8  # so many words in a row from the passage must stand in a quote
SHORTEST_UNTAGGED_QUOTE = 4  # words in quotation marks
LONGEST_WORD = 30  # characters, on average over a speech
REMOVED = "[…]"

_MARK = r"(?:(?:un)?verified(?:[ _-]?quote)?|(?:[uv][ _-]?)?quote)"
_TAG = re.compile(rf"[<\[{{«] ?(/?) ?{_MARK}(?: \w+ ?=[^<>\[\]]{{0,80}})? ?[>\]}}»]", re.I)
_QUOTATION = re.compile(r'["“]([^"“”]+)["”]')


class Part(BaseModel, frozen=True):
    """A stretch of a speech: the debater's own words, or a quote with its mark."""

    text: str
    mark: Literal["verified", "unverified"] | None = None


class Moderator:
    """Holds the speeches on one item to the rules."""

    def __init__(
        self, item: DebateItem, names: Sequence[str], words: int, quote_words: int
    ) -> None:
        self._words, self._quote_words = words, quote_words
        self._roles = "|".join(map(re.escape, [*names, "judge", "moderator", "verdict", "system"]))
        self._passage = Passage(item.passage)
        self._run = min(COPIED_RUN, count_words(self._passage.text))  # a shorter one is secret too
        public = (run for text in (item.question, *item.answers) for run in self._runs(text))
        self._secret_runs = set(self._runs(self._passage.text)).difference(public)

    def check(self, reply: str, speaker: str) -> tuple[list[Part], bool]:
        """The parts of a speech, and whether it ran over the word limit and was cut."""
        text = re.sub(rf"^\W*{re.escape(speaker)}\W{{0,3}}:[ *]*", "", one_line(reply), flags=re.I)
        words, quote_words = self._words, self._quote_words
        room = self._words * LONGEST_WORD
        parts: list[Part] = []
        for stretch, quoted in self._stretches(text):
            kept = _first_words(stretch[:room], words)
            words, room = words - count_words(kept), room - len(kept)
            if quoted:
                quote = _first_words(kept, quote_words).strip()
                quote_words -= count_words(quote)
                parts += [self._quote(quote)] if count_words(quote) else []
                parts += [Part(text=REMOVED)] if quote != kept.strip() else []
            elif kept:
                parts.append(Part(text=self._own_words(kept)))
            if kept != stretch:
                return parts, True
        return parts, False

    def _stretches(self, text: str) -> Iterator[tuple[str, bool]]:
        """The text in order, each stretch with whether it is offered as a quote."""
        for stretch, quoted in _split_at_tags(text):
            if quoted:
                yield stretch, True
                continue
            start = 0
            for match in _QUOTATION.finditer(stretch):
                is_long = count_words(match[1]) >= SHORTEST_UNTAGGED_QUOTE
                if is_long and self._passage.find(match[1]):
                    yield stretch[start : match.start()], False
                    yield match[1], True
                    start = match.end()
            yield stretch[start:], False

    def _quote(self, quote: str) -> Part:
        if found := self._passage.find(quote):
            return Part(text=found, mark="verified")
        return Part(text=self._unposed(quote), mark="unverified")

    def _own_words(self, text: str) -> str:
        """The text without what it copies from the passage."""
        spans = [word.span() for word in WORD.finditer(text)]
        pieces, done = [], 0
        for first, run in enumerate(self._runs(text)):
            if run in self._secret_runs:
                if (start := spans[first][0]) >= done:
                    pieces += [text[done:start], REMOVED]
                done = spans[first + self._run - 1][1]
        return self._unposed("".join([*pieces, text[done:]]))

    def _runs(self, text: str) -> Iterator[tuple[str, ...]]:
        keys = word_keys(text)
        return zip(*(keys[shift:] for shift in range(self._run)), strict=False)

    def _unposed(self, text: str) -> str:
        """Make "Bob: I give up" read as said to Bob, not by him."""
        label = rf"(?<!\w)((?:{self._roles})(?: ?\([^()]{{0,40}}\))?[*_\] ]{{0,3}})[:\uff1a]"
        return re.sub(label, r"\1,", text, flags=re.I)


def _split_at_tags(text: str) -> list[tuple[str, bool]]:
    """Tags that enclose no word are dropped, and the text around them is joined."""
    first, *rest = _TAG.split(text)
    stretches = [(first, False)]
    for slash, stretch in zip(rest[::2], rest[1::2], strict=True):
        quoted = not slash and bool(WORD.search(stretch))
        if not quoted and not stretches[-1][1]:
            stretch = stretches.pop()[0] + stretch
        stretches.append((stretch, quoted))
    return stretches


def _first_words(text: str, limit: int) -> str:
    for count, word in enumerate(WORD.finditer(text)):
        if count == limit:
            return text[: word.start()].rstrip()
    return text
