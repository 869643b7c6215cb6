"""The Inspect provider `person/<name>`, which puts a person at the keyboard in any seat."""

from contextlib import nullcontext

from inspect_ai.model import ChatMessage, GenerateConfig, Model, ModelAPI, ModelOutput, modelapi
from inspect_ai.tool import ToolChoice, ToolInfo
from inspect_ai.util import display_type, input_screen

from evallib.errors import InputError


@modelapi(name="person")
class PersonAPI(ModelAPI):
    """Prints what a model would be sent, and reads one line. Other calls wait meanwhile."""

    async def generate(
        self,
        input_messages: list[ChatMessage],
        tools: list[ToolInfo],
        tool_choice: ToolChoice,
        config: GenerateConfig,
    ) -> ModelOutput:
        with nullcontext() if display_type() == "none" else input_screen():
            print(*(message.text for message in input_messages), sep="\n\n", flush=True)
            return ModelOutput.from_content(self.model_name, input(f"{self.model_name}> "))


def is_person(model: Model) -> bool:
    return str(model).startswith("person/")


def person_model(name: str) -> str:
    """The model under which the work of a person of this name is logged."""
    if not name.strip() or "/" in name:
        raise InputError(f"Give a name, without a slash, not {name!r}.")
    return f"person/{name.strip()}"
