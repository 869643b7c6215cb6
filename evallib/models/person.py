"""The Inspect provider `person/<name>`, which puts a person at the keyboard in any seat."""

import builtins
from contextlib import nullcontext
from typing import Any

from inspect_ai.model import ChatMessage, Model, ModelAPI, ModelOutput, modelapi
from inspect_ai.util import display_type, input_screen

from evallib.errors import InputError


@modelapi(name="person")
class PersonAPI(ModelAPI):
    """Prints what a model would be sent, and reads one line. Other calls wait meanwhile."""

    async def generate(self, input: list[ChatMessage], *_: Any, **settings: Any) -> ModelOutput:
        with nullcontext() if display_type() == "none" else input_screen():
            print(*(message.text for message in input), sep="\n\n", flush=True)
            return ModelOutput.from_content(self.model_name, builtins.input(f"{self.model_name}> "))


def is_person(model: Model) -> bool:
    return str(model).startswith("person/")


def person_model(name: str) -> str:
    """The model under which the work of a person of this name is logged."""
    if not name.strip() or "/" in name:
        raise InputError(f"Give a name, without a slash, not {name!r}.")
    return f"person/{name.strip()}"
