"""A notebook's `settings`, `model_args` and `system`, as arguments for `evallib.run`."""

from collections.abc import Mapping
from typing import Any

from inspect_ai.model import GenerateConfig
from pydantic import ValidationError

from evallib.errors import InputError, check_known


def model_options(
    settings: Mapping[str, Any] | None = None,
    model_args: Mapping[str, Any] | None = None,
    system: str | None = None,
) -> dict[str, Any]:
    """Checked arguments for `evallib.run`, which hold for its `model` and not for other roles.

    Args:
        settings: Inspect's generation settings, such as `{"reasoning_effort": "high"}`.
        model_args: Arguments for the provider, such as `{"base_url": "http://localhost:8000/v1"}`.
        system: A system prompt, which goes before the task's own.
    """
    for name, value in {"settings": settings, "model_args": model_args}.items():
        if not isinstance(value, Mapping | None) or not all(
            isinstance(k, str) for k in value or ()
        ):
            raise InputError(f"{name} must be a dictionary of names and values.")
    given = dict(settings or {})
    check_known("setting", given, GenerateConfig.model_fields)
    if system and given.setdefault("system_message", system) != system:
        raise InputError(
            "Give the system prompt once: as system, or as system_message in settings."
        )
    try:
        config = GenerateConfig.model_validate(given)
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"The setting {first['loc'][0]} is not valid: {first['msg']}.") from None
    options = {name: value for name, value in config if value is not None}
    return options | ({"model_args": dict(model_args)} if model_args else {})
