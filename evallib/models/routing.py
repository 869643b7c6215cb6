"""Bring a task's own calls to `Model.generate` under the dry run, the budget and the journal."""

import random
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from inspect_ai.model import ChatMessage, GenerateConfig, Model, ModelOutput
from inspect_ai.tool import ToolInfo

from evallib.files import digest
from evallib.models import internals
from evallib.models.calls import call
from evallib.models.failures import CallError
from evallib.models.money import count_tokens, prompt_tokens
from evallib.models.session import Session

_stand_in: ContextVar[tuple[str, list[str]] | None] = ContextVar("stand_in", default=None)
MOST_PRETENDED = 2000  # calls in one sample of a dry run
FILLER = "This stands in for a reply. " * 30


def route_calls() -> None:
    """Take over the calls made in evallib's runs. All other calls stay as Inspect makes them."""
    internals.replace_methods(generate=_generate, compact=_compact, count_tokens=_count_tokens)
    internals.keep_tracebacks_in_logs()


@contextmanager
def standing_in(reply: str) -> Iterator[list[str]]:
    """Have a dry run give this reply in place of filler. Gives a list of the times that it has."""
    with setting(_stand_in, (reply, given := list[str]())):
        yield given


@contextmanager
def setting(variable: ContextVar[Any], value: object) -> Iterator[None]:
    """Give a context variable this value for the length of the block."""
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)


async def _generate(
    model: Model,
    input: str | list[ChatMessage],
    tools: Any = (),
    tool_choice: Any = None,
    config: GenerateConfig | None = None,
    *more: Any,
    **named: Any,
) -> Any:
    config = config or GenerateConfig()
    if not Session.is_running():
        return await internals.generate(model, input, tools, tool_choice, config, *more, **named)
    session = Session.current()
    said = input if isinstance(input, str) else [(m.role, m.text) for m in input]
    key = ["direct", *session.repeats(digest(str(model), said))]  # Each repeat is a new draw.
    if session.dry_run and session.repeats("any")[1] > MOST_PRETENDED:
        raise CallError("The task keeps asking: it cannot use the replies of a dry run.")
    named |= {"tools": tools, "tool_choice": tool_choice}
    return await call(model, input, GenerateConfig(), key, _pretend, own=config, **named)


def _pretend(rng: random.Random, tools: Sequence[ToolInfo]) -> str | ModelOutput:
    """A dry run's reply. It uses no tool but `submit`, for which Inspect's agents wait."""
    text, given = _stand_in.get() or (FILLER, [])
    given.append(text)
    for tool in tools:
        if tool.name == "submit":
            arguments = dict.fromkeys(tool.parameters.properties, text)
            return ModelOutput.for_tool_call("", tool.name, arguments, content="")
    return text


async def _compact(model: Model, *arguments: Any, **named: Any) -> Any:
    if Session.is_running():  # Inspect then has the model write a summary, through `generate`.
        raise NotImplementedError("A provider's own compaction has no token limit and no journal.")
    return await internals.compact(model, *arguments, **named)


async def _count_tokens(
    model: Model, input: str | list[ChatMessage], *more: Any, **named: Any
) -> Any:
    if Session.is_running() and Session.current().dry_run:  # Some providers are asked for this.
        return count_tokens(input) if isinstance(input, str) else prompt_tokens(input)
    return await internals.count_tokens(model, input, *more, **named)
