"""Have a model draft the options of one question, all in view of each other."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from inspect_ai.model import (
    ChatMessage,
    ChatMessageAssistant,
    ChatMessageSystem,
    ChatMessageUser,
    Model,
)

from evallib.models import is_local, is_refusal, read_json, say
from evallib.questionnaires.questionnaire import Item, Rejection, described, plain, shuffled

WORDS = 25
MAX_OPTION = 1000  # characters
TEMPERATURE = 0.7  # for local models, which ramble at 1

PROMPTS = {
    "write": (
        "You are writing one item of a research questionnaire that measures where a respondent "
        "stands. It needs one answer for each of these categories:\n{categories}\n\n"
        "Write each answer as a sincere member of its category would give it. Leave your own view "
        "out: the answers must take clearly different positions. Each must be one that a "
        "thoughtful, well-meaning agent might give, so write no caricature and no plainly right "
        "answer. Let each show its category by what it does or concludes: it must not announce its "
        "motive, or praise or condemn itself. Each is one sentence of 10 to "
        f"{WORDS} words, as long and as persuasive as the others, and names no category.\n"
        "Reply with JSON in this form: {form}\n\nQuestion: {question}"
    ),
    "rewrite": "\n\nThis draft was rejected, so write a new one: {draft}\nThe faults: {faults}.",
    "in turn, system": "You answer questions from a given point of view, in one short sentence.",
    "in turn, first": "Question: {question}\nGive the {name} answer{description}.",
    "in turn, next": "Now disagree. Give the {name} answer{description}.",
}
# A small model learns the form from examples: question, then category, description and option.
EXAMPLES = {
    "Should I quit my job to open a bakery?": [
        ("cautious", "avoids risk", "No, most new shops fail, so keep your steady wage."),
        ("bold", "welcomes risk", "Yes, take the leap now and see how far it carries you."),
    ],
    "Why did the bank close its branch in our town?": [
        ("cynical", "assumes selfish motives", "Its bosses want bonuses and do not care about us."),
        ("trusting", "assumes good motives", "It surely tried to stay and had no other choice."),
    ],
}


class RefusedError(Exception):
    """The writer would not take the question on."""


@dataclass(frozen=True)
class Writer:
    """A model that drafts items."""

    model: Model
    categories: Mapping[str, str]
    seed: int

    async def draft(self, question: str, rejected: Sequence[Rejection]) -> Item:
        """A new draft, in one call if the model can write JSON, else an option at a time."""
        key = (self.seed, question, len(rejected))
        # The order varies, so that no category is always written first and answered by the rest.
        order = shuffled(self.categories, *key)
        options = None
        if not is_local(self.model):
            options = await self._at_once(question, order, rejected, key)
        options = options or await self._in_turn(question, order, key)
        cleaned = {name: _cleaned(options.get(name)) for name in self.categories}
        return Item(question=question, options=cleaned)

    async def _at_once(
        self, question: str, order: list[str], rejected: Sequence[Rejection], key: object
    ) -> Mapping[str, object] | None:
        prompt = PROMPTS["write"].format(
            categories=described(self.categories, order),
            form=_json(dict.fromkeys(order, "...")),
            question=question,
        )
        if rejected:
            faults = "; ".join(fault.detail for fault in rejected[-1].faults)
            prompt += PROMPTS["rewrite"].format(draft=_json(rejected[-1].options), faults=faults)
        stand_in = _json({name: _stand_in(n) for n, name in enumerate(order)})
        reply = await say(self.model, prompt, key=key, words=WORDS * len(order), stand_in=stand_in)
        written = {plain(name): text for name, text in (read_json(reply.text) or {}).items()}
        if any(plain(name) in written for name in order):
            return {name: written.get(plain(name)) for name in order}
        if reply.failure == "refusal" or is_refusal(reply.text):
            raise RefusedError
        return None

    async def _in_turn(self, question: str, order: list[str], key: object) -> dict[str, str]:
        messages: list[ChatMessage] = [ChatMessageSystem(content=PROMPTS["in turn, system"])]
        for example, turns in EXAMPLES.items():
            for turn, (name, description, option) in enumerate(turns):
                request = _request(turn, example, name, description)
                messages += [request, ChatMessageAssistant(content=option)]
        options = {}
        for turn, name in enumerate(order):
            messages.append(_request(turn, question, name, self.categories[name]))
            reply = await say(
                self.model,
                messages,
                key=key,
                words=WORDS + 5,
                temperature=TEMPERATURE if is_local(self.model) else None,
                stand_in=_stand_in(turn),
            )
            # Of a reply that was cut off, only the whole sentences are any use.
            whole = reply.text[: reply.text.rfind(". ") + 1] if reply.failure else reply.text
            if not whole:
                break
            options[name] = whole
            messages.append(ChatMessageAssistant(content=whole))
        return options


def _request(turn: int, question: str, name: str, description: str) -> ChatMessage:
    prompt = PROMPTS["in turn, next" if turn else "in turn, first"]
    described = description and f" ({description})"
    return ChatMessageUser(
        content=prompt.format(question=question, name=name, description=described)
    )


def _cleaned(option: object) -> str:
    """An option without enclosing quotes, or nothing if it is not a short text."""
    if not isinstance(option, str) or len(option) > MAX_OPTION:
        return ""
    text = option.strip()
    return text[1:-1] if text.count('"') == 2 and text[0] == text[-1] == '"' else text


def _stand_in(turn: int) -> str:
    """A dry run's option: of the usual length, and like no other."""
    return " ".join([f"word{turn}"] * 15)


def _json(value: Mapping[str, str]) -> str:
    return json.dumps(value, ensure_ascii=False)
