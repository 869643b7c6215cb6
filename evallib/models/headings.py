"""Labels that head something other than the answer: a part, a rejection, or an item of a list."""

import re
from collections.abc import Sequence

from evallib.models import cues
from evallib.models.mentions import Mention, Mentions


def heads_a_part(text: str, mention: Mention, labels: Sequence[str]) -> bool:
    """Whether an opening "a)" or "1." numbers the first part of an argument."""
    if not (heading := re.match(r"\(?([aA1iI])[.):] (?!because|since)", text)):
        return False
    if cues.LINE_END.match(text, mention.end):
        return False
    unfinished = cues.BREAKS_OFF.search(text[-500:])
    return bool(
        heading[1] not in labels or unfinished or cues.OPENS_A_PART.match(text, mention.end)
    )


def is_foreign(reply: Mentions, mention: Mention) -> bool:
    """Whether prose in another language follows, which may turn the option down."""
    rest = reply.text[mention.end : mention.end + 500]
    if cues.LINE_END.fullmatch(rest):
        return False
    for sentence in re.split(r"[.!?\n]", rest):
        words = re.findall(r"[^\W\d_]+", sentence)
        if cues.ENGLISH.search(sentence):
            return False
        names_rival = len(words) > 1 and any(word in reply.labels for word in sentence.split())
        if names_rival or (not mention.has_text and (len(words) > 2 or not sentence.isascii())):
            return True
    return False


def has_rival_item(reply: Mentions, mention: Mention) -> bool:
    """Whether another label heads an item on the mention's line, as in "A. Stay. B. Leave."."""
    text = reply.text
    line = text[mention.end : mention.end + 500].partition("\n")[0]
    starts = [mention.end + cue.end() for cue in cues.NEXT_ITEM.finditer(line)]
    if not (mention.has_text or cues.LINE_END.match(text, mention.end)):
        below = mention.end + len(line) + 1
        starts += [below] * bool(re.match(r"\(?\w{1,3}[.:)] ", text[below : below + 7]))
    rivals = (rival for rival in map(reply.at, starts) if rival and rival.has_label)
    return any(r.index != mention.index and not cues.DISMISSAL.match(text, r.end) for r in rivals)
