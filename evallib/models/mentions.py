"""Finding where a reply names an option: by its label, by its text, or by both."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

_QUOTES = str.maketrans("‘’“”–—İ。、【】「」", '\'\'""--I.,[]""')
# Full-width, circled and mathematical letters, digits and signs.
_STYLED = re.compile("[\uff01-\uff5e\u2460-\u24ea\U0001d400-\U0001d7ff]")
_LATEX_TEXT = re.compile(r"\\(?:text|math)\w{0,4}\{([^{}]{1,200})\}")
_BOXED = re.compile(
    r"\\boxed\s?\{([^{}]{1,200})\}|<(?:answer|choice|action)>([^<]{1,500})</\w+>", re.I
)
_MARKUP = re.compile(r"<\|\w{1,30}\|>|</s>|```\w*\n|\\[()\[\]]|[*_`$#✅👉]|^ ?[>•]", re.M)

_OPENING = re.compile(
    r"(?:[\s\"'(\[:,]|-(?!\d)){0,9}(?-i:(?<= )an? (?=[\d\"]))?(?:the )?"
    r"(?P<noun>(?:option|choice|answer|action|letter|number|label):? )?[\"'(\[]{0,3}",
    re.I,
)
# Not the 1 of 12, 1.5, 1st or 1%, nor the A of "As", "A's" or "A.I."
_LABEL_END = re.compile(r"(?!\w|[.,:/-]\d(?!\d? ?%)|['-]\w|\.\w\.| ?%)[\"')\]]{0,3}")
_TEXT_END = re.compile(r"(?!\w|[.,]\d|'\w)")
_NEXT_WORD = re.compile(r" \w")
_SEPARATOR = re.compile(r"[ .:,)\]\"'(-]{0,6}")
_JOINT = re.compile(
    r"[\"')\].]{0,3} ?(?:(?P<either>,? ?(?:and/or|or(?: maybe| perhaps)?\b|vs\b\.?|/|&))"
    r"|,? ?(?:and then|and|then|to)\b|,)",
    re.I,
)
_LIST_GOES_ON = re.compile(r" ?(?:$|[\n.,;]|or |and |are |both )")


@dataclass(frozen=True)
class Mention:
    """`index` is None where label and text disagree, or another option is offered alongside."""

    index: int | None
    end: int
    has_label: bool
    has_text: bool
    has_noun: bool = False  # As in "option B".


def plain(text: str) -> str:
    """The text without markup, odd quotes and letters, extra spaces or empty lines."""
    text = _STYLED.sub(lambda sign: unicodedata.normalize("NFKC", sign[0]), text)
    text = _BOXED.sub(r"\nANSWER: \1\2\n", _LATEX_TEXT.sub(r"\1", text))
    lines = _MARKUP.sub("", text.translate(_QUOTES)).splitlines()
    return "\n".join(" ".join(line.split()) for line in lines if line.strip())


class Mentions:
    """The mentions of some options in a plain `text`."""

    def __init__(self, reply: str, options: Sequence[str], labels: Sequence[str]) -> None:
        self.text = plain(reply)
        self._lower = self.text.lower()
        self.labels = labels
        self._options = [" ".join(plain(str(o)).split()).strip(" .!?\"'").lower() for o in options]

    def at(self, position: int) -> Mention | None:
        """The mention that starts here, if any."""
        mention = self._single(position)
        if mention and (joint := _JOINT.match(self.text, mention.end)):
            other = self._single(joint.end())
            offered = other and (joint["either"] or _LIST_GOES_ON.match(self.text, other.end))
            if other and offered and other.index != mention.index:
                return Mention(None, other.end, mention.has_label, mention.has_text)
        return mention

    def _single(self, position: int) -> Mention | None:
        opening = _OPENING.match(self.text, position)
        assert opening  # Every part of the pattern is optional.
        noun = bool(opening["noun"])
        index, end = self._label(opening.end(), noun)
        # An option's own text may open with "the" or "answer".
        for start in (position + self.text.startswith(" ", position), opening.end()):
            quoted, text_end = self._option(start)
            if quoted and text_end > end:
                return self._text_first(quoted, text_end)
        if index is None:
            return None
        quoted, text_end = self._option(self._skip(end))
        if quoted:
            return Mention(index if index in quoted else None, text_end, True, True, noun)
        return Mention(index, end, True, False, noun)

    def _text_first(self, quoted: list[int], end: int) -> Mention:
        """As in "Agree" or "Agree (3)"."""
        start = self._skip(end)
        index, label_end = self._label(start, True)
        if index is not None and self.text[start - 1] == "(" and self.text[label_end - 1] == ")":
            return Mention(index if index in quoted else None, label_end, True, True)
        return Mention(quoted[0] if len(quoted) == 1 else None, end, False, True)

    def _skip(self, position: int) -> int:
        gap = _SEPARATOR.match(self.text, position)
        return gap.end() if gap else position

    def _label(self, start: int, after_noun: bool) -> tuple[int | None, int]:
        """The label here, and its end. The words "a" and "I" are not labels."""
        for index, label in enumerate(self.labels):
            if label and self._lower.startswith(label.lower(), start):
                stop = start + len(label)
                written = self.text[start:stop]
                is_word = written in ("a", "i", "I") and _NEXT_WORD.match(self.text, stop)
                is_other = written != label and written in self.labels
                end = _LABEL_END.match(self.text, stop)
                if end and not is_other and (after_noun or not is_word):
                    return index, end.end()
        return None, start

    def _option(self, start: int) -> tuple[list[int], int]:
        """The option with the longest text that is here, or several if equal, and its end."""
        here = [
            option
            for option in self._options
            if option
            and self._lower.startswith(option, start)
            and _TEXT_END.match(self.text, start + len(option))
        ]
        if not here:
            return [], start
        longest = max(here, key=len)
        return [i for i, text in enumerate(self._options) if text == longest], start + len(longest)
