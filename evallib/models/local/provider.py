"""Inspect's side of `local/`: checking the model's name and handing calls to the engine."""

import asyncio
import os
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache, cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from inspect_ai.model import ChatMessage, GenerateConfig, ModelAPI, ModelOutput, modelapi
from inspect_ai.tool import ToolChoice, ToolInfo

from evallib.errors import InputError, unknown
from evallib.memory import seldom_collecting

if TYPE_CHECKING:
    from evallib.models.local.engine import Engine

ADAPTER = "adapter_model.safetensors"  # in the folder of a LoRA adapter
DTYPES = ("auto", "float32", "bfloat16", "float16")

# All models take turns on one thread, since each forward pass already uses every core.
_WORKER = ThreadPoolExecutor(max_workers=1, thread_name_prefix="evallib-local")


@modelapi(name="local")
class LocalAPI(ModelAPI):
    """A causal language model from the Hugging Face hub or a folder.

    With `extra_body={"labels": [...]}` the reply is one of the labels, and its metadata has their
    `probabilities`. The weights load at the first call.
    """

    def __init__(
        self,
        model_name: str,
        base_url: str | None = None,
        api_key: str | None = None,
        config: GenerateConfig | None = None,
        device: str = "auto",
        dtype: str = "auto",
        cache_gb: float = 3,
        **others: object,
    ) -> None:
        super().__init__(model_name, base_url, api_key, config=config or GenerateConfig())
        if not (find_spec("torch") and find_spec("transformers")):
            raise InputError(
                f"local/{model_name} needs torch and transformers, which are in the extra `local`. "
                "In evallib's source folder, run: pip install '.[local]'"
            )
        if others:
            raise unknown("model argument", next(iter(others)), ["device", "dtype", "cache_gb"])
        if dtype not in DTYPES:
            raise unknown("dtype", dtype, DTYPES)
        if not isinstance(cache_gb, int | float) or cache_gb < 0:
            raise InputError(f"cache_gb must be a number, 0 or more, not {cache_gb!r}.")
        self._settings = (_locate(model_name), device, dtype, int(cache_gb * 1e9))
        self._loading: Future[Engine] | None = None  # kept after a failure too

    async def generate(
        self,
        input: list[ChatMessage],
        tools: list[ToolInfo],
        tool_choice: ToolChoice,
        config: GenerateConfig,
    ) -> ModelOutput:
        parts = [part for message in input for part in message.content_list]
        if tools or any(part.type not in ("text", "reasoning") for part in parts):
            raise InputError("local/ takes text only. For tools or images, use Inspect's vllm/.")
        loading = self._loading = self._loading or _WORKER.submit(_start, *self._settings)
        if not loading.done():
            await asyncio.shield(asyncio.wrap_future(loading))  # Other calls wait for it too.
        output = await asyncio.wrap_future(loading.result().submit(input, config))
        output.model = output.message.model = self.model_name
        return output

    @cached_property
    def token_counter(self) -> Callable[[str], int] | None:
        """For a dry run: the model's own count, once its tokenizer.json is on this disk."""
        from huggingface_hub import try_to_load_from_cache
        from tokenizers import Tokenizer

        source, name = self._settings[0], "tokenizer.json"
        file = Path(source, name) if Path(source).is_dir() else try_to_load_from_cache(source, name)
        if not Path(str(file)).is_file():
            return None
        tokenizer = Tokenizer.from_file(str(file))
        return lambda text: len(tokenizer.encode(text, add_special_tokens=False))

    def max_connections(self) -> int:
        return 64

    def connection_key(self) -> str:
        return self.model_name


@cache
def _start(source: str, device: str, dtype: str, cache_bytes: int) -> "Engine":
    # torch's threads wait for each other by spinning, which by default lasts so long that one other
    # busy program slows a model several times over. OpenMP reads this when torch is imported.
    os.environ.setdefault("GOMP_SPINCOUNT", "3000")
    with seldom_collecting():
        from evallib.models.local.engine import Engine
        from evallib.models.local.loading import load

        return Engine(*load(source, device, dtype), cache_bytes, _WORKER)


def _locate(name: str) -> str:
    """The model's full path, or its hub id once the hub or its cache is seen to have it."""
    folder = Path(name).expanduser()
    if (folder / "config.json").is_file() or (folder / ADAPTER).is_file():
        return str(folder.resolve())
    if folder.exists() or name.startswith((".", "/", "~")):
        raise InputError(f"local/{name} is not a folder with a config.json or an {ADAPTER}.")

    import huggingface_hub as hub

    try:
        if not isinstance(hub.try_to_load_from_cache(name, "config.json"), str):
            hub.hf_hub_download(name, "config.json")
    except Exception as error:  # The hub's and its HTTP client's errors share no base class.
        raise InputError(
            f"local/{name}: no such folder, and the Hugging Face hub did not give this model "
            f"({type(error).__name__}). Check the name, as in "
            "local/HuggingFaceTB/SmolLM2-135M-Instruct, and the connection. "
            "A gated or private model needs HF_TOKEN."
        ) from error
    return name
