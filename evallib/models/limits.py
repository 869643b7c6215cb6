"""The most tokens that a request can be billed for, and how far its limit may be lowered."""

import json
from collections.abc import Sequence

from inspect_ai.model import ChatMessage, GenerateConfig, Model, ModelOutput
from inspect_ai.tool import ToolInfo

from evallib.errors import InputError
from evallib.models import internals
from evallib.models.identity import provider

# Tokens that a provider adds to a prompt.
_PER_REQUEST, _PER_MESSAGE, _FOR_CLAUDES_FORMS, _PER_MEDIUM = 100, 10, 1000, 50_000
_LIMIT_FIELDS = ("max_tokens", "max_completion_tokens", "max_output_tokens")
_RUN_BY_THE_PROVIDER = {"web_search", "code_execution"}
_SHORTEST_RESPONSE = 16  # OpenAI's Responses API takes no lower limit


def most_input(
    model: Model, messages: Sequence[ChatMessage], tools: Sequence[ToolInfo], config: GenerateConfig
) -> int:
    """A bound on the prompt's tokens: no tokenizer makes more than one of a byte."""
    forms = [*tools, *([config.response_schema] if config.response_schema else [])]
    texts = [form.model_dump_json(exclude_none=True) for form in forms]
    added = _PER_REQUEST + _PER_MESSAGE * len(messages)
    if forms and "claude" in model.name:
        added += _FOR_CLAUDES_FORMS
    for message in messages:
        texts.append(message.text)
        if not isinstance(message.content, str):
            others = [part for part in message.content if part.type != "text"]
            texts += [json.dumps(part.model_dump(), default=str) for part in others]
            added += _PER_MEDIUM * sum(part.type != "reasoning" for part in others)
        texts += [str(getattr(message, name, None) or "") for name in ("tool_calls", "error")]
    return added + sum(len(text.encode(errors="replace")) for text in texts)


def replies_per_call(config: GenerateConfig) -> int:
    """How many replies one request is billed for."""
    return max(config.num_choices or 1, config.best_of or 1, (config.extra_body or {}).get("n", 1))


def fixed_limit(config: GenerateConfig) -> int | None:
    """A token limit in `extra_body`, which wins over any other."""
    body = config.extra_body or {}
    return max((body[name] for name in _LIMIT_FIELDS if body.get(name)), default=None)


def lowest_limit(model: Model, config: GenerateConfig) -> int | None:
    """The lowest token limit that leaves a shorter reply as it is. None if any would change it."""
    if fixed_limit(config):
        return None
    thinking = internals.thinking_tokens(model, config)
    # Gateways turn an effort into a share of the limit, and Bedrock drops one that does not fit.
    scaled = "claude" in model.name or (provider(model) == "openrouter" and "gemini" in model.name)
    if thinking is None and scaled and config.reasoning_effort not in (None, "none"):
        return None
    shortest = _SHORTEST_RESPONSE if internals.uses_responses_api(model) else 1
    return shortest + (thinking or config.reasoning_tokens or 0)


def ran_into(output: ModelOutput, limit: int) -> bool:
    """Whether this token limit, and not a lower one of the server's, may have ended the reply."""
    if output.usage is None:
        return output.stop_reason == "max_tokens"
    used = output.usage.output_tokens
    stopped = any(choice.stop_reason in ("max_tokens", "model_length") for choice in output.choices)
    # Some providers count reasoning in blocks of tokens, and report a little under the limit.
    return used >= limit * len(output.choices) or (stopped and used >= 0.9 * limit - 128)


def require_bounded(model: Model, tools: Sequence[ToolInfo], config: GenerateConfig) -> None:
    """Refuse, under a budget, a request that has no worst case."""
    causes = [
        f"the tool {tool.name}, which the provider runs"
        for tool in tools
        if tool.options and (tool.name in _RUN_BY_THE_PROVIDER or "mcp_server" in tool.name)
        if tool.name != "web_search" or provider(model) in tool.options
    ]
    if config.fallback_models or model.model_args.get("models"):
        causes.append("fallback models")
    if causes:
        raise InputError(f"A budget cannot bound what {model} bills with {causes[0]}.")
