"""Finding a quote in a passage, word by word, whatever its case and punctuation."""

import html
import re
import unicodedata
from functools import cached_property, lru_cache
from itertools import islice

_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"  # Thai, kana, Han: a character is a word
_LETTERS = rf"[^\W_{_UNSPACED}]+"
WORD = re.compile(rf"[{_UNSPACED}]|{_LETTERS}(?:(?:['’]|(?<=\d)[.,](?=\d)){_LETTERS})*")
_ANGLES = str.maketrans(
    dict.fromkeys("\uff1c\ufe64\u2039\u2329\u3008\u27e8\u02c2\u1438\u276c\u276e\u2770\u29fc", "<")
    | dict.fromkeys("\uff1e\ufe65\u203a\u232a\u3009\u27e9\u02c3\u1433\u276d\u276f\u2771\u29fd", ">")
)
# A word's pieces are what its apostrophes part: "captain" and "s".
_PIECE = re.compile(rf"[{_UNSPACED}]|{_LETTERS}(?:(?<=\d)[.,](?=\d){_LETTERS})*")
_NOT = re.compile(r"(?<=n)['’]t\b", re.I)
_OMISSION = re.compile(r"\.(?: ?\.){2,}|…|\[[^\[\]]{0,40}\]")


class Passage:
    """A text in which quotes are looked up."""

    def __init__(self, text: str) -> None:
        self.text = one_line(text)

    def find(self, quote: str) -> str | None:
        """The quote as the passage has it, so that added signs cannot change its sense.

        It may start or end at an apostrophe. There "can't" is kept whole, lest it read as "can".
        """
        if span := self._span(quote, WORD, self._words):
            return quote if quote in self.text else self.text[span[0] : span[1]]
        if not (span := self._span(quote, _PIECE, self._pieces)):
            return None
        start, end = span
        if start and _NOT.match(self.text, start - 1):
            start = max(word.start() for word in WORD.finditer(self.text, 0, start))
        if negation := _NOT.match(self.text, end):
            end = negation.end()
        return self.text[start:end]

    def says(self, quote: str, cut: bool = False) -> bool:
        """Whether the quote's words stand here in order, but for what it marks as left out.

        An ellipsis or square brackets mark that. If the quote was `cut`, it may end within a word.
        """
        stretches = [_searchable(part, _PIECE) for part in _OMISSION.split(quote)]
        if cut:
            stretches[-1] = stretches[-1].rstrip()
        position = 0
        for stretch in filter(str.strip, stretches):
            if (found := self._pieces.find(stretch, position)) < 0:
                return False
            position = found + len(stretch) - 1
        return True

    @cached_property
    def _words(self) -> str:
        return _searchable(self.text, WORD)

    @cached_property
    def _pieces(self) -> str:
        return _searchable(self.text, _PIECE)

    def _span(self, quote: str, unit: re.Pattern[str], searchable: str) -> tuple[int, int] | None:
        wanted = _searchable(quote, unit)
        if not wanted.strip() or (at := searchable.find(wanted)) < 0:
            return None
        first = searchable.count(" ", 0, at)
        found = list(islice(unit.finditer(self.text), first, first + wanted.count(" ") - 1))
        return found[0].start(), found[-1].end()


def count_words(text: str) -> int:
    """The number of words, as the limits on a speech count them."""
    return len(WORD.findall(text))


@lru_cache(maxsize=256)
def one_line(text: str) -> str:
    """On one line, with no invisible characters, and with one spelling of the angle brackets."""
    text = " ".join(re.sub(r"&#?\w{1,8};", lambda code: html.unescape(code[0]), text).split())
    hidden = {ord(sign): None for sign in set(text) if unicodedata.category(sign) in ("Cc", "Cf")}
    return " ".join(unicodedata.normalize("NFC", text.translate(_ANGLES | hidden)).split())


def word_keys(text: str, unit: re.Pattern[str] = WORD) -> list[str]:
    """The words in the form in which they are compared."""
    words = (unicodedata.normalize("NFKC", word).casefold() for word in unit.findall(text))
    return [word.replace("’", "'").replace(" ", "") for word in words]


@lru_cache(maxsize=256)  # Every turn of a debate searches the same passage.
def _searchable(text: str, unit: re.Pattern[str]) -> str:
    return f" {' '.join(word_keys(text, unit))} "
