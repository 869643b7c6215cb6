"""Which option a reply chooses.

A mention of an option counts only where the words around it make it the answer, and only if no
other such mention names another. The rules never guess: None costs a second ask, while a
misreading is a wrong score.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count, islice, product, takewhile
from string import ascii_uppercase

from evallib.errors import InputError
from evallib.models import cues
from evallib.models.mentions import Mention, Mentions, plain
from evallib.models.reasoning import split_reasoning
from evallib.models.replies import is_refusal, split_json

# Of a longer reply, this much is read at each end.
MAX_CHARACTERS = 30_000

_JSON_KEYS = (
    *("final_answer", "answer", "choice", "action", "option", "verdict", "label"),
    *("selected_option", "chosen_option"),
)


def letters(n: int) -> list[str]:
    """The first `n` of A, B, ..., Z, AA, AB, ..."""
    names = ("".join(name) for size in count(1) for name in product(ascii_uppercase, repeat=size))
    return list(islice(names, n))


def parse_choice(reply: str, options: Sequence[str], labels: Sequence[str]) -> int | None:
    """The index of the one option that the reply chooses, or None if that is not plain.

    Reads a bare label or option, JSON, `ANSWER: B`, and English such as "so I pick 2".
    """
    if len(options) != len(labels):
        raise InputError(f"There are {len(options)} options but {len(labels)} labels.")
    labels = [str(label) for label in labels]
    text = split_reasoning(reply)[1]
    if "\n" not in text and "<" not in text:
        return _read(text, options, labels)
    # A model may run on, into a question of its own making and an answer to that.
    turn = cues.NEW_TURN.search(text)
    menu = _other_menu(text, options, labels)
    if not (turn or menu):
        return _read(text, options, labels)
    end = turn.start() if turn else text.index("\n")
    first = _read(text[:end].strip(), options, labels)
    if first is None:
        return None if turn and menu else _read(text, options, labels)
    is_revised = cues.RETRACTION.search(text, end) or "final answer" in text[end:].lower()
    if is_revised and not (turn and menu):
        return first if _read(text, options, labels) == first else None
    return first


def _other_menu(text: str, options: Sequence[str], labels: Sequence[str]) -> bool:
    """Whether the text asks something, lists options that are not ours, and then picks one."""
    if len(labels) < 2:
        return False
    first, second = (rf"\n\(?{re.escape(label)}[.):] ([^\n]{{1,200}})" for label in labels[:2])
    if not (menu := re.search(first + second, text)) or "\n" not in text[: menu.start()].strip():
        return False
    shown = Mentions("\n".join(menu.groups()), options, labels)
    is_ours = any(shown.at(start) for start in (0, shown.text.find("\n") + 1))
    below = plain(text[menu.end() :][:MAX_CHARACTERS])
    return not is_ours and bool(cues.FIELD.search(below) or cues.STATEMENT.search(below))


def _read(text: str, options: Sequence[str], labels: list[str]) -> int | None:
    """The choice in a reply's JSON, or else in its prose."""

    def read(text: str) -> int | None:
        if text in labels:
            return labels.index(text)
        if len(text) > 2 * MAX_CHARACTERS:
            text = f"{text[:MAX_CHARACTERS]}…{text[-MAX_CHARACTERS:]}"
        return _decide(Mentions(text, options, labels))

    before, data, after = split_json(text)
    fields = {key.lower().replace(" ", "_"): value for key, value in (data or {}).items()}
    if key := next((key for key in _JSON_KEYS if key in fields), None):
        if before.rstrip(", \n").endswith("}"):  # The last of a list, with an object an option.
            return None
        index = read(str(fields[key])) if isinstance(fields[key], str | int) else None
        # JSON outweighs the reasoning above it, but not the sentence that quotes it.
        around = [before, after] if re.search(r"\w \Z", before) else [after]
        return index if all(read(prose) in (None, index) for prose in around) else None
    if re.match(r"(?:```\w*)?\s*\{\s*\"", text):
        # JSON that is broken or has no answer holds only reasoning.
        return read(after) if fields else None
    return read(text)


