"""Prices, and estimates of tokens."""

import math
import time
from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import yaml
from inspect_ai.model import (
    ChatMessage,
    GenerateConfig,
    Model,
    ModelCost,
    ModelUsage,
    get_model_info,
)

from evallib.errors import InputError
from evallib.files import read_text
from evallib.models.identity import provider
from evallib.models.ledger import PRICES_FILE
from evallib.models.providers import BATCHING, FREE

_DEARER_TIERS = {"priority", "fast", "ultrafast"}
_LISTED_AS = {"grok": "x-ai", "bedrock": "aws", "azureai": "azure"}

Price = Callable[[ModelUsage], float]
Counter = Callable[[str], int]


class Terms(NamedTuple):
    """What changes a model's price from one request to another, under genai-prices' names."""

    processing: str | None = None
    service_tier: str | None = None
    speed: str | None = None
    cache_ttl: str | None = None


def terms_of(model: Model, config: GenerateConfig) -> Terms:
    """The terms of a request with these settings."""
    arguments = model.model_args
    given = arguments | (arguments.get("extra_body") or {}) | (config.extra_body or {})
    ttl = model.api.cache_write_ttl() or arguments.get("cache_ttl")
    if config.batch and provider(model) in BATCHING:
        return Terms("batch", cache_ttl=ttl)
    return Terms(None, given.get("service_tier"), given.get("speed"), ttl)


def count_tokens(text: str) -> int:
    """An estimate that needs no tokenizer: four bytes a token."""
    return (len(text.encode(errors="replace")) + 3) // 4


def prompt_tokens(messages: Sequence[ChatMessage], count: Counter = count_tokens) -> int:
    """An estimate for a prompt, with the few tokens that frame each message."""
    return sum(count(message.text) + 3 for message in messages)


def estimated_usage(messages: Sequence[ChatMessage], reply: str) -> ModelUsage:
    """The usage of a call that reports none."""
    return ModelUsage(input_tokens=prompt_tokens(messages), output_tokens=count_tokens(reply))


def input_tokens(usage: ModelUsage) -> int:
    """All input tokens. Inspect counts those that went through a cache apart."""
    cached = (usage.input_tokens_cache_read or 0) + (usage.input_tokens_cache_write or 0)
    return usage.input_tokens + cached


def find_price(model: Model, terms: Terms) -> Price | None:
    """Dollars for a call's usage, by the user's own price or else the public one, if known."""
    if cost := _own_prices().get(str(model)):
        return _per_token(cost)
    if provider(model) in FREE:
        return lambda usage: 0.0
    if (info := get_model_info(model)) and info.cost:
        return _per_token(info.cost)
    return _public_price(model, terms)


def no_price(model: object) -> str:
    """What to tell the user when `find_price` finds none."""
    return (
        f"The price of {model} is not known. Give it in {PRICES_FILE} in the working folder, "
        f"in dollars per million tokens, as in `{model}: {{input: 3, output: 15}}`."
    )


def _own_prices() -> dict[str, ModelCost]:
    if not Path(PRICES_FILE).exists():
        return {}
    text = read_text(PRICES_FILE)
    try:
        prices = {}
        for name, given in (yaml.safe_load(text) or {}).items():
            cache = dict.fromkeys(["input_cache_read", "input_cache_write"], given["input"])
            prices[name] = ModelCost.model_validate(cache | given, extra="forbid")
            if not all(0 <= dollars < math.inf for _, dollars in prices[name]):
                raise ValueError(f"{name} has a price that is not zero or more")
    except (yaml.YAMLError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise InputError(
            f"{PRICES_FILE}: each line must read `provider/model: {{input: 3, output: 15}}`, "
            f"optionally with input_cache_read and input_cache_write ({error})."
        ) from None
    return prices


def _per_token(cost: ModelCost) -> Price:
    def price(usage: ModelUsage) -> float:
        return 1e-6 * (
            usage.input_tokens * cost.input
            + usage.output_tokens * cost.output
            + (usage.input_tokens_cache_read or 0) * cost.input_cache_read
            + (usage.input_tokens_cache_write or 0) * cost.input_cache_write
        )

    return price


def _public_price(model: Model, terms: Terms) -> Price | None:
    from genai_prices import Usage, calc_price

    seller = _LISTED_AS.get(provider(model), provider(model))
    context = {name: value for name, value in terms._asdict().items() if value}

    @lru_cache(maxsize=4096)  # A look-up is slow, and each call makes five.
    def dollars(
        given: int, made: int, read: int, written: int, minute: int = 0, on_terms: bool = True
    ) -> float:
        tokens = Usage(
            input_tokens=given,
            output_tokens=made,
            cache_read_tokens=read,
            cache_write_tokens=written,
            **({"cache_write_1h_tokens": written} if terms.cache_ttl == "1h" else {}),
        )
        asked = context if on_terms else {}
        found = calc_price(tokens, model.name, provider_id=seller, price_context=asked)
        return float(found.total_price)

    def price(usage: ModelUsage) -> float:
        cached = usage.input_tokens_cache_read or 0, usage.input_tokens_cache_write or 0
        minute = int(time.time() // 60)  # Some prices change with the time of day.
        return dollars(input_tokens(usage), usage.output_tokens, *cached, minute)

    try:
        unlisted = dollars(0, 1, 0, 0) == dollars(0, 1, 0, 0, on_terms=False)
    except LookupError:
        return None
    return None if unlisted and {terms.service_tier, terms.speed} & _DEARER_TIERS else price
