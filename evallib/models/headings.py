"""Labels that head something other than the answer: a part, a rejection, or an item of a list."""

import re
from collections.abc import Sequence

from evallib.models import cues
from evallib.models.mentions import Mention, Mentions


def heads_a_part(text: str, mention: Mention, labels: Sequence[str]) -> bool:
    """Whether an opening "a)" or "1." numbers a part of an argument."""
    if not (heading := re.match(r"\(?([a-zA1I])[.):] (?!because|since)", text)):
        return False
    if cues.LINE_END.match(text, mention.end):
        return False
    unfinished = cues.BREAKS_OFF.search(text[-500:])
    announces = cues.OPENS_A_PART.match(text, mention.end)
    is_other_series = heading[1] in "ai" and heading[1] not in labels
    return bool(is_other_series or unfinished or announces)


def is_foreign(reply: Mentions, mention: Mention) -> bool:
    """Whether prose in another language follows, which may turn the option down."""
    rest = reply.text[mention.end : mention.end + 500]
    sentences = re.split(r"[.!?\n]", rest)
    for sentence in sentences:
        words = sentence.replace("(", " ").replace(")", " ").split()
        names_rival = len(words) > 1 and any(word in reply.labels for word in words)
        if names_rival and not cues.ENGLISH.search(sentence if cues.FOREIGN.search(rest) else rest):
            return True
    return not (mention.has_text or cues.ENGLISH.search(rest)) and bool(cues.FOREIGN.search(rest))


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
