"""What differs from one provider to the next."""

from inspect_ai.model import ChatMessage, ChatMessageSystem, ContentText, Model, ModelName

SCRIPTED = {"function", "mockllm"}
SELF_HOSTED = {"local", "hf", "vllm", "sglang", "ollama", "llama-cpp-python"}
FREE = SCRIPTED | SELF_HOSTED | {"none", "person"}
# Inspect stops these at 2,048 tokens, and others at or near the model's own limit.
TIGHT_LIMIT = {"groq", "together"}
ROOM_TO_REASON = 8192


def provider(model: Model) -> str:
    """The part of the model's name before the first slash."""
    return ModelName(model).api


def is_local(model: Model) -> bool:
    """Whether the model runs on our `local/` provider."""
    return provider(model) == "local"


def gives_logprobs(model: Model) -> bool:
    """Whether to ask for log probabilities. Claude and OpenAI's reasoning models have none."""
    return provider(model) != "anthropic" and not getattr(model.api, "responses_api", False)


def mark_cache(model: Model, messages: list[ChatMessage]) -> list[ChatMessage]:
    """Have Claude cache a lone question's system message, and not the question.

    Left alone, Inspect writes the whole prompt to the cache, at a quarter over the plain price.
    """
    if provider(model) != "anthropic" or [m.role for m in messages] != ["system", "user"]:
        return messages
    fixed = ContentText(text=messages[0].text, cache_breakpoint=True)
    return [ChatMessageSystem(content=[fixed]), messages[1]]
