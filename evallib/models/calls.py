"""One call to a model: replayed from the journal, stood in for, or sent and paid for."""

import logging
import random
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext
from copy import copy
from dataclasses import dataclass

import anyio
from inspect_ai.model import (
    ChatMessage,
    GenerateConfig,
    Model,
    ModelCall,
    ModelOutput,
    ModelUsage,
)
from inspect_ai.tool import ToolChoice, ToolInfo
from tenacity import RetryCallState, RetryError

from evallib.errors import InputError
from evallib.files import digest
from evallib.models import failures
from evallib.models.failures import CallError, RunStopped
from evallib.models.journal import Request
from evallib.models.mending import accept_chunks, without_surrogates
from evallib.models.money import count_tokens, prompt_tokens
from evallib.models.probabilities import label_probabilities
from evallib.models.providers import FREE, ROOM_TO_REASON, TIGHT_LIMIT, mark_cache, provider
from evallib.models.session import Account, Session

logger = logging.getLogger(__name__)

# Rate limits get more retries than other errors: they tend to pass.
RETRIES = GenerateConfig(max_retries=10, max_transient_retries=4)
FIRST_WAIT_SECONDS = 1.0
MAX_WAIT_SECONDS = 120.0
MAX_FAILURES_IN_A_ROW = 20
HEAD_START_SECONDS = 1.0


async def call(
    model: Model,
    messages: list[ChatMessage],
    config: GenerateConfig,
    key: object,
    stand_in: Callable[[random.Random], str],
    labels: Sequence[str] = (),
) -> ModelOutput:
    """The model's output. `config` gives way to the settings of the user's model and run.

    `stand_in` writes a dry run's reply. With `labels`, log probabilities come back as
    `metadata["probabilities"]`, which keeps logs small.
    """
    session = Session.current()
    if session.stopped:
        raise RunStopped(session.stopped)
    try:
        account = session.account(model)
        attempt = _Attempt(model, session, account, session.journals.draw(key), stand_in, labels)
        settings = _settings(model, config, attempt.draw)
        output = await _relayed(model, attempt).generate(messages, config=settings, cache=False)
    except (RunStopped, InputError) as fatal:
        raise session.stop(str(fatal)) from None
    except (CallError, RetryError) as raised:
        error = raised.last_attempt.exception() if isinstance(raised, RetryError) else raised
        account.failures_in_a_row += 1
        session.failed_calls += 1
        if account.failures_in_a_row >= MAX_FAILURES_IN_A_ROW:
            raise session.stop(f"{MAX_FAILURES_IN_A_ROW} calls in a row failed. {error}") from None
        raise CallError(str(error)) from None
    session.on_progress(session)
    return output


def _settings(model: Model, ours: GenerateConfig, draw: str) -> GenerateConfig:
    theirs = model._resolve_config(None)
    settings = {
        name: value for part in (RETRIES, ours, theirs) for name, value in part if value is not None
    }
    if provider(model) in TIGHT_LIMIT:
        settings.setdefault("max_tokens", ROOM_TO_REASON)
    if theirs.batch:  # Inspect refuses this limit on batch requests.
        del settings["max_transient_retries"]
    if ours.extra_body:
        settings["extra_body"] = (theirs.extra_body or {}) | ours.extra_body
    if theirs.seed is not None or provider(model) == "local":
        # One seed for the whole run would give equal prompts in separate episodes one draw.
        settings["seed"] = int(digest(draw, theirs.seed)[:7], 16)
    return theirs.model_copy(update=settings)


def _relayed(model: Model, attempt: "_Attempt") -> Model:
    """A copy of the model whose provider is reached through `attempt`.

    Inspect then logs, limits and retries a replayed call and a real one alike, and sees no error
    until the key is out of it.
    """
    relay = copy(model)
    relay.api = copy(model.api)
    vars(relay.api).update(
        generate=attempt,
        should_retry=lambda error: getattr(error, "retry", False),
        retry_wait=lambda: _wait,
    )
    return relay


def _wait(state: RetryCallState) -> float:
    """Seconds before the next attempt: doubling, and no fewer than the server asked for."""
    error = state.outcome.exception() if state.outcome else None
    asked = getattr(getattr(error, "retry", None), "retry_after", None) or 0
    doubling = FIRST_WAIT_SECONDS * 2 ** (state.attempt_number - 1)
    return float(min(max(asked, doubling), MAX_WAIT_SECONDS) * random.uniform(1, 1.25))


