"""One side of a comparison: a model, with its own prompt, settings and name."""

from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass, field, replace
from typing import Any

from inspect_ai.model import GenerateConfig, Model, ModelUsage

from evallib import models
from evallib.analysis.labels import short
from evallib.errors import InputError
from evallib.files import digest
from evallib.models.identity import arguments, effective
from evallib.models.money import find_price, terms_of


@dataclass(frozen=True)
class Contender:
    """One side of a comparison.

    Args:
        model: An Inspect model, or its name.
        system: A system prompt that goes before the task's own.
        settings: Generation settings, such as `reasoning_effort`.
        model_args: Arguments for the provider, such as `base_url`.
        name: What the page and the figures call it. By default, the model and what is set.
    """

    model: str | Model
    system: str = ""
    settings: Mapping[str, Any] = field(default_factory=dict)
    model_args: Mapping[str, Any] = field(default_factory=dict)
    name: str = ""

    @property
    def label(self) -> str:
        """Its name. The start of a long prompt comes with a digest, to tell it from the next."""
        words = self.system.split()
        cut = f"…” {digest(self.system)[:4]}" if len(words) > 4 else "”"
        prompt = f"prompt “{' '.join(words[:4])[:40]}{cut}" if words else ""
        settings = (f"{name}={value}" for name, value in effective(self.settings).items())
        described = ", ".join(filter(None, [short(str(self.model)), prompt, *settings]))
        return self.name.strip() or described

    def open(self) -> Model:
        """The model, with its name, settings and key checked."""
        settings = {**self.settings, **({"system_message": self.system} if self.system else {})}
        if settings and isinstance(self.model, Model):
            model = copy(self.model)
            model.config = model.config.merge(GenerateConfig(**settings))
            return model
        return models.open_model(self.model, settings, self.model_args)


def named_apart(old: Contender, new: Contender) -> dict[str, Contender]:
    """The two by side, under names that differ."""

    def identity(side: Contender) -> object:
        return side.model, side.system, effective(side.settings), arguments(side.model_args)

    if identity(old) == identity(new):
        raise InputError(
            f"Both sides are {old.model} with the same prompt and settings, so there is nothing "
            "to compare."
        )
    if old.label == new.label:
        if old.name or new.name:
            raise InputError(f"Both sides are named {old.label!r}. Give each its own name.")
        alike = str(old.model) == str(new.model)
        old, new = (
            replace(side, name=f"{side.label}, {role}" if alike else str(side.model))
            for role, side in (("old", old), ("new", new))
        )
    return {"old": old, "new": new}


def is_paid(model: Model) -> bool:
    """Whether calls to the model are known to cost money."""
    price = find_price(model, terms_of(model, model.config))
    return bool(price and price(ModelUsage(input_tokens=1, output_tokens=1)))
