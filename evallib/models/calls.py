"""One call to a model: replayed from the journal, stood in for, or sent and paid for."""

import random
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import Any

import anyio
from inspect_ai.model import (
    ChatMessage,
    ChatMessageUser,
    GenerateConfig,
    Model,
    ModelOutput,
    ModelUsage,
)
from inspect_ai.tool import ToolChoice, ToolInfo
from tenacity import RetryCallState, RetryError

from evallib.errors import InputError
from evallib.files import digest
from evallib.models import internals
from evallib.models.failures import CallError, RunStopped
from evallib.models.identity import provider, snapshot_in
from evallib.models.journal import Draw, Request
from evallib.models.mending import without_surrogates
from evallib.models.money import count_tokens, estimated_usage, prompt_tokens
from evallib.models.probabilities import label_probabilities
from evallib.models.providers import (
    FREE,
    ROOM_TO_REASON,
    TIGHT_LIMIT,
    one_batch,
    one_system_message,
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

StandIn = Callable[[random.Random, Sequence[ToolInfo]], str | ModelOutput]


async def call(
    model: Model,
    messages: str | list[ChatMessage],
    ours: GenerateConfig,
    key: object,
    stand_in: StandIn,
    labels: Sequence[str] = (),
    own: GenerateConfig | None = None,
    **arguments: Any,
) -> ModelOutput:
    """The model's output. `ours` gives way to the user's settings, and those to the call's `own`.

    `key` names the draw, and `stand_in` writes a dry run's reply. With `labels`, log probabilities
    come back as `metadata["probabilities"]`, which keeps logs small. The other `arguments` go to
    `Model.generate`.
    """
    session = Session.current()
    draw, theirs = session.draw(key), internals.full_config(model, own)
    config = _settings(model, ours, theirs, draw.name)
    config.seed = config.seed if own is None or own.seed is None else own.seed
    relay = internals.relayed(
        model,
        generate=_Call(model, session, draw, stand_in, theirs, labels),
        should_retry=lambda error: getattr(error, "retry", False),
        retry_wait=lambda: _wait,
    )
    # Inspect's own cache would keep a dry run's replies, and the journal does its work.
    arguments |= {"config": config, "cache": False}
    try:
        with session.calling():
            account = session.account(model)
            output: ModelOutput = await internals.generate(relay, messages, **arguments)
    except (RunStopped, InputError) as fatal:
        raise session.stop(fatal) from None
    except (CallError, RetryError) as raised:
        error = raised.last_attempt.exception() if isinstance(raised, RetryError) else raised
        account.failures_in_a_row += 1
        session.failed_calls += 1
        if account.failures_in_a_row >= MAX_FAILURES_IN_A_ROW:
            raise session.stop(f"{MAX_FAILURES_IN_A_ROW} calls in a row failed. {error}") from None
        raise CallError(str(error)) from None
    session.headway.count_call()
    return output


async def snapshot_now(model: Model, session: Session) -> str:
    """The snapshot that answers to the model's name, by one short call that no journal keeps."""
    question = [ChatMessageUser(content="Reply with OK.")]
    request = Request(Draw("snapshot"), question, GenerateConfig(max_tokens=16))
    output = await Sender(model, session, request, own_limit=True).reply()
    return snapshot_in(str(model), output.model_dump())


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
class _Call:
    """Stands where the provider's `generate` would.

    Inspect then logs, limits and retries a replayed call and a real one alike, and sees no error
    until the key is out of it.
    """

    model: Model
    session: Session
    draw: Draw
    stand_in: StandIn
    theirs: GenerateConfig  # the user's settings
    labels: Sequence[str] = ()
    errors: int = field(default=0, init=False)  # other than rate limits

    async def __call__(
        self,
        input: list[ChatMessage],
        tools: list[ToolInfo],
        tool_choice: ToolChoice,
        config: GenerateConfig,
    ) -> ModelOutput:
        account = self.account = self.session.account(self.model)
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
        self.session.charge_usage(self.model, request.config, usage)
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
        is_first, first = not self.account.first_call, self.account.first_call or anyio.Event()
        self.account.first_call = first
        if not (is_first or first.is_set() or provider(self.model) in FREE):
            with anyio.move_on_after(HEAD_START_SECONDS):
                await first.wait()
            first.set()
        try:
            yield
        finally:
            first.set()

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