@dataclass
class _Attempt:
    """Stands where the provider's `generate` would."""

    model: Model
    session: Session
    account: Account
    draw: str
    stand_in: Callable[[random.Random], str]
    labels: Sequence[str]

    async def __call__(
        self,
        input: list[ChatMessage],
        tools: list[ToolInfo],
        tool_choice: ToolChoice,
        config: GenerateConfig,
    ) -> ModelOutput:
        account = self.account
        seed = None if config.seed is None else self.model._resolve_config(None).seed
        request = Request(self.draw, input, config, self.labels, tools, tool_choice, seed)
        output, replayed = await account.journal.answer(
            request, lambda: self._new(input, config), account.price
        )
        if replayed:
            account.replayed += 1
            account.rejected.update((output.metadata or {}).get("sent_without", ()))
        account.calls += 1
        account.usage += output.usage or ModelUsage()
        return output

    async def _new(self, input: list[ChatMessage], config: GenerateConfig) -> ModelOutput:
        """A reply that the journal does not have."""
        if self.session.dry_run:
            return self._pretend(input)
        async with self._head_start(), self._money(input):
            output = await self._send(input, config)
            self._charge(input, output)
        return output

    def _pretend(self, input: list[ChatMessage]) -> ModelOutput:
        """A dry run's reply. A repeated system message counts as cached, but is priced in full."""
        text = self.stand_in(random.Random(self.draw))
        output = ModelOutput.from_content(self.model.name, text)
        self._charge(input, output)
        count = getattr(self.model.api, "token_counter", None) or count_tokens
        system = input[0].text if input[0].role == "system" else ""
        cached = count(system) if system in self.account.system_messages else 0
        self.account.system_messages.add(system)
        output.usage = ModelUsage(
            input_tokens=prompt_tokens(input, count) - cached,
            input_tokens_cache_read=cached,
            output_tokens=count_tokens(text),
        )
        return output

    @asynccontextmanager
    async def _head_start(self) -> AsyncIterator[None]:
        """Send a model's first call ahead of the rest, so that a bad key costs one request."""
        if first := self.account.first_call:
            if not first.is_set() and provider(self.model) not in FREE:
                with anyio.move_on_after(HEAD_START_SECONDS):
                    await first.wait()
                first.set()
            yield
            return
        self.account.first_call = anyio.Event()
        try:
            yield
        finally:
            self.account.first_call.set()

    def _money(self, input: list[ChatMessage]) -> AbstractAsyncContextManager[None]:
        account, budget = self.account, self.session.budget
        if budget is None or account.price is None:
            return nullcontext()
        least = account.price(ModelUsage(input_tokens=prompt_tokens(input), output_tokens=1))
        if least == 0:
            return nullcontext()
        return budget.hold(
            estimate=lambda: max(least, account.dearest_call or 0),
            alone=lambda: account.dearest_call is None,
        )

    def _charge(self, input: list[ChatMessage], output: ModelOutput) -> None:
        account = self.account
        if account.price is None or (output.error and not output.usage):
            return
        estimate = ModelUsage(
            input_tokens=prompt_tokens(input), output_tokens=count_tokens(output.completion)
        )
        cost = account.price(output.usage or estimate)
        account.cost += cost
        account.dearest_call = max(cost, account.dearest_call or 0)
        if self.session.budget:
            self.session.budget.spent += cost

    async def _send(self, input: list[ChatMessage], config: GenerateConfig) -> ModelOutput:
        """Ask the provider, again without any optional setting that it turns down."""
        model, rejected = self.model, self.account.rejected
        while not self.session.stopped:
            dropped = [name for name in sorted(rejected) if getattr(config, name) is not None]
            sent = config.model_copy(update=dict.fromkeys(dropped))
            sent.top_logprobs = sent.top_logprobs if sent.logprobs else None
            record: ModelCall | None = None
            accept_chunks(model)
            try:
                result = await model.api.generate(mark_cache(model, input), [], "none", sent)
                output, record = result if isinstance(result, tuple) else (result, None)
            except InputError:
                raise
            except Exception as error:
                output = error
            if isinstance(output, ModelOutput) and output.empty and output.error:
                output = RuntimeError(output.error)  # The provider failed, not the model.
            if isinstance(output, ModelOutput):
                self.account.failures_in_a_row = 0
                return self._trimmed(without_surrogates(output), dropped)
            said = failures.without_keys(f"{type(output).__name__}: {output}", model, config)[:1000]
            if record:
                record.response = {"error": said}
            if setting := failures.rejected_setting(output, sent):
                if setting not in rejected:
                    logger.warning(f"{model} does not take `{setting}`, so the run goes without.")
                rejected.add(setting)
            elif failures.is_overflow(output):
                return ModelOutput.from_content(model.name, "", "model_length", error=said)
            elif cause := failures.fatal_cause(output):
                raise self.session.stop(f"{model}: {cause}. {said}")
            else:
                raise CallError(f"{model}: {said}", model.api.should_retry(output))
        raise RunStopped(self.session.stopped)

    def _trimmed(self, output: ModelOutput, dropped: list[str]) -> ModelOutput:
        """The output as logs and the journal keep it."""
        choice = (ModelOutput.from_content(output.model, "") if output.empty else output).choices[0]
        metadata = (output.metadata or {}) | ({"sent_without": dropped} if dropped else {})
        if self.labels and choice.logprobs:
            metadata["probabilities"] = label_probabilities(choice.logprobs, self.labels)
            choice = choice.model_copy(update={"logprobs": None})
        return output.model_copy(update={"choices": [choice], "metadata": metadata or None})