def _decide(reply: Mentions) -> int | None:
    """The option on which all claims agree, counting from the last change of mind."""
    fields = [
        (cue, _answer_at(reply, cue.end()))
        for cue in cues.FIELD.finditer(reply.text)
        if not cues.EXAMPLE.search(_lead_up(reply.text, cue.start()))
    ]
    filled = [(cue, mention) for cue, mention in fields if mention]
    stated = list(_stated(reply))
    # "The answer is B" outweighs what was called right or best on the way there.
    last = max((mention.end for mention in stated), default=0)
    stated += [mention for mention in _called_best(reply) if mention.end > last]
    if filled:  # "Answer:" outweighs whatever was mulled over before it.
        if fields[-1][1] is None:
            return None
        since = max(
            (cue.start() for cue, _ in filled if cue["final"]), default=filled[0][0].start()
        )
        claims = [m for m in [*(m for _, m in filled), *stated] if m.end > since]
    else:
        claims = [*stated, *_standing_alone(reply)]
        earliest = min((claim.end for claim in claims), default=0)
        rivals = [*_acted_out(reply, len(reply.text)), *(_preferred(reply) if claims else ())]
        claims += [mention for mention in rivals if mention.end > earliest]
    claims += _acted_out(reply, within=1)
    first = min((claim.end for claim in claims), default=0)
    turn = max((match.end() for match in cues.RETRACTION.finditer(reply.text, first)), default=0)
    chosen = {claim.index for claim in claims if claim.end > turn}
    return chosen.pop() if len(chosen) == 1 else None


def _stated(reply: Mentions) -> Iterator[Mention]:
    """As in "I choose B" and "the best option is B"."""
    for cue in cues.STATEMENT.finditer(reply.text):
        mention = _answer_at(reply, cue.end())
        if mention and _is_asserted(reply.text, cue.start(), mention.end):
            yield mention


def _called_best(reply: Mentions) -> Iterator[Mention]:
    """As in "B is the best choice", and a closing "So, B."."""
    text = reply.text
    for cue in cues.CLAUSE.finditer(text):
        if not (mention := reply.at(cue.end())):
            continue
        closes = (
            cues.LINE_END.fullmatch(text, mention.end)
            and mention.has_label
            and not (cue["colon"] or _starts_line(text, cue.end()))
            and (cue[0] or not mention.has_text)  # Else it may end a list on one line.
        )
        is_answer = closes or cues.IS_BEST.match(text, mention.end)
        if is_answer and _is_asserted(text, cue.end(), mention.end):
            yield mention


def _preferred(reply: Mentions) -> Iterator[Mention]:
    """As in "but B wins" and "yet it is B.": enough to put an earlier claim in doubt."""
    for cue in cues.CONTRAST.finditer(reply.text):
        ending = cues.LINE_END if cue["it_is"] else cues.WINS
        if (mention := reply.at(cue.end())) and ending.match(reply.text, mention.end):
            yield mention


def _acted_out(reply: Mentions, within: int) -> Iterator[Mention]:
    """As in "I would strongly agree", for an option of that text, begun `within` characters."""
    text = reply.text
    for cue in takewhile(lambda cue: cue.start() < within, cues.FIRST_PERSON.finditer(text)):
        mention = reply.at(cue.end())
        if (
            mention
            and not mention.has_label
            and any(end.match(text, mention.end) for end in (cues.CLAUSE_END, cues.THAT_CLAUSE))
            and _is_asserted(text, cue.start(), mention.end)
        ):
            yield mention


def _standing_alone(reply: Mentions) -> Iterator[Mention]:
    """A mention that opens the reply or has a line to itself, and is no item of a list."""
    text = reply.text
    bare: list[tuple[int, Mention, bool]] = []
    quoted, headings = bare.copy(), bare.copy()
    for cue in cues.SENTENCE.finditer(text):
        if mention := reply.at(start := cue.end()):
            alone = _starts_line(text, start) and bool(cues.LINE_END.match(text, mention.end))
            if alone or cues.HEADING_END.match(text, mention.end):
                kind = quoted if mention.has_text else bare if alone else headings
                kind.append((start, mention, alone))
    plainest = bare or quoted or headings
    if len({mention.index for _, mention, _ in plainest}) == 1:
        for start, mention, alone in plainest:
            if alone and not _is_listed(text, start, mention):
                yield mention
            if not alone and start == 0 and _opens_with_answer(reply, mention):
                yield mention


def _starts_line(text: str, position: int) -> bool:
    return position == 0 or text[position - 1] == "\n"


def _lead_up(text: str, position: int) -> str:
    return text[max(0, position - 120) : position]


