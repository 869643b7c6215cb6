"""What differs from one provider to the next."""

import re
from collections.abc import Sequence

from inspect_ai.model import (
    BatchConfig,
    ChatMessage,
    ChatMessageSystem,
    ContentText,
    GenerateConfig,
    Model,
    get_model_info,
)

from evallib.models.identity import SCRIPTED, SELF_HOSTED, provider
from evallib.models.internals import uses_responses_api

FREE = SCRIPTED | SELF_HOSTED | {"none", "person"}
# Inspect stops these at 2,048 tokens, and others at or near the model's own limit.
TIGHT_LIMIT = {"groq", "together"}
ROOM_TO_REASON = 8192
BATCHING = {"anthropic", "google", "grok", "openai", "together"}
_LARGEST_BATCH = 100_000  # Inspect sends a batch sooner if the provider takes no more.
# By name, so that a release that Inspect does not know yet is covered.
_CLAUDE = re.compile(r"claude-(?!instant|v?2|3-(?!7))")
_OPENAI = re.compile(r"(?:^|/)(?:o\d|gpt-(?:[5-9]|[1-2]\d)(?!.*chat))")
_ALWAYS = re.compile(r"\br1\b|qwq|thinking|reasoner|gpt-oss|magistral", re.I)
_TAKE_AN_EFFORT = {"openai", "azureai", "google", "openrouter"}


def is_local(model: Model) -> bool:
    """Whether the model runs on our `local/` provider."""
    return provider(model) == "local"


def gives_logprobs(model: Model) -> bool:
    """Whether to ask for log probabilities. Claude and OpenAI's reasoning models have none."""
    return provider(model) != "anthropic" and not uses_responses_api(model)


def one_batch(batch: int | BatchConfig) -> int | BatchConfig:
    """Batch settings under which Inspect waits for all the calls, unless the user set a size."""
    batch = BatchConfig() if batch is True else batch
    if isinstance(batch, BatchConfig) and batch.size is None:
        return batch.model_copy(update={"size": _LARGEST_BATCH})
    return batch


def one_system_message(
    messages: Sequence[ChatMessage], config: GenerateConfig
) -> list[ChatMessage]:
    """The messages with the setting `system_message` and the task's own joined.

    Many chat templates refuse a second system message, or drop it.
    """
    if config.system_message and [message.role for message in messages[:2]] == ["system"] * 2:
        joined = f"{messages[0].text}\n\n{messages[1].text}"
        return [ChatMessageSystem(content=joined), *messages[2:]]
    return list(messages)


def as_sent(
    model: Model, given: Sequence[ChatMessage], config: GenerateConfig
) -> list[ChatMessage]:
    """The messages to send, with a lone question's system message marked to be cached.

    Left alone, Claude and GPT-5.6 and later write the whole prompt to the cache, at a quarter over
    the plain price. For OpenRouter this changes `config`.
    """
    messages = one_system_message(given, config)
    plain = [(m.role, isinstance(m.content, str)) for m in messages]
    if plain != [("system", True), ("user", True)] or config.cache_prompt is False:
        return messages
    fixed, question = messages[0].text, messages[1]
    if fixed and provider(model) in ("anthropic", "openai"):
        marked = ContentText(text=fixed, cache_breakpoint=True)
        return [ChatMessageSystem(content=[marked]), question]
    claude = provider(model) == "openrouter" and model.name.startswith("anthropic/")
    if fixed and claude and not uses_responses_api(model):
        # Inspect ignores a mark here, and sets its own on every message or on none.
        block = {"type": "text", "text": fixed, "cache_control": {"type": "ephemeral"}}
        turns = [{"role": "system", "content": [block]}, {"role": "user", "content": question.text}]
        config.cache_prompt = False
        config.extra_body = (config.extra_body or {}) | {"messages": turns}
    return messages


def always_thinks(model: Model) -> bool:
    """Whether the model's name is that of one which opens every reply with reasoning."""
    return bool(_ALWAYS.search(model.name))


def own_thinking(model: Model) -> GenerateConfig | None:
    """The settings under which the model thinks before it replies. None if it has no thinking.

    Such a model is not asked to write its reasoning out: Claude refuses that, and bills the call.
    """
    if is_local(model) or provider(model) in SCRIPTED:
        return None
    if always_thinks(model) and not _CLAUDE.search(model.name):
        return GenerateConfig()
    info = get_model_info(model)
    usual = info.reasoning_effort_default if info else None
    is_claude = _CLAUDE.search(model.name)
    can_think = _OPENAI.search(model.name) or (info and info.reasoning and "chat" not in model.name)
    if not (is_claude or (can_think and provider(model) in _TAKE_AN_EFFORT)):
        return GenerateConfig() if can_think and usual not in (None, "none") else None
    if usual == "fixed" or model.config.reasoning_tokens:
        return GenerateConfig()
    # Never less than the model would think unasked.
    thinks_hard = usual in ("high", "adaptive") or "-pro" in model.name or (is_claude and not info)
    return GenerateConfig(
        reasoning_effort="max" if usual == "max" else "high" if thinks_hard else "medium"
    )
