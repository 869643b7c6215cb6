"""What makes two runs the same, for the journal, the log reader and sweeps alike.

A run is one task's setup, put to models with the same arguments and settings, at the same
endpoints and snapshots, with its logs in one place. Sweeps import this without Inspect.
"""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from pydantic_core import to_jsonable_python

from evallib.files import digest, write_file

if TYPE_CHECKING:
    from inspect_ai.model import Model

# Settings that change how a call is made, but not what it returns.
TRANSPORT = {
    *("max_retries", "max_transient_retries", "timeout", "attempt_timeout", "stream_idle_timeout"),
    *("max_connections", "adaptive_connections", "batch", "cache", "cache_prompt", "extra_headers"),
}
# A notebook's parameters that say how much to run, and not what.
EXTENT = frozenset({"budget", "dry_run", "epochs", "games", "limit"})

SCRIPTED = {"function", "mockllm"}
SELF_HOSTED = {"local", "hf", "vllm", "sglang", "ollama", "llama-cpp-python"}
_IN_PROCESS = SCRIPTED | {"local", "hf", "none", "person"}
CREDENTIAL = re.compile(r"key|token$|secret|password|auth|^sig|^aws_|headers|query", re.I)
_DATED = re.compile(r"\D20\d\d-?\d\d-?\d\d$")
_CELL = ".cell"


def provider(model: "Model | str") -> str:
    """The part of the model's name before the first slash."""
    return str(model).partition("/")[0]


def effective(settings: Mapping[str, Any] | None) -> dict[str, Any]:
    """The generation settings that can change a reply."""
    return {k: v for k, v in (settings or {}).items() if k not in TRANSPORT and v is not None}


def arguments(model_args: Mapping[str, Any] | None) -> dict[str, Any]:
    """A model's arguments without its keys."""
    return {
        name: value for name, value in (model_args or {}).items() if not CREDENTIAL.search(name)
    }


def is_served(name: str) -> bool:
    """Whether a server answers for this model, which can put another behind the same name."""
    return "/" in name and provider(name) not in _IN_PROCESS


def is_fixed(name: str, snapshot: str) -> bool:
    """Whether the name can mean no other snapshot: it is that one's dated name, or not served."""
    return not is_served(name) or (name.endswith(f"/{snapshot}") and bool(_DATED.search(name)))


def snapshot_in(name: str, output: Mapping[str, Any]) -> str:
    """The model as a reply names it, or "" if a filter, an error or a fallback took its place.

    `output` is Inspect's `ModelOutput`, as JSON.
    """
    stops = {choice.get("stop_reason") for choice in output.get("choices") or ()}
    unanswered = not output.get("usage") and stops & {"content_filter", "model_length"}
    if unanswered or output.get("error") or output.get("fallback"):
        return ""
    return str(output.get("model") or "") if is_served(name) else name.partition("/")[2]


def address(url: str | None) -> str:
    """An endpoint without its scheme and credentials."""
    parts = urlsplit(url or "")
    return parts.netloc.rpartition("@")[2].lower() + parts.path.rstrip("/")


def whereabouts(model: "Model") -> dict[str, str]:
    """The model's endpoint, and a fingerprint of its folder of weights, where it has them."""
    weights = _weights(model)
    found = {"endpoint": address(_endpoint(model)), "weights": digest(weights) if weights else ""}
    return {name: value for name, value in found.items() if value}


def identity(model: "Model") -> str | None:
    """A fingerprint of who is asked, keys aside. None if Python code is, since code changes."""
    given = arguments(model.model_args)
    if provider(model) in SCRIPTED or any(map(callable, given.values())):
        return None
    url = urlsplit(_endpoint(model) or "")
    return digest(
        str(model),
        to_jsonable_python(given, fallback=lambda value: type(value).__name__),
        [url.hostname, url.port, url.path.rstrip("/")],
        _weights(model),
    )


def join_sweep(cell: Path, sweep: Path) -> None:
    """Make a cell's folder part of its sweep, whose cells share their replies and runs."""
    with suppress(OSError):  # The cell itself reports a folder that cannot be written.
        write_file(cell / _CELL, digest(str(sweep.resolve())))


def place_of(log_dir: Path) -> Path:
    """The folder within which logs can be of one run: their own, or else their sweep's."""
    cell = log_dir.parent
    in_sweep = (cell / _CELL).exists() or (cell / ".finished").exists()
    return cell.parent.parent if in_sweep else log_dir


def cells_beside(log_dir: Path) -> list[Path]:
    """The log folders of all the cells of this folder's sweep, or else itself alone."""
    for cell in log_dir.parents[:2]:  # A notebook may keep side runs in a folder of their own.
        if sweep := _sweep_of(cell):
            others = sorted(other for other in cell.parent.iterdir() if _sweep_of(other) == sweep)
            return [other / log_dir.relative_to(cell) for other in others]
    return [log_dir]


def _sweep_of(cell: Path) -> str | None:
    with suppress(OSError):
        return (cell / _CELL).read_text()
    return None


def _endpoint(model: "Model") -> str | None:
    from evallib.models.internals import endpoint

    if provider(model) in ("vllm", "sglang"):  # Given none, Inspect starts one on a random port.
        return model.explicit_base_url or os.environ.get(f"{provider(model).upper()}_BASE_URL")
    return endpoint(model)


def _weights(model: "Model") -> list[tuple[str, int]]:
    folder = Path(model.name).expanduser()
    files = sorted(folder.iterdir()) if provider(model) in SELF_HOSTED and folder.is_dir() else []
    return [(file.name, file.stat().st_mtime_ns) for file in files if file.is_file()]