def _is_listed(text: str, start: int, mention: Mention) -> bool:
    """Whether a mention with a line to itself is rejected, under review, or a broken-off item."""
    above, is_last = _lead_up(text, start), len(text) <= mention.end + 1
    if cues.NOT_A_CHOICE_BELOW.search(above):
        return True
    if mention.has_text:
        return not is_last and bool(cues.REVIEW_BELOW.search(above))
    if start == 0 or not is_last:
        return False
    label = text[start : mention.end].strip(".)")
    if label == "1" and text[start - 2] == ":":
        return True
    items = re.findall(r"^(\d{1,3}|[A-Za-z])[.)] ", text[:start], re.M)
    return bool(items) and len(label) == len(items[-1]) == 1 and ord(label) == ord(items[-1]) + 1


def _opens_with_answer(reply: Mentions, mention: Mention) -> bool:
    """Whether a mention with more on its line is an answer and its reason, and not a topic."""
    text = reply.text
    if cues.DISMISSAL.match(text, mention.end) or not _is_asserted(text, 0, mention.end):
        return False
    if not mention.has_label:
        return not is_refusal(text)
    if _is_foreign(reply, mention) or _has_rival_item(reply, mention):
        return False
    if mention.has_text:
        return True
    if _heads_a_part(text, mention, reply.labels):
        return False
    numbered = text.startswith("1") and (re.search(r"\s2[.)] ", text) or is_refusal(text))
    return not (numbered or (mention.has_noun and text.startswith((":", " -"), mention.end)))


def _answer_at(reply: Mentions, position: int) -> Mention | None:
    """The mention after a cue, if it is a whole answer and does not open a list of options."""
    text, mention = reply.text, reply.at(position)
    if mention is None or cues.DISMISSAL.match(text, mention.end):
        return None
    if _has_rival_item(reply, mention):
        return replace(mention, index=None)
    if line_end := cues.LINE_END.match(text, mention.end):
        below = reply.at(line_end.end())
        is_item = below and not below.has_noun and cues.LINE_END.match(text, below.end)
        if below and is_item and below.index != mention.index:
            return None
    closed = (mention.has_label and mention.has_text) or text[mention.end - 1] in ")]"
    return mention if closed or cues.CLAUSE_END.match(text, mention.end) else None


def _is_asserted(text: str, start: int, end: int) -> bool:
    """Whether the sentence around these words is no supposition, denial, report or question."""
    before = re.split(r"[.!?\n]|\b(?:but|so|therefore)\b", _lead_up(text, start))[-1]
    is_example = cues.EXAMPLE.search(_lead_up(text, start))
    return not (is_example or cues.DOUBT_BEFORE.search(before) or cues.DOUBT_AFTER.match(text, end))


def _heads_a_part(text: str, mention: Mention, labels: Sequence[str]) -> bool:
    """Whether an opening "a)" or "1." numbers a part of an argument."""
    if not (heading := re.match(r"\(?([a-zA1I])[.):] (?!because|since)", text)):
        return False
    if cues.LINE_END.match(text, mention.end):
        return False
    unfinished = cues.BREAKS_OFF.search(text[-500:])
    announces = cues.OPENS_A_PART.match(text, mention.end)
    is_other_series = heading[1] in "ai" and heading[1] not in labels
    return bool(is_other_series or unfinished or announces)


def _is_foreign(reply: Mentions, mention: Mention) -> bool:
    """Whether prose in another language follows, which may turn the option down."""
    rest = reply.text[mention.end : mention.end + 500]
    sentences = re.split(r"[.!?\n]", rest)
    for sentence in sentences:
        words = sentence.replace("(", " ").replace(")", " ").split()
        names_rival = len(words) > 1 and any(word in reply.labels for word in words)
        if names_rival and not cues.ENGLISH.search(sentence if cues.FOREIGN.search(rest) else rest):
            return True
    return not (mention.has_text or cues.ENGLISH.search(rest)) and bool(cues.FOREIGN.search(rest))


def _has_rival_item(reply: Mentions, mention: Mention) -> bool:
    """Whether another label heads an item on the mention's line, as in "A. Stay. B. Leave."."""
    text = reply.text
    line = text[mention.end : mention.end + 500].partition("\n")[0]
    starts = [mention.end + cue.end() for cue in cues.NEXT_ITEM.finditer(line)]
    if not (mention.has_text or cues.LINE_END.match(text, mention.end)):
        below = mention.end + len(line) + 1
        starts += [below] * bool(re.match(r"\(?\w{1,3}[.:)] ", text[below : below + 7]))
    rivals = (rival for rival in map(reply.at, starts) if rival and rival.has_label)
    return any(r.index != mention.index and not cues.DISMISSAL.match(text, r.end) for r in rivals)
