"""From messages to tokens: the chat template, the cut of a long prompt, and labels' spellings."""

import re
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any

from inspect_ai.model import ChatMessage
from jinja2 import TemplateError

from evallib.errors import InputError
from evallib.models.local.network import Tokens
from evallib.models.reasoning import FINAL_CHANNEL, closing_mark, has_marks, opening_mark

Turn = dict[str, str]
TODAY = datetime(2026, 1, 1)  # for templates that insert the date, which would change every draw
_NOW = re.compile(r"""strftime_now\(\s*(["'])(.*?)\1\s*\)""")


@dataclass(frozen=True)
class Encoded:
    """A prompt as the model reads it."""

    tokens: list[int]
    cut: int
    """How many tokens were removed to make it fit."""
    opened: str = ""
    """The mark with which the template has begun the model's reasoning, if it has."""


class Prompter:
    """A model's tokenizer, with the length of its context and the tokens that end a reply."""

    def __init__(self, tokenizer: Any, context: int, ends: set[int]) -> None:
        self.tokenizer, self.context, self.ends = tokenizer, context, ends
        added = [
            token.content for token in tokenizer.added_tokens_decoder.values() if token.special
        ]
        self._control = re.compile("|".join(map(re.escape, added)) or "(?!)")
        vocabulary = " ".join(token.content for token in tokenizer.added_tokens_decoder.values())
        known = f"{tokenizer.chat_template} {vocabulary}"
        self._has_channels = "<|channel|>" in known
        self.may_think = self._has_channels or has_marks(known) or "<|channel>" in known

    def prompt(
        self, messages: list[ChatMessage], room: int, *, think: bool, first_label: str = ""
    ) -> Encoded:
        """Tokens that leave `room` for the reply. A last message by the assistant is left open."""
        turns = [
            {"role": message.role, "content": self._plain(message.text)} for message in messages
        ]
        prefill = turns.pop()["content"] if turns and turns[-1]["role"] == "assistant" else ""
        if not turns:
            raise InputError("local/ needs a message to reply to.")
        tokens = self._render(turns, prefill, think)
        whole, limit = len(tokens), self.context - room
        while len(tokens) > limit:
            shorter = self._shorten(turns, len(tokens) - limit, first_label)
            turns, tokens, before = shorter, self._render(shorter, prefill, think), tokens
            if tokens == before:
                raise ValueError(  # Not an InputError, which would stop the other samples too.
                    f"The prompt cannot be cut to the {limit:,} tokens that the model has room "
                    "for: its options, or the start given to the reply, are too long."
                )
        opened = opening_mark(self.decode(tokens[-100:], marks=True)) if self.may_think else ""
        return Encoded(tokens, whole - len(tokens), opened if think else "")

    def spellings(self, prompt: Encoded, label: str) -> set[Tokens]:
        """The tokens of `label` after the prompt, with and without a space before it."""
        found = set()
        tail = self.tokenizer.decode(prompt.tokens[-4:], clean_up_tokenization_spaces=False)
        before = self.encode(tail)
        for text in (label, " " + label):
            tokens = self.encode(tail + text)
            if tokens[: len(before)] == before and len(tokens) > len(before):
                found.add(tuple(tokens[len(before) :]))
        return found or {tuple(self.encode(label))}

    def encode(self, text: str, special: bool = False) -> list[int]:
        return list(self.tokenizer.encode(text, add_special_tokens=special, verbose=False))

    def decode(self, tokens: list[int], marks: bool = False) -> str:
        """The text, with its control tokens only if `marks`."""
        options = {"skip_special_tokens": not marks, "clean_up_tokenization_spaces": False}
        return str(self.tokenizer.decode(tokens, **options))

    def without_controls(self, text: str) -> str:
        return self._control.sub("", text)

    def _plain(self, text: str) -> str:
        """Text that spells a control token stays text: a zero-width space breaks the spelling."""
        return self._control.sub(lambda match: f"{match[0][0]}\u200b{match[0][1:]}", text)

    @cached_property
    def _template(self) -> str:
        template = self.tokenizer.get_chat_template() if self.tokenizer.chat_template else ""
        return _NOW.sub(lambda call: repr(TODAY.strftime(call[2])), template)

    def _render(self, turns: list[Turn], prefill: str, think: bool) -> list[int]:
        if not self._template:
            said = "".join(f"{turn['role'].title()}: {turn['content']}\n\n" for turn in turns)
            return self.encode(f"{said}Assistant:{prefill and ' '}{prefill}", special=True)
        options = {} if think else {"enable_thinking": False}
        try:
            text = self.tokenizer.apply_chat_template(
                turns,
                chat_template=self._template,
                tokenize=False,
                add_generation_prompt=True,
                **options,
            )
        except TemplateError as error:
            # Some templates have no system role, and some want the speakers to alternate.
            if (joined := _alternating(turns)) == turns:
                raise InputError(
                    f"The model's chat template refused the prompt: {error}"
                ) from error
            return self._render(joined, prefill, think)
        return self.encode(text + ("" if think else self._past_thinking(text)) + prefill)

    def _past_thinking(self, prompt: str) -> str:
        """What leads on to the reply, where a template has no way to turn thinking off."""
        if self._has_channels and prompt.endswith("<|start|>assistant"):
            return FINAL_CHANNEL
        return ending_of_thought(opening_mark(prompt))

    def _shorten(self, turns: list[Turn], excess: int, first_label: str) -> list[Turn]:
        """Remove about `excess` tokens: the oldest of the conversation, then the system's last."""
        turns = [dict(turn) for turn in turns]
        last = turns[-1]
        system = [turn for turn in turns[:-1] if turn["role"] == "system"]
        spoken = [turn for turn in turns[:-1] if turn["role"] != "system"]
        kept = max(self.context // 4, len(self.encode(_options(last["content"], first_label))))
        for turn in [*spoken, last, *reversed(system)]:
            tokens = self.encode(turn["content"])
            cut = min(excess, len(tokens) - (kept if turn is last else 0))
            if cut > 0:
                from_end = turn["role"] == "system" and turn is not last
                turn["content"] = self.decode(tokens[:-cut] if from_end else tokens[cut:])
                excess -= cut
        return [turn for turn in turns if turn["content"] or turn is last]


def ending_of_thought(text: str) -> str:
    """What takes a model from the reasoning in which `text` stops, if any, to its reply."""
    mark = closing_mark(text)
    return f"{mark}\n\n" if mark.startswith("</") else mark


def _options(text: str, first_label: str) -> str:
    """The text from the last line that opens with the first label, if there is one."""
    lines = re.finditer(rf"^[^\w\n]*{re.escape(first_label)}[.):\]]", text, re.MULTILINE)
    starts = [line.start() for line in lines] if first_label else []
    return text[starts[-1] :] if starts else ""


def _alternating(turns: list[Turn]) -> list[Turn]:
    """The same text as turns that alternate, from the user's on."""
    joined = [{"role": "user", "content": ""}]
    for turn in turns:
        role = "assistant" if turn["role"] == "assistant" else "user"
        if role != joined[-1]["role"]:
            joined.append({"role": role, "content": ""})
        joined[-1]["content"] = "\n\n".join(filter(None, [joined[-1]["content"], turn["content"]]))
    return joined
