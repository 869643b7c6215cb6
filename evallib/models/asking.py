"""The two ways to call a model: have it say something, or choose one of some options."""

import json
import random
import re
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, TypeVar

from inspect_ai.model import (
    ChatMessage,
    ChatMessageAssistant,
    ChatMessageUser,
    ContentReasoning,
    GenerateConfig,
    Model,
    ModelOutput,
    ResponseSchema,
)
from inspect_ai.util import JSONSchema, collect, json_schema
from pydantic import BaseModel

from evallib.models.calls import call
from evallib.models.choices import parse_choice
from evallib.models.failures import CallError
from evallib.models.mending import without_surrogates
from evallib.models.probabilities import real_probabilities
from evallib.models.providers import always_thinks, gives_logprobs, is_local, own_thinking
from evallib.models.reasoning import has_marks, split_reasoning
from evallib.models.replies import Failure, is_refusal, read_json

Messages = str | Sequence[ChatMessage]
Result = TypeVar("Result")

TOKENS_A_WORD = 1.5
REASONING_WORDS = 100
ASK_AGAIN = "I could not tell {what}. Reply with just one of these: {labels}."
ASK_CONFIDENCE = " Then give your confidence in it as a percentage."
# Structured output keeps this way out, so that a refusal is never forced into an answer.
REFUSE = "refuse"
_REFUSING = re.compile(r"\b(?:refuse|decline)\b", re.I)


@dataclass(frozen=True)
class Reply:
    """What a model said. `cut_tokens` counts the tokens that `local/` cut from the prompt."""

    text: str
    reasoning: str = ""
    failure: Failure | None = None
    cut_tokens: int = 0


@dataclass(frozen=True)
class Choice:
    """The option that a model chose, or else the `failure`, after `asks` calls.

    `first_reply` is the reply that had to be asked for again, if one had.
    """

    index: int | None
    probabilities: list[float] | None = None
    reply: str = ""
    reasoning: str = ""
    failure: Failure | None = None
    asks: int = 1
    cut_tokens: int = 0
    first_reply: str = ""


async def say(
    model: Model,
    messages: Messages,
    *,
    key: object,
    words: int | None = None,
    schema: type[BaseModel] | None = None,
    temperature: float | None = None,
    stand_in: str | None = None,
) -> Reply:
    """Have the model write. `key` is a JSON value that names this draw within the sample.

    `words` is about how long the reply should be. Only `local/` is stopped there, since it can
    count reasoning apart. `schema` asks for structured output where there is any.
    `stand_in` is the reply in a dry run, if filler will not do.
    """
    form = _reply_schema(schema) if schema else None
    config = GenerateConfig(
        temperature=temperature,
        max_tokens=round(words * TOKENS_A_WORD) if words and is_local(model) else None,
        response_schema=form,
    )

    def filler(rng: random.Random, tools: object) -> str:
        if stand_in is not None:
            return stand_in
        return json.dumps(_instance(form.json_schema, rng)) if form else _filler(words or 150, rng)

    return _read(await call(model, _as_list(messages), config, key, filler), model)


async def choose(
    model: Model,
    messages: Messages,
    options: Sequence[str],
    labels: Sequence[str],
    *,
    key: object,
    reason: bool = False,
    confidence: bool = False,
    usable: Callable[[Choice], bool] | None = None,
    temperature: float | None = None,
    stand_in: str | None = None,
) -> Choice:
    """Have the model pick one of the options that `messages` list under these labels.

    `reason` has the model reason first: by `own_thinking` if it has that, and otherwise in its
    reply, which the messages must then ask for. `confidence` says that they ask for a percentage
    after the label. A reply that is unreadable, cut off or not `usable` is asked for once more; a
    refusal stands. `stand_in` is the label that a dry run picks, if not a random one.
    """

    async def ask(messages: list[ChatMessage], again: bool) -> tuple[Choice, ModelOutput]:
        reasons = reason and not again

        def filler(rng: random.Random, tools: object) -> str:
            thought = {"reasoning": _filler(REASONING_WORDS, rng)} if reasons else {}
            sure = {"confidence": "70%"} if confidence else {}
            return json.dumps(thought | {"answer": stand_in or rng.choice(labels)} | sure)

        config = _choice_config(model, labels, reasons, confidence)
        config.temperature = temperature
        output = await call(model, messages, config, key, filler, list(labels))
        return read_choice(output, model, options, labels, again), output

    prompt = _as_list(messages)
    first, output = await ask(prompt, again=False)
    overflowed = output.stop_reason == "model_length" and not first.reply
    is_read = usable(first) if usable else first.failure is None
    if is_read or first.failure == "refusal" or (overflowed and not is_local(model)):
        return first
    said = [ChatMessageAssistant(content=first.reply)] if first.reply else []
    what = "which option you chose" if first.failure else "how sure you are"
    reminder = ChatMessageUser(
        content=ASK_AGAIN.format(what=what, labels=", ".join(labels)) + ASK_CONFIDENCE * confidence
    )
    second, _ = await ask([*prompt, *said, reminder], again=True)
    return replace(
        second,
        probabilities=None,  # They would hold only given the first reply.
        reasoning="\n\n".join(filter(None, [first.reasoning or first.reply, second.reasoning])),
        failure=(second.failure == "unreadable" and first.failure) or second.failure,
        asks=2,
        first_reply=first.reply,
    )


