"""What differs from one provider to the next."""

from collections.abc import Sequence

from inspect_ai.model import (
    BatchConfig,
    ChatMessage,
    ChatMessageSystem,
    ContentText,
    GenerateConfig,
    Model,
    ModelName,
)

from evallib.models.internals import uses_responses_api

SCRIPTED = {"function", "mockllm"}
SELF_HOSTED = {"local", "hf", "vllm", "sglang", "ollama", "llama-cpp-python"}
FREE = SCRIPTED | SELF_HOSTED | {"none", "person"}
# Inspect stops these at 2,048 tokens, and others at or near the model's own limit.
TIGHT_LIMIT = {"groq", "together"}
ROOM_TO_REASON = 8192
BATCHING = {"anthropic", "google", "grok", "openai", "together"}
_LARGEST_BATCH = 100_000  # Inspect sends a batch sooner if the provider takes no more.


def provider(model: Model) -> str:
    """The part of the model's name before the first slash."""
    return ModelName(model).api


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
