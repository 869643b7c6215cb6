"""Every name of Inspect's that it does not promise to keep.

tests/models/test_internals.py tests what is assumed of each.
"""

from collections.abc import Callable
from copy import copy
from functools import partial, wraps
from inspect import signature
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

import inspect_ai
from inspect_ai.model import GenerateConfig, Model
from inspect_ai.util import registry_info
from rich.console import Console

from evallib.errors import InputError

if TYPE_CHECKING:
    from inspect_ai.log._samples import ActiveSample

TESTED_WITH = "0.3.299"
SAMPLE_LOGGER = "inspect_ai._eval.task.run"
COMMAND_LINE = "inspect_ai._cli.main"


def find(name: str, *parameters: str) -> Any:
    """Inspect's object of this name, which must take these parameters."""
    try:
        found = resolve_name(f"inspect_ai.{name}")
        if not parameters or set(parameters) <= set(signature(found).parameters):
            return found
    except (ImportError, AttributeError):
        pass
    raise InputError(
        f"Inspect {inspect_ai.__version__} has changed `{name.partition(':')[2]}`, which evallib "
        f"relies on, so upgrade evallib or run `pip install inspect-ai=={TESTED_WITH}`."
    )


PrerequisiteError: type[Exception] = find("_util.error:PrerequisiteError")
sample_active: Callable[[], "ActiveSample | None"] = find("log._samples:sample_active")
registry_params: Callable[[object], dict[str, Any]] = find("_util.registry:registry_params")
_registry_add = find("_util.registry:registry_add", "o", "info")
_registry_has = find("_util.registry:registry_has", "type", "name")
find("log._samples:ActiveSample", "task", "sample", "epoch", "log_location", "run_id", "eval_id")
find("model:ModelAPI.generate", "input", "tools", "tool_choice", "config")
find("model:ModelAPI._client_endpoint")
find("_util.rich:Console")
find("model:Model._resolve_config", "config")
# As Inspect defines them, before `replace_methods`.
generate = find("model:Model.generate", "input", "tools", "tool_choice", "config", "cache")
compact = find("model:Model.compact")
count_tokens = find("model:Model.count_tokens", "input")


def replace_methods(**methods: Callable[..., Any]) -> None:
    """Replace methods of every `Model`. Inspect's hooks can watch a call, but not answer it."""
    for name, method in methods.items():
        setattr(Model, name, method)


def keep_tracebacks_in_logs() -> None:
    """Inspect draws each error for its log on a console which, in a notebook, also shows it."""
    find("_util.rich:").Console = partial(Console, force_jupyter=False)


def register_bare(scorer: Callable[..., Any]) -> None:
    """Let Inspect find a scorer under its name without the package's, which is all a log has."""
    info = registry_info(scorer)
    bare = info.model_copy(update={"name": info.name.rpartition("/")[2]})
    if not _registry_has("scorer", bare.name):
        _registry_add(wraps(scorer)(lambda **options: scorer(**options)), bare)


def full_config(model: Model, config: GenerateConfig | None = None) -> GenerateConfig:
    """The settings of the model and of the run, under those of `config`."""
    return model._resolve_config(config)


def endpoint(model: Model) -> str | None:
    """The address to which the model's client sends."""
    return model.api._client_endpoint()


def relayed(model: Model, **methods: Callable[..., Any]) -> Model:
    """A copy of the model whose provider has these methods in place of its own."""
    relay = copy(model)
    relay.api = copy(model.api)
    vars(relay.api).update(methods)
    return relay


def send_once(model: Model) -> None:
    """Turn off the retries of the provider's client, each of which could be billed unseen."""
    api: Any = model.api
    if getattr(getattr(api, "client", None), "max_retries", 0):  # OpenAI's, Anthropic's and Groq's
        api.client.max_retries = 0
    elif hasattr(getattr(api, "session", None), "set_config_variable"):  # botocore
        api.session.set_config_variable("max_attempts", 1)
    elif hasattr(api, "disable_retry"):  # xAI's
        off = {"grpc.enable_retries": 0, "grpc.service_config": "{}"}
        options = dict(api.model_args.get("channel_options") or ()) | off
        api.model_args["channel_options"] = list(options.items())


def uses_responses_api(model: Model) -> bool:
    """Whether the model is reached through OpenAI's Responses API."""
    return bool(getattr(model.api, "responses_api", False))


def tries_summaries(model: Model) -> bool:
    """Whether Inspect would pay for a call of its own to learn if reasoning can be summarised."""
    api: Any = model.api
    asks = hasattr(api, "reasoning_summaries") and uses_responses_api(model)
    return bool(asks and api.has_reasoning_options())


def thinking_tokens(model: Model, config: GenerateConfig) -> int | None:
    """The tokens that Claude is told it may think for, or None if the provider does not say."""
    thinking = getattr(model.api, "thinking", None)
    return getattr(thinking(config), "tokens", 0) if callable(thinking) else None
