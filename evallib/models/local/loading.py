"""Reading a model's weights and tokenizer, once per process."""

import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer
from transformers.utils.logging import disable_progress_bar

from evallib.errors import InputError
from evallib.files import parse_json, read_text
from evallib.models.local.network import Network
from evallib.models.local.packed import PackedNetwork, packable
from evallib.models.local.prompts import Prompter

UNSTATED_CONTEXT = 8192


@cache
def load(source: str, device: str, dtype: str) -> tuple[Network, Prompter]:
    """The fastest network that gives this model's own results, and the maker of its prompts."""
    disable_progress_bar()  # type: ignore[no-untyped-call]
    place = _device(device)
    if dtype == "auto" and place.type == "cpu":
        dtype = "float32"

    is_adapter = Path(source).is_dir() and not Path(source, "config.json").is_file()
    if is_adapter and not find_spec("peft"):
        raise InputError(f"local/{source} is a LoRA adapter, which needs: pip install peft")
    about = Path(source, "adapter_config.json")
    base = parse_json(read_text(about), about)["base_model_name_or_path"] if is_adapter else source

    def weights() -> Any:
        options = {"dtype": dtype, "use_safetensors": True, "output_loading_info": True}
        model, report = _read(AutoModelForCausalLM.from_pretrained, base, **options)
        if missing := report["missing_keys"]:  # transformers would fill them with random numbers.
            raise InputError(f"local/{source} lacks weights that it needs, such as {min(missing)}.")
        if is_adapter:
            model = _merged(model, source)
        return model.requires_grad_(False).to(place)

    has_tokenizer = Path(source, "tokenizer_config.json").is_file()
    model, tokenizer = weights(), _read(_tokenizer, source if has_tokenizer else base)
    context = getattr(model.config.get_text_config(), "max_position_embeddings", None)
    ends = model.generation_config.eos_token_id
    ends = {tokenizer.eos_token_id, *(ends if isinstance(ends, list) else [ends])} - {None}
    prompter = Prompter(tokenizer, context or UNSTATED_CONTEXT, ends)
    if packable(model):
        with suppress(NotImplementedError):
            return PackedNetwork(model), prompter
        del model  # The attempt changed it.
        model = weights()
    return Network(model), prompter


def _device(name: str) -> torch.device:
    best = torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
    try:
        return torch.empty(0, device=best if name == "auto" else name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        raise InputError(f"The device {name!r} is not available here. Try {best}.") from error


def _merged(model: Any, adapter: str) -> Any:
    from peft import PeftModel  # type: ignore[import-not-found, unused-ignore]

    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("error", ".*missing adapter keys")  # They would do nothing.
            return PeftModel.from_pretrained(model, adapter).merge_and_unload()
    except Exception as error:
        raise InputError(f"local/{adapter} does not fit its base model: {error!s:.300}") from error


def _tokenizer(source: str, **options: object) -> Any:
    tokenizer = AutoTokenizer.from_pretrained(source, **options)
    if len(tokenizer) < 100:  # Without its files, transformers makes one of control tokens only.
        raise FileNotFoundError("Its tokenizer's files are missing.")
    return tokenizer


def _read(reader: Callable[..., Any], source: str, **options: object) -> Any:
    """Call `reader`, asking the hub only for what is not yet downloaded."""
    options["trust_remote_code"] = False
    with suppress(Exception):
        return reader(source, local_files_only=True, **options)
    try:
        return reader(source, **options)
    except Exception as error:
        raise InputError(
            f"local/{source} could not be loaded. It must be a causal language model with "
            f"safetensors weights and no code of its own. {error}"
        ) from error
