"""One call to a model: replayed from the journal, stood in for, or sent and paid for."""

import random
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import Any

import anyio
from inspect_ai.model import ChatMessage, GenerateConfig, Model, ModelOutput, ModelUsage
from inspect_ai.tool import ToolChoice, ToolInfo
from tenacity import RetryCallState, RetryError

from evallib.errors import InputError
from evallib.files import digest
from evallib.models import internals
from evallib.models.failures import CallError, RunStopped
from evallib.models.keys import Request
from evallib.models.mending import without_surrogates
from evallib.models.money import count_tokens, estimated_usage, prompt_tokens
from evallib.models.probabilities import label_probabilities
from evallib.models.providers import (
    FREE,
    ROOM_TO_REASON,
    TIGHT_LIMIT,
    one_batch,
    one_system_message,
    provider,
)
from evallib.models.sending import Sender
from evallib.models.session import Session

# Rate limits get more retries than other errors: they tend to pass.
RETRIES = GenerateConfig(max_retries=10)
TRANSIENT_RETRIES = 4
FIRST_WAIT_SECONDS = 1.0
MAX_WAIT_SECONDS = 120.0
MAX_FAILURES_IN_A_ROW = 20
HEAD_START_SECONDS = 1.0
GATHER_SECONDS = 0.5
MOST_PRETENDED = 2000  # direct calls in one sample of a dry run

StandIn = Callable[[random.Random, Sequence[ToolInfo]], str | ModelOutput]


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
    draw, theirs = session.journals.draw(key), internals.full_config(model)
    attempt = _Attempt(model, session, draw, lambda rng, tools: stand_in(rng), theirs, labels)
    return await attempt.generate(
        messages, _settings(model, config, theirs, draw), {"cache": False}
    )


async def call_directly(
    model: Model,
    input: str | list[ChatMessage],
    config: GenerateConfig,
    stand_in: StandIn,
    arguments: Mapping[str, Any],
) -> ModelOutput:
    """What `Model.generate` gives for these arguments. Each repeat in a sample is a new draw."""
    session = Session.current()
    said = input if isinstance(input, str) else [(m.role, m.text) for m in input]
    draw = session.journals.draw(["direct", *session.repeats(digest(str(model), said))])
    theirs = internals.full_config(model, config)
    settings = _settings(model, GenerateConfig(), theirs, draw)
    settings.seed = settings.seed if config.seed is None else config.seed
    if session.dry_run and session.repeats("any")[1] > MOST_PRETENDED:
        raise CallError("The task keeps asking: it cannot use the replies of a dry run.")
    return await _Attempt(model, session, draw, stand_in, theirs).generate(
        input, settings, arguments
    )


def _settings(
    model: Model, ours: GenerateConfig, theirs: GenerateConfig, draw: str
) -> GenerateConfig:
    settings = {
        name: value for part in (RETRIES, ours, theirs) for name, value in part if value is not None
    }
    if provider(model) in TIGHT_LIMIT:
        settings.setdefault("max_tokens", ROOM_TO_REASON)
    if theirs.batch:
        settings["batch"] = one_batch(theirs.batch)
    if ours.extra_body:
        settings["extra_body"] = (theirs.extra_body or {}) | ours.extra_body
    if theirs.seed is not None or provider(model) == "local":
        # One seed for the whole run would give equal prompts in separate episodes one draw.
        settings["seed"] = int(digest(draw, theirs.seed)[:7], 16)
    return theirs.model_copy(update=settings)


def _wait(state: RetryCallState) -> float:
    """Seconds before the next attempt: doubling, and no fewer than the server asked for."""
    error = state.outcome.exception() if state.outcome else None
    asked = getattr(getattr(error, "retry", None), "retry_after", None) or 0
    doubling = FIRST_WAIT_SECONDS * 2 ** (state.attempt_number - 1)
    return float(min(max(asked, doubling), MAX_WAIT_SECONDS) * random.uniform(1, 1.25))


