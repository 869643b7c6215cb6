"""What makes two runs, or two requests, the same."""

import os
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import urlsplit

from inspect_ai.model import ChatMessage, GenerateConfig, Model
from pydantic_core import to_jsonable_python

from evallib.files import digest
from evallib.models.failures import is_credential
from evallib.models.providers import SCRIPTED, SELF_HOSTED, provider

_NO_EFFECT_ON_REPLY = {
    *("max_retries", "max_transient_retries", "timeout", "attempt_timeout", "stream_idle_timeout"),
    *("max_connections", "adaptive_connections", "batch", "cache", "cache_prompt", "extra_headers"),
}


def identity(model: Model) -> str | None:
    """A fingerprint of who answers, keys aside. None if Python code does, since code changes."""
    arguments = {key: value for key, value in model.model_args.items() if not is_credential(key)}
    if provider(model) in SCRIPTED or any(map(callable, arguments.values())):
        return None
    endpoint = model.api._client_endpoint()
    if provider(model) in ("vllm", "sglang"):  # Given none, Inspect starts one on a random port.
        endpoint = model.explicit_base_url or os.environ.get(f"{provider(model).upper()}_BASE_URL")
    url = urlsplit(endpoint or "")
    folder = Path(model.name).expanduser()
    weights = sorted(folder.iterdir()) if provider(model) in SELF_HOSTED and folder.is_dir() else []
    return digest(
        str(model),
        to_jsonable_python(arguments, fallback=lambda value: type(value).__name__),
        [url.hostname, url.port, url.path.rstrip("/")],
        [(file.name, file.stat().st_mtime_ns) for file in weights if file.is_file()],
    )


def request_key(
    draw: str, messages: Sequence[ChatMessage], config: GenerateConfig, labels: Sequence[str]
) -> str:
    """The name under which the journal keeps a request's reply."""
    return digest(
        draw,
        [(message.role, message.text) for message in messages],
        config.model_dump(mode="json", exclude_none=True, exclude=_NO_EFFECT_ON_REPLY),
        list(labels),
    )
