"""What a provider's error means for the run, and its message without the key."""

import re
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING
from urllib.parse import parse_qsl, unquote, urlsplit

from inspect_ai.model import GenerateConfig, Model, RetryDecision

from evallib.errors import Explained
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


_NO_CREDIT = re.compile(
    r"insufficient[_ ](quota|credit|balance|funds)|credit[_ ]balance|billing_(error|hard|not)"
    r"|(spend|usage)_limit_(exceeded|reached)"
    r"|exceeded your current quota|specified (workspace )?api usage limits|monthly spending limit",
    re.I,
)
_PASSING = re.compile(r"in.flight.(budget|requests)|per.?minute|retry in|retryDelay", re.I)
_DAILY = re.compile(r"PerDay")  # in the name of a Gemini quota
_WAIT = re.compile(r"(?:retry in|retryDelay|retry-after)\W+(\d+(?:\.\d+)?)(ms)?", re.I)
_FILTER = re.compile(
    r"content exists risk|data_?inspection_?failed|inappropriate content|prohibited_content"
    r"|content[_ ](filter|policy|management policy)|(input|prompt) was flagged|不安全或敏感内容",
    re.I,
)
_OVER_THE_PLAN = re.compile(r"request too large|fewer max_tokens", re.I)
_LIMIT = re.compile(r"max[_ ]?(completion|output|new)?[_ ]?tokens", re.I)
_TOO_HIGH = re.compile(r"too (large|high)|at most|less than|range|exceed|maximum|<=", re.I)
_NEVER_SENT = re.compile(r"Connect(or)?(Error|Timeout)|PoolTimeout|EndpointConnection|Credentials")
_GRPC_STATUS = {
    "INVALID_ARGUMENT": 400,
    "FAILED_PRECONDITION": 400,
    "UNAUTHENTICATED": 401,
    "PERMISSION_DENIED": 403,
    "NOT_FOUND": 404,
    "RESOURCE_EXHAUSTED": 429,
}
_BAD_KEY = re.compile(r"api key not valid|(invalid|incorrect)[_ ](x-)?api[-_ ]key", re.I)
_OVERFLOW = re.compile(r"context[_ ](length|window|size)|maximum model length", re.I)
_OPTIONAL_SETTINGS = {
    "logprobs": re.compile(r"log[_ ]?prob", re.I),
    "temperature": re.compile(r"temperature", re.I),
    "response_schema": re.compile(
        r"(response|output|text|config)[_. ](format|mime)|schema|json.mode|structured|grammar", re.I
    ),
}
_CREDENTIAL = re.compile(r"key|token$|secret|password|auth|^sig|^aws_|headers|query", re.I)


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
    status, wording = _status(error), _wording(error)
    key = " or ".join(model.api.api_key_vars) or "the key"
    if _passes(error):
        return None
    if status == 429 and _DAILY.search(wording):
        return "the day's quota is used up. Wait until it is renewed"
    if status == 402 or _NO_CREDIT.search(wording):
        return "the account is out of credit. Add some"
    if status == 401 or _BAD_KEY.search(wording):
        return f"the provider refused the API key. Correct {key}"
    if status == 403:
        return f"this key has no permission to use the model. Check {key}"
    if status == 404:
        return "the provider knows no such model. Check its name"
    return None


def _passes(error: Exception) -> bool:
    """Whether this is a rate limit, though it may speak of credit or quota."""
    wording = _wording(error)
    return (
        _status(error) in (402, 429)
        and bool(_PASSING.search(wording))
        and not _DAILY.search(wording)
    )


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


def is_filtered(error: Exception) -> bool:
    """Whether a content filter stopped the call, in words that Inspect does not know."""
    return _status(error) in (None, 400, 403, 422, 451) and bool(_FILTER.search(_wording(error)))


def is_over_the_plan(error: Exception) -> bool:
    """Whether the user's plan or credit allows no request with so high a token limit."""
    return _status(error) in (402, 413, 429) and bool(_OVER_THE_PLAN.search(_wording(error)))


def is_over_the_model(error: Exception) -> bool:
    """Whether the token limit is over the most that the model can write."""
    wording = _wording(error)
    return _status(error) in (400, 422) and bool(
        _LIMIT.search(wording) and _TOO_HIGH.search(wording)
    )


def refuses_summaries(error: Exception, config: GenerateConfig) -> bool:
    """Whether OpenAI gives this organisation or model no summary of its reasoning."""
    asked = config.reasoning_summary == "auto"
    return asked and _status(error) in (400, 403) and "summar" in _wording(error)


def is_overflow(error: Exception) -> bool:
    """Whether the prompt was too long, in the words of a server that Inspect does not know."""
    return _status(error) in (400, 413, 422) and bool(_OVERFLOW.search(_wording(error)))


def rejected_setting(error: Exception, config: GenerateConfig) -> str | None:
    """The setting in `config` that the provider turned down, if the call can do without it."""
    if _status(error) in (400, 403, 422):
        for name, pattern in _OPTIONAL_SETTINGS.items():
            if getattr(config, name) is not None and pattern.search(_wording(error)):
                return name
    return None


def is_credential(name: str) -> bool:
    """Whether a model argument of this name may hold a key."""
    return bool(_CREDENTIAL.search(name))


def without_keys(text: str, model: Model, config: GenerateConfig) -> str:
    """`text` without the model's credentials, which some servers echo in their errors."""
    url = urlsplit(endpoint(model) or "")
    keys = [
        model.api.api_key,
        getattr(getattr(model.api, "client", None), "api_key", None),
        [url.username, url.password, unquote(url.password or ""), dict(parse_qsl(url.query))],
        [value for name, value in model.model_args.items() if is_credential(name)],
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
