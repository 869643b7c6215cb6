"""What a provider's error means for the run, and its message without the key."""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING
from urllib.parse import parse_qsl, unquote, urlsplit

from inspect_ai.model import GenerateConfig, Model, RetryDecision

from evallib.errors import Explained
from evallib.models.identity import CREDENTIAL
from evallib.models.internals import endpoint

if TYPE_CHECKING:
    from evallib.models.report import Run


class _Plain(RuntimeError):
    @property
    def message(self) -> str:
        """What Inspect logs, in place of the `repr`."""
        return str(self)


class RunStopped(Explained, _Plain):
    """The whole run cannot go on. Finished calls are kept, and the same command continues.

    From `evallib.run`, its `run` has the logs, usage and cost up to the stop.
    """

    run: "Run"


class BudgetSpent(RunStopped):
    """What is left of the budget does not cover the next call."""


class CallError(_Plain):
    """One call failed. The rest of the run goes on."""

    def __init__(self, message: str, retry: bool | RetryDecision = False) -> None:
        super().__init__(message)
        self.retry = retry


def _sign(pattern: str, *statuses: int | None) -> Callable[[Exception], bool]:
    """A test of an error's message and body and, if any statuses are given, of its status."""
    words = re.compile(pattern, re.I)
    return lambda error: (
        (not statuses or _status(error) in statuses) and bool(words.search(_wording(error)))
    )


# A content filter and a prompt that is too long, in words that Inspect does not know.
is_filtered = _sign(
    r"content exists risk|data_?inspection_?failed|inappropriate content|prohibited_content"
    r"|content[_ ](filter|policy|management policy)|(input|prompt) was flagged|不安全或敏感内容",
    *(None, 400, 403, 422, 451),
)
is_overflow = _sign(r"context[_ ](length|window|size)|maximum model length", 400, 413, 422)
# A token limit that is higher than the user's plan or credit allows, or than the model can write.
is_over_the_plan = _sign(r"request too large|fewer max_tokens", 402, 413, 429)
is_over_the_model = _sign(
    r"(?s)\A(?=.*max[_ ]?(completion|output|new)?[_ ]?tokens)"
    r".*(too (large|high)|at most|less than|range|exceed|maximum|<=)",
    *(400, 422),
)
# OpenAI gives some organisations and models no summary of their reasoning.
refuses_summaries = _sign("summar", 400, 403)

_has_no_credit = _sign(
    r"insufficient[_ ](quota|credit|balance|funds)|credit[_ ]balance|billing_(error|hard|not)"
    r"|(spend|usage)_limit_(exceeded|reached)"
    r"|exceeded your current quota|specified (workspace )?api usage limits|monthly spending limit"
)
_has_bad_key = _sign(r"api key not valid|(invalid|incorrect)[_ ](x-)?api[-_ ]key")
# A rate limit that passes, though it may speak of credit or quota. Gemini's daily one does not.
_passes = _sign(
    r"(?s)\A(?!.*(?-i:PerDay)).*(in.flight.(budget|requests)|per.?minute|retry in|retryDelay)",
    *(402, 429),
)
_is_daily = _sign("(?-i:PerDay)", 429)
_OPTIONAL_SETTINGS = {
    "logprobs": _sign(r"log[_ ]?prob", 400, 403, 422),
    "temperature": _sign(r"temperature", 400, 403, 422),
    "response_schema": _sign(
        r"(response|output|text|config)[_. ](format|mime)|schema|json.mode|structured|grammar",
        *(400, 403, 422),
    ),
}
_WAIT = re.compile(r"(?:retry in|retryDelay|retry-after)\W+(\d+(?:\.\d+)?)(ms)?", re.I)
_NEVER_SENT = re.compile(r"Connect(or)?(Error|Timeout)|PoolTimeout|EndpointConnection|Credentials")
_GRPC_STATUS = {
    "INVALID_ARGUMENT": 400,
    "FAILED_PRECONDITION": 400,
    "UNAUTHENTICATED": 401,
    "PERMISSION_DENIED": 403,
    "NOT_FOUND": 404,
    "RESOURCE_EXHAUSTED": 429,
}