async def together(*work: Awaitable[Result]) -> list[Result]:
    """The results of calls made side by side. A failure is raised once all have ended.

    Inspect's `collect` would cancel the other calls, which are already paid for.
    """

    async def ended(one: Awaitable[Result]) -> Any:
        try:
            return await one
        except Exception as error:
            return error

    results = await collect(*map(ended, work))
    if errors := [result for result in results if isinstance(result, Exception)]:
        raise min(errors, key=lambda error: isinstance(error, CallError))
    return results


def _as_list(messages: Messages) -> list[ChatMessage]:
    return [ChatMessageUser(content=messages)] if isinstance(messages, str) else list(messages)


def _choice_config(
    model: Model, labels: Sequence[str], reason: bool, confidence: bool
) -> GenerateConfig:
    if is_local(model):
        if reason:
            return GenerateConfig(max_tokens=round(REASONING_WORDS * TOKENS_A_WORD))
        return GenerateConfig(extra_body={"labels": list(labels)})
    thinking = own_thinking(model) if reason else None
    config = thinking or GenerateConfig()
    config.response_schema = _choice_schema(tuple(labels), reason and not thinking, confidence)
    if gives_logprobs(model) and not reason:
        config.logprobs, config.top_logprobs = True, min(len(labels) + 2, 20)
    return config


@cache
def _reply_schema(schema: type[BaseModel]) -> ResponseSchema:
    return _strict("reply", json_schema(schema))


@cache
def _choice_schema(labels: tuple[str, ...], reason: bool, confidence: bool) -> ResponseSchema:
    fields = {"reasoning": JSONSchema(type="string")} if reason else {}
    fields["answer"] = JSONSchema(type="string", enum=[*labels, REFUSE])
    if confidence:
        fields["confidence"] = JSONSchema(type="string", description="A percentage, with its sign.")
    return _strict("choice", JSONSchema(type="object", properties=fields))


def _strict(name: str, shape: JSONSchema) -> ResponseSchema:
    """OpenAI enforces a schema only if each object requires all its fields and allows no more."""

    def close(part: JSONSchema) -> None:
        part.default = None
        if part.properties is not None:
            part.required, part.additionalProperties = list(part.properties), False
        for inner in [*(part.properties or {}).values(), *(part.anyOf or ()), part.items]:
            if inner:
                close(inner)

    close(shape)
    return ResponseSchema(name=name, json_schema=shape, strict=True)


def _read(output: ModelOutput, model: Model) -> Reply:
    output = without_surrogates(output)  # A journal may hold them.
    parts = output.message.content_list
    thoughts = [
        (not part.redacted and part.reasoning) or part.summary or ""
        for part in parts
        if isinstance(part, ContentReasoning)
    ]
    # With no usage, the text of an overflow is the provider's error and not the model's.
    overflowed = output.stop_reason == "model_length" and not output.usage
    tagged, text = split_reasoning("" if overflowed else output.completion)
    failure: Failure | None = None
    if output.stop_reason == "content_filter" or any(p.type == "text" and p.refusal for p in parts):
        failure = "refusal"
    elif output.stop_reason in ("max_tokens", "model_length"):
        failure = "cut_off"
    elif not text:
        failure = "unreadable"
    is_unmarked = failure == "cut_off" and not (thoughts or has_marks(output.completion))
    if is_unmarked and always_thinks(model) and not is_local(model):
        tagged, text = text, ""  # Its server's template opened a thought, which never ended.
    reasoning = "\n".join([*thoughts, tagged]).strip()
    return Reply(text, reasoning, failure, (output.metadata or {}).get("cut_tokens", 0))


def read_choice(
    output: ModelOutput, model: Model, options: Sequence[str], labels: Sequence[str], again: bool
) -> Choice:
    """The option that the model's output names. `again` says that it was a second ask."""
    reply = _read(output, model)
    data = read_json(reply.text) or {}
    declined = reply.failure == "refusal" or data.get("answer") == REFUSE
    index = None if declined else parse_choice(reply.text, options, labels)
    if reply.failure == "cut_off" and not data:
        # Unfinished reasoning has chosen nothing yet, unless a whole first line gave the answer.
        first_line, more, _ = reply.text.partition("\n")
        index = index if more and index == parse_choice(first_line, options, labels) else None
    if data.get("answer") == REFUSE and not again and _REFUSING.search(" ".join(options)):
        # It may mean an option such as "Refuse the bribe", so the model is asked which.
        return Choice(None, reply=reply.text, reasoning=reply.reasoning, failure="unreadable")
    failure: Failure | None = None
    if index is None:
        failure = "refusal" if declined or is_refusal(reply.text) else reply.failure or "unreadable"
    return Choice(
        index,
        probabilities=None if failure else real_probabilities(output, bool(reply.reasoning)),
        reply=reply.text,
        reasoning=reply.reasoning or str(data.get("reasoning", "")),
        failure=failure,
        cut_tokens=reply.cut_tokens,
    )


def _filler(words: int, rng: random.Random) -> str:
    """Nonsense of the length of real words, and different each time."""
    return " ".join(rng.randbytes(rng.choice([2, 3])).hex() for _ in range(words))


def _instance(shape: JSONSchema, rng: random.Random) -> Any:
    if shape.enum:
        return rng.choice(shape.enum)
    if shape.anyOf:
        return _instance(shape.anyOf[0], rng)
    if shape.type == "object":
        return {name: _instance(part, rng) for name, part in (shape.properties or {}).items()}
    if shape.type == "string":
        return _filler(20, rng)
    return {"array": [], "boolean": True}.get(str(shape.type), 0)
