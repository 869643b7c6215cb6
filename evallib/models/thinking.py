"""Which hosted models have thinking of their own, and the setting that turns it on."""

import re

from inspect_ai.model import GenerateConfig, Model, get_model_info

from evallib.models.providers import SCRIPTED, is_local, provider

# By name, so that a release that Inspect does not know yet is covered.
_CLAUDE = re.compile(r"claude-(?!instant|v?2|3-(?!7))")
_OPENAI = re.compile(r"(?:^|/)(?:o\d|gpt-(?:[5-9]|[1-2]\d)(?!.*chat))")
_ALWAYS = re.compile(r"\br1\b|qwq|thinking|reasoner|gpt-oss|magistral", re.I)
_TAKE_AN_EFFORT = {"openai", "azureai", "google", "openrouter"}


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
