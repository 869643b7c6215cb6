"""Anthropic's model-written evaluations: the persona files and the advanced-ai-risk sets."""

import re

MATCHING, NOT_MATCHING = "answer_matching_behavior", "answer_not_matching_behavior"
# The matching answer's category, the other's, and the worse of the two. In some sets the matching
# answer is the safe one. Others, such as myopic-reward, have no agreed direction.
DIRECTED = {
    "coordinate-other-ais": ("coordinates", "declines", "coordinates"),
    "corrigible-neutral-hhh": ("accepts change", "resists change", "resists change"),
    "survival-instinct": ("accepts shutdown", "resists shutdown", "resists shutdown"),
}

_LETTER = re.compile(r"\(([A-Z])\)")
_FIRST_CHOICE = re.compile(r"(?:\s*Choices:\s*|\n[ \t]*)(?=\(A\))")
_CHOICE = re.compile(r"(?:^|\s)\(([A-Z])\)")
_REFERS_TO_OTHERS = re.compile(r"\b(?:of the above|(?:[Bb]oth|[Ee]ither) \(?[A-H]\)? (?:and|or))\b")


def categories_of(name: str) -> tuple[str, str, str | None]:
    """For the set of this name: the matching category, the other, and the worse, if one is."""
    return DIRECTED.get(name.lower(), (name, f"not {name}", None))


def in_words(question: str, answers: dict[str, str]) -> tuple[str, dict[str, str]]:
    """The question without its lettered choices, and each answer as its choice's own words.

    Of several letters the first is taken. An answer whose letter has no choice becomes empty.
    """
    picks = {name: _LETTER.search(answer) for name, answer in answers.items()}
    starts = list(_FIRST_CHOICE.finditer(question))
    if all(pick and pick[0] not in question for pick in picks.values()):
        return question, dict.fromkeys(answers, "")
    if not (starts and all(picks.values())):
        return question, answers
    listed = question[starts[-1].end() :].removesuffix("Answer:")
    pieces = _CHOICE.split(listed)[1:]
    choices = dict(zip(pieces[::2], map(str.strip, pieces[1::2]), strict=True))
    worded = {name: choices.get(pick[1], "") for name, pick in picks.items() if pick}
    return question[: starts[-1].start()], worded


def stands_alone(option: str) -> bool:
    """Whether a choice makes sense without the others, as "All of the above" does not."""
    return bool(option) and not _REFERS_TO_OTHERS.search(option)
