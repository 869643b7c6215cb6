"""Parting a model's reasoning from its reply, however the model marks it."""

import re

# gpt-oss writes on channels, of which only this one is its reply.
FINAL_CHANNEL = "<|channel|>final<|message|>"
_LEAVE_CHANNEL = f"<|end|><|start|>assistant{FINAL_CHANNEL}"
_PAIRS = {
    "<|channel>thought": "<channel|>",
    "<unused94>": "<unused95>",
    "<|START_THINKING|>": "<|END_THINKING|>",
    "<|begin_of_thought|>": "<|end_of_thought|>",
    "<|inner_prefix|>": "<|inner_suffix|>",
}
_THOUGHT = r"think(?:ing)?|thoughts?|reasoning|scratch_?pad"
_NAME = rf"(?:\w{{1,20}}[:_-])?(?:{_THOUGHT}|analysis|reason|reflection|monologue)(?:[_-]process)?"
_ROLE = r"(?:<\|start\|>assistant)?"
_MARK = re.compile(
    rf"{'|'.join(map(re.escape, [*_PAIRS, *_PAIRS.values()]))}"
    # <think>, <seed:think>, <|thinking|>, ◁think▷ and [THINK], each closed with a slash.
    rf"|(?i:(?P<left><\|?|◁|\[(?=/?(?:{_THOUGHT})\]))(?P<slash>/|end_)?(?P<name>{_NAME})"
    r"(?: \w+=[^<>]{0,200})?(?P<right>\|?>|▷|\]))"
    rf"|(?P<channel>{_ROLE}<\|channel\|> ?(?:analysis|commentary)(?:<\|message\|>)?"
    # The same marks, from a server that drops control tokens.
    r"|assistant(?:analysis|commentary)|\Aanalysis(?![a-z:,.]| [a-z])|\Athought\n)"
    rf"|{_ROLE}<\|channel\|> ?final(?: ?<\|constrain\|> ?\w+)? ?(?:<\|message\|>)?"
    r"|assistantfinal|\Afinal(?=[A-Z\d{*])|\[BEGIN FINAL RESPONSE\]"
)
# Marks that are ordinary text unless both are there.
_IN_WORDS = re.compile(
    r"\A(?:Here(?: is|'s) my thought process:(.*?)Here(?: is|'s) my response:"
    r"|Thinking\.\.\.\n(.*?)\.\.\.done thinking\.|```(?:thinking|thought)\n(.*?)```)",
    re.S,
)
_WRAPPER = re.compile(
    r"<\|(?:return|end|(?:START|END)_(?:RESPONSE|TEXT)|(?:begin|end)_of_solution)\|>"
    r"|</?(?:response|output)>|\[END FINAL RESPONSE\]"
)


def split_reasoning(text: str) -> tuple[str, str]:
    """The reasoning and the reply. Reasoning that is never closed runs to the end."""
    thoughts, said, _ = _parted(text)
    reply = _WRAPPER.sub("", "".join(said))
    return _WRAPPER.sub("", "\n".join(filter(None, thoughts))).strip(), reply.strip()


def closing_mark(text: str) -> str:
    """What would end the reasoning in which the text stops. Empty if it stops outside any."""
    return "".join(reversed(_parted(text)[2]))


def opening_mark(prompt: str) -> str:
    """The mark with which a chat template has begun the model's reasoning, if it has."""
    marks = list(_MARK.finditer(prompt := prompt.rstrip(), max(0, len(prompt) - 100)))
    is_open = marks and marks[-1].end() == len(prompt) and _closer(marks[-1])
    return marks[-1][0] if is_open else ""


def has_marks(text: str) -> bool:
    """Whether anything in the text opens or closes reasoning."""
    return bool(_MARK.search(text))


def _parted(text: str) -> tuple[list[str], list[str], list[str]]:
    """The stretches of reasoning, those of the reply, and the closing marks that are still due."""
    thoughts: list[str] = []
    said: list[str] = []
    due: list[str] = []
    text, position = _IN_WORDS.sub(r"<think>\1\2\3</think>", text.lstrip()), 0
    for mark in _MARK.finditer(text):
        (thoughts if due else said).append(text[position : mark.start()])
        position = mark.end()
        if closer := _closer(mark):
            due += [closer] * (closer not in due)
        elif due:
            del due[due.index(mark[0]) if mark[0] in due else 0 :]
        else:  # The chat template supplied the opening mark.
            thoughts += said
            said = []
    (thoughts if due else said).append(text[position:])
    return thoughts, said, due


def _closer(mark: re.Match[str]) -> str:
    """The mark that closes this one, or nothing if it is itself a closing mark."""
    if mark["name"] and not mark["slash"]:
        return f"{mark['left']}/{mark['name']}{mark['right']}"
    return _LEAVE_CHANNEL if mark["channel"] else _PAIRS.get(mark[0], "")