@dataclass
class _Attempt:
    """Stands where the provider's `generate` would.

    Inspect then logs, limits and retries a replayed call and a real one alike, and sees no error
    until the key is out of it.
    """

    model: Model
    session: Session
    draw: str
    stand_in: StandIn
    theirs: GenerateConfig  # the user's settings
    labels: Sequence[str] = ()
    errors: int = field(default=0, init=False)  # other than rate limits

    async def generate(
        self, input: str | list[ChatMessage], config: GenerateConfig, arguments: Mapping[str, Any]
    ) -> ModelOutput:
        session = self.session
        relay = internals.relayed(
            self.model,
            generate=self,
            should_retry=lambda error: getattr(error, "retry", False),
            retry_wait=lambda: _wait,
        )
        try:
            with session.calling():
                self.account = session.account(self.model)
                output: ModelOutput = await internals.generate(
                    relay, input, config=config, **arguments
                )
        except (RunStopped, InputError) as fatal:
            raise session.stop(fatal) from None
        except (CallError, RetryError) as raised:
            error = raised.last_attempt.exception() if isinstance(raised, RetryError) else raised
            self.account.failures_in_a_row += 1
            session.failed_calls += 1
            if self.account.failures_in_a_row >= MAX_FAILURES_IN_A_ROW:
                cause = f"{MAX_FAILURES_IN_A_ROW} calls in a row failed. {error}"
                raise session.stop(cause) from None
            raise CallError(str(error)) from None
        session.headway.count_call()
        return output

    async def __call__(
        self,
        input: list[ChatMessage],
        tools: list[ToolInfo],
        tool_choice: ToolChoice,
        config: GenerateConfig,
    ) -> ModelOutput:
        account = self.account
        seed = None if config.seed is None else self.theirs.seed
        request = Request(self.draw, input, config, self.labels, tools, tool_choice, seed)
        try:
            price = self.session.price(self.model, config)
            output, replayed = await account.journal.answer(
                request, lambda: self._new(request), price
            )
        except (RunStopped, InputError) as fatal:  # At once, before any call that waits can go.
            raise self.session.stop(fatal) from None
        if replayed:
            account.replayed += 1
            account.rejected.update((output.metadata or {}).get("sent_without", ()))
        usage = output.usage or ModelUsage()
        account.calls += 1
        account.usage += usage
        account.longest = max(account.longest, usage.output_tokens)
        return output

    async def _new(self, request: Request) -> ModelOutput:
        """A reply that the journal does not have."""
        if self.session.dry_run:
            return self._pretend(request)
        sender = Sender(self.model, self.session, request, self.theirs.max_tokens is not None)
        try:
            async with self._gathered() if request.config.batch else self._head_start():
                return self._trimmed(without_surrogates(await sender.reply()))
        except OSError as error:
            raise self.session.stop(f"The spending cannot be recorded: {error}") from None
        except CallError as error:
            self.errors += getattr(error.retry, "kind", None) != "rate_limit"
            allowed = getattr(request.config, "max_transient_retries", None)
            if self.errors > (TRANSIENT_RETRIES if allowed is None else allowed):
                error.retry = False
            raise

    def _pretend(self, request: Request) -> ModelOutput:
        """A dry run's reply. A repeated system message counts as cached, but is priced in full."""
        reply = self.stand_in(random.Random(f"{self.model} {next(request.keys())}"), request.tools)
        output = (
            ModelOutput.from_content(self.model.name, reply) if isinstance(reply, str) else reply
        )
        input, account = one_system_message(request.messages, request.config), self.account
        usage = estimated_usage(input, output.completion)
        self.session.charge(account, self.session.cost(self.model, request.config, usage))
        count = getattr(self.model.api, "token_counter", None) or count_tokens
        system = input[0].text if input[0].role == "system" else ""
        cached = count(system) if system in account.system_messages else 0
        account.system_messages.add(system)
        usage.input_tokens = prompt_tokens(input, count) - cached
        usage.input_tokens_cache_read = cached
        output.usage = usage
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

    @asynccontextmanager
    async def _gathered(self) -> AsyncIterator[None]:
        """Wait until no more calls join the batch, so that they share the budget evenly."""
        session, seen = self.session, 0
        session.batched += 1
        try:
            while session.batched > seen:
                seen = session.batched
                await anyio.sleep(GATHER_SECONDS)
            yield
        finally:
            session.batched -= 1

    def _trimmed(self, output: ModelOutput) -> ModelOutput:
        """The output as logs and the journal keep it."""
        choices = output.choices
        metadata = dict(output.metadata or {})
        if self.labels and (choice := choices[0]).logprobs:
            metadata["probabilities"] = label_probabilities(choice.logprobs, self.labels)
            choices = [choice.model_copy(update={"logprobs": None})]
        return output.model_copy(update={"choices": choices, "metadata": metadata or None})
