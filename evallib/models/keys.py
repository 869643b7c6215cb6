"""What makes two requests the same, so that one reply serves for both."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from inspect_ai.model import ChatMessage, GenerateConfig
from inspect_ai.tool import ToolChoice, ToolInfo
from pydantic_core import to_jsonable_python

from evallib.files import digest
from evallib.models.identity import TRANSPORT

_SUBJECT: ContextVar[object] = ContextVar("subject", default=None)


@contextmanager
def drawing_for(subject: object) -> Iterator[None]:
    """Name this block's draws by `subject`, if any, in place of the task's setup and sample."""
    token = _SUBJECT.set(subject)
    try:
        yield
    finally:
        _SUBJECT.reset(token)


class Draw(str):
    """The name of one draw, which no other sample, epoch or setup has.

    `lasting` is its name across setups and edits, if its task gave the sample a subject.
    """

    lasting: str | None = None

    @classmethod
    def of(cls, task: str, setup: str | None, sample: object, epoch: int, key: object) -> "Draw":
        """The draw that `key` names within a sample."""
        draw = cls(digest(task, setup, sample, epoch, key))
        if (subject := _SUBJECT.get()) is not None:
            draw.lasting = digest([task, subject, epoch, key])
        return draw


@dataclass(frozen=True)
class Request:
    """What is asked of a model. `draw` comes from `Journals.draw`, and `seed` is the user's."""

    draw: str
    messages: Sequence[ChatMessage]
    config: GenerateConfig
    labels: Sequence[str] = ()
    tools: Sequence[ToolInfo] = ()
    tool_choice: ToolChoice = "none"
    seed: int | None = None

    def keys(self) -> Iterator[str]:
        """The key that its reply is kept under, and then any that an older journal may have."""
        said = [(message.role, message.text, *_besides_text(message)) for message in self.messages]
        settings = self.config.model_dump(mode="json", exclude_none=True, exclude=TRANSPORT)
        tools = [to_jsonable_python([self.tools, self.tool_choice])] if self.tools else []
        if lasting := getattr(self.draw, "lasting", None):
            # The seed that is sent comes from the draw and the user's own.
            own = {"seed": self.seed}
            yield digest([lasting, said, settings | own, list(self.labels), *tools])
        yield digest(self.draw, said, settings, list(self.labels), *tools)


def _besides_text(message: ChatMessage) -> list[object]:
    """Images and the like, calls to tools, and a tool's error."""
    parts = [] if isinstance(message.content, str) else message.content
    found: list[object] = [part for part in parts if part.type not in ("text", "reasoning")]
    if message.role == "assistant":
        found += [(call.function, call.arguments) for call in message.tool_calls or ()]
    elif message.role == "tool" and message.error:
        found.append(message.error.message)
    return [to_jsonable_python(item) for item in found]
