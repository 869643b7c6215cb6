"""Replies that Inspect or a log could not take as the provider sent them."""

from functools import partial
from typing import Any

from inspect_ai.model import Model, ModelOutput

from evallib.models.replies import well_formed


def accept_chunks(model: Model) -> None:
    """Have an OpenAI client read a `content` that is a list of chunks, as Mistral's is."""
    chat = getattr(getattr(model.api, "client", None), "chat", None)
    completions = getattr(chat, "completions", None)
    if completions and getattr(completions.create, "func", None) is not _unchunked:
        completions.create = partial(_unchunked, completions.create)


def without_surrogates(output: ModelOutput) -> ModelOutput:
    """The output, with any half of a UTF-16 pair replaced. Such text cannot be encoded."""
    parts = [part for choice in output.choices for part in choice.message.content_list]
    texts = [text for part in parts for text in vars(part).values() if isinstance(text, str)]
    if well_formed(texts) == texts:
        return output
    return ModelOutput.model_validate(well_formed(output.model_dump()))


async def _unchunked(create: Any, **request: Any) -> Any:
    completion = await create(**request)
    for choice in getattr(completion, "choices", None) or ():
        if choice.message and isinstance(chunks := choice.message.content, list):
            choice.message.content = _text(chunks, "text")
            if thought := _text(chunks, "thinking", "reasoning"):
                choice.message.reasoning_content = thought
    return completion


def _text(chunks: Any, *kinds: str) -> str:
    """The text in chunks of these kinds. A chunk holds a string, or chunks again."""
    if not isinstance(chunks, list):
        return str(chunks or "")
    texts = []
    for chunk in chunks:
        chunk = chunk if isinstance(chunk, dict) else {"text": chunk}
        if (kind := chunk.get("type", "text").removeprefix("output_")) in kinds:
            inner = chunk.get(kind) or chunk.get("text") or chunk.get("summary")
            texts.append(_text(inner, "text", "summary_text"))
    return "".join(texts)