def _status(error: Exception) -> int | None:
    """The HTTP status, wherever the provider's client keeps it."""
    code, response = getattr(error, "code", None), getattr(error, "response", None)
    if callable(code):  # xAI's gRPC
        return _GRPC_STATUS.get(getattr(code(), "name", ""))
    if isinstance(response, Mapping):  # botocore, and OpenRouter's errors inside a 200
        code = response.get("ResponseMetadata", {}).get("HTTPStatusCode") or response.get("code")
    status = getattr(error, "status_code", None) or code
    return status if isinstance(status, int) else None


def _wording(error: Exception) -> str:
    """The message and the body, which alone may have the error's code or parameter."""
    return f"{error} {getattr(error, 'body', '')}"


def fatal_cause(error: Exception, model: Model) -> str | None:
    """Why every later call would fail as this one did, and the remedy. None if they might not."""
    status = _status(error)
    key = next((name for name in model.api.api_key_vars if name in os.environ), "the key")
    if _passes(error):
        return None
    if _is_daily(error):
        return "the day's quota is used up. Wait until it is renewed"
    if status == 402 or _has_no_credit(error):
        return "the account is out of credit. Add some"
    if status == 401 or _has_bad_key(error):
        return f"the provider refused the API key. Correct {key}"
    if status == 403:
        return f"this key has no permission to use the model. Check {key}"
    if status == 404:
        return "the provider knows no such model. Check its name"
    return None


def retry_decision(error: Exception, model: Model) -> bool | RetryDecision:
    """Whether to try again, and how soon."""
    decision = model.api.should_retry(error)
    if not _passes(error) or getattr(decision, "retry_after", None):
        return decision
    headers = getattr(getattr(error, "response", None), "headers", None) or {}
    asked = _WAIT.search(f"retry-after: {headers.get('retry-after')} {_wording(error)}")
    return RetryDecision.rate_limit(float(asked[1]) / (1000 if asked[2] else 1) if asked else None)


def may_be_billed(error: Exception) -> bool:
    """Whether the model may have done the work: the request left, and was not turned away."""
    if getattr(getattr(error, "request", None), "method", None) == "GET":
        return True  # It was fetching a batch, or a reply that is made in the background.
    cause: BaseException | None = error
    while cause:
        if _NEVER_SENT.search(type(cause).__name__):
            return False
        cause = cause.__cause__
    if getattr(getattr(error, "response", None), "status_code", None) == 200:
        return True  # It broke off in the middle of a stream.
    status = 429 if getattr(error, "code", None) == "rate_limit_exceeded" else _status(error) or 0
    return not (400 <= status <= 500 or status in (503, 529)) or status in (408, 499)


def rejected_setting(error: Exception, config: GenerateConfig) -> str | None:
    """The setting in `config` that the provider turned down, if the call can do without it."""
    named = (name for name, is_named in _OPTIONAL_SETTINGS.items() if is_named(error))
    return next((name for name in named if getattr(config, name) is not None), None)


def without_keys(text: str, model: Model, config: GenerateConfig) -> str:
    """`text` without the model's credentials, which some servers echo in their errors."""
    url = urlsplit(endpoint(model) or "")
    keys = [
        model.api.api_key,
        getattr(getattr(model.api, "client", None), "api_key", None),
        [url.username, url.password, unquote(url.password or ""), dict(parse_qsl(url.query))],
        [value for name, value in model.model_args.items() if CREDENTIAL.search(name)],
        config.extra_headers,
    ]
    for key in sorted(_words(keys), key=len, reverse=True):
        if len(key) >= 8:  # Shorter ones are placeholders, such as "ollama", or "Bearer".
            text = text.replace(key, "[key]")
    return text


def _words(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield from value.split()
    elif isinstance(value, Mapping | list):
        for part in value.values() if isinstance(value, Mapping) else value:
            yield from _words(part)
