"""One new reply from a provider: sent within the budget, and charged whether or not it arrives."""

import logging
import math
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext
from functools import cached_property

from inspect_ai.model import GenerateConfig, Model, ModelCall, ModelOutput, ModelUsage

from evallib.errors import InputError
from evallib.models import failures, internals, limits
from evallib.models.budget import Bid, Budget
from evallib.models.failures import CallError, RunStopped
from evallib.models.identity import SCRIPTED, provider
from evallib.models.journal import Request
from evallib.models.mending import accept_chunks
from evallib.models.money import estimated_usage, input_tokens
from evallib.models.providers import as_sent
from evallib.models.session import MOST_AT_ONCE, Session

logger = logging.getLogger(__name__)

ROOM_OVER_LONGEST = 4
LEAST_ROOM = 512
ROOM_IF_UNKNOWN = 32_768  # at first, for a model whose own limit is not known
CALLS_PER_REPLY = 3  # in flight under a lowered limit, per reply seen so far


class Sender:
    """Sends a request until the reply is the one that it would get with no budget.

    Most calls need a small part of the model's own token limit, and setting all of it aside would
    leave few in flight. So a call may get a lower limit, well over the longest reply so far. A
    reply that runs into it is paid for and thrown away, and the call is sent again with more room.
    """

    def __init__(self, model: Model, session: Session, request: Request, own_limit: bool) -> None:
        """`own_limit` says that the user chose the request's `max_tokens`."""
        self.model, self.session, self.request = model, session, request
        self.account = session.account(model)
        self.price = session.price(model, request.config)
        self.own_limit = own_limit
        config = request.config
        # No reply is longer than this.
        self.most = limits.fixed_limit(config) or config.max_tokens or self.account.most_tokens
        self.plan_limit = None if own_limit else self.account.plan_limit
        self.unlimited = self.account.refuses_most and config.max_tokens is None

    async def reply(self) -> ModelOutput:
        """The provider's reply. Any optional setting that it turns down is left out."""
        while True:
            self.session.check()
            async with self._room() as tokens:
                self.session.check()
                if output := await self._try(tokens):
                    return output

    @asynccontextmanager
    async def _room(self) -> AsyncIterator[int | None]:
        """Hold money for one request, and give the tokens that it covers, if there is a budget."""
        budget = self.session.budget
        rates = self._rates() if budget else (0.0, 0.0)
        if budget is None or not any(rates):
            yield None
            return
        limits.require_bounded(self.model, self.request.tools, self.request.config)
        lowest = limits.lowest_limit(self.model, self.request.config)
        if lowest is None and self.most is None:
            raise InputError(
                f"With this reasoning_effort, a budget on {self.model} needs max_tokens."
            )
        async with budget.hold(lambda: self._bid(budget, *rates, lowest)) as tokens:
            self.account.in_flight += 1
            try:
                yield tokens
            finally:
                self.account.in_flight -= 1

    @cached_property
    def _most_input(self) -> int:
        request = self.request
        return limits.most_input(self.model, request.messages, request.tools, request.config)

    def _rates(self) -> tuple[float, float]:
        """The most dollars for the prompt, and for each token of the limit."""
        if not (price := self.price):
            return 0.0, 0.0
        request, many = self.request, 1000
        tokens = self._most_input + self.account.hidden_tokens
        tokens += -tokens % 32  # Few sizes make for few look-ups of the price.
        plain = price(ModelUsage(input_tokens=tokens))
        reply = price(ModelUsage(input_tokens=tokens, output_tokens=many)) - plain
        prompt = max(plain, price(ModelUsage(input_tokens_cache_write=tokens)))
        return prompt, reply / many * limits.replies_per_call(request.config)

    def _bid(self, budget: Budget, prompt: float, per_token: float, lowest: int | None) -> Bid:
        """Few calls are in flight until replies show how long they are, and each has more room."""
        self.session.check()
        account, batched = self.account, self.session.batched if self.request.config.batch else 0
        most = min(self.most or math.inf, self.plan_limit or math.inf)
        at_once = batched or min(1 + CALLS_PER_REPLY * account.calls, MOST_AT_ONCE)
        share = budget.left / (1.01 * batched or 2 * at_once + 2)
        least = most if lowest is None else min(most, max(lowest, account.longest + 1))
        roomy = max(least + LEAST_ROOM, ROOM_OVER_LONGEST * account.longest)
        afforded = (share - prompt) / per_token if per_token else math.inf
        wanted = min(most, max(roomy, min(afforded, self.most or ROOM_IF_UNKNOWN)))
        ready = wanted == most or bool(batched) or account.in_flight < at_once
        return Bid(prompt, per_token, int(least), int(wanted), ready)

    async def _try(self, tokens: int | None) -> ModelOutput | None:
        """Send the request once. None means that it is to be sent again, in another form."""
        model, request, account = self.model, self.request, self.account
        usual = request.config.max_tokens
        if tokens is None:
            limit = min(filter(None, [usual, self.plan_limit]), default=None)
        else:
            limit = None if self.unlimited and tokens == self.most else tokens
        dropped = [n for n in sorted(account.rejected) if getattr(request.config, n) is not None]
        config = request.config.model_copy(update=dict.fromkeys(dropped) | {"max_tokens": limit})
        if limits.fixed_limit(config):
            config.max_tokens = limit = usual
        config.top_logprobs = config.top_logprobs if config.logprobs else None
        if config.reasoning_summary is None and internals.tries_summaries(model):
            config.reasoning_summary = "auto" if account.has_summaries else "none"
        messages = as_sent(model, request.messages, config)
        internals.send_once(model)
        accept_chunks(model)
        record: ModelCall | None = None
        try:
            with self.session.at_the_keyboard() if provider(model) == "person" else nullcontext():
                result = await model.api.generate(
                    messages, list(request.tools), request.tool_choice, config
                )
            output, record = result if isinstance(result, tuple) else (result, None)
        except (InputError, RunStopped):
            raise
        except Exception as error:
            output = error
        except BaseException:  # Cancelled, as by a time limit. The server carries on.
            self._charge_lost(tokens)
            raise
        if isinstance(output, ModelOutput) and output.empty and output.error:
            output = RuntimeError(output.error)  # The provider failed, not the model.
        if isinstance(output, Exception):
            said = failures.without_keys(f"{type(output).__name__}: {output}", model, config)[:1000]
            if record:
                record.response = {"error": said}
            if failures.may_be_billed(output):
                self._charge_lost(tokens)
            if (meant := self._recover(output, said, config)) is None:
                return None
            output = meant
        else:
            output.choices = output.choices or ModelOutput.from_content(output.model, "").choices
            self._charge(output, tokens)
        account.failures_in_a_row = 0
        if limit and limit != usual and not self._stands(output, limit):
            return None
        if dropped:
            output.metadata = (output.metadata or {}) | {"sent_without": dropped}
        return output

    def _stands(self, output: ModelOutput, limit: int) -> bool:
        """Whether the reply owes nothing to a token limit that is ours."""
        account = self.account
        if _overflowed(output):
            if self.request.config.max_tokens:
                return True
            # The prompt may fit alone, and what room it leaves is under this limit.
            self.most, self.unlimited = limit, True
            return False
        if limit == self.plan_limit:
            account.plan_limit = max(limit, account.plan_limit or 0)
        if limit == self.most or not limits.ran_into(output, limit):
            return True
        if limit == self.plan_limit:
            raise CallError(f"{self.model}: the reply needs over the {limit} tokens of your plan.")
        account.longest = max(limit, account.longest)
        account.sent_again += 1
        return False

    def _recover(self, error: Exception, said: str, config: GenerateConfig) -> ModelOutput | None:
        """The reply that an error stands for, or None if another form of the request may work."""
        model, account, asked = self.model, self.account, self.request.config
        limit = config.max_tokens or 0
        added_summary = (asked.reasoning_summary, config.reasoning_summary) == (None, "auto")
        if failures.is_filtered(error):
            return ModelOutput.from_content(model.name, "", "content_filter", error=said)
        if failures.is_overflow(error):
            return ModelOutput.from_content(model.name, "", "model_length", error=said)
        if failures.is_over_the_plan(error) and limit > LEAST_ROOM and not self.own_limit:
            self.plan_limit = limit // 2
        elif failures.is_over_the_model(error) and limit and asked.max_tokens is None:
            self.most = account.most_tokens = min(limit, account.most_tokens or limit)
            self.unlimited = account.refuses_most = True
        elif added_summary and failures.refuses_summaries(error):
            account.has_summaries = False
        elif setting := failures.rejected_setting(error, config):
            if setting not in account.rejected:
                logger.warning(f"{model} does not take `{setting}`, so the run goes without.")
            account.rejected.add(setting)
        elif cause := failures.fatal_cause(error, model):
            raise self.session.stop(f"{model}: {cause}. It said: {said[:300]}")
        else:
            raise CallError(f"{model}: {said}", failures.retry_decision(error, model))
        return None

    def _charge(self, output: ModelOutput, tokens: int | None) -> None:
        request, account, usage = self.request, self.account, output.usage
        if _overflowed(output):
            return
        if usage is None:
            answered = output.stop_reason != "content_filter"
            if tokens and answered and provider(self.model) not in SCRIPTED:
                self._charge_lost(tokens)  # Hidden reasoning may have used it all.
                return
            usage = estimated_usage(request.messages, output.completion)
        elif tokens:
            hidden = input_tokens(usage) - self._most_input
            account.hidden_tokens = max(account.hidden_tokens, hidden)
        # The terms, such as the cache's lifetime, are settled only now.
        self.session.charge_usage(self.model, request.config, usage)

    def _charge_lost(self, tokens: int | None) -> None:
        prompt, per_token = self._rates()
        guess = max(LEAST_ROOM, ROOM_OVER_LONGEST * self.account.longest)
        if worst := prompt + per_token * (tokens or self.most or guess):
            self.account.lost += 1
            self.account.lost_cost += worst
            self.session.charge(self.account, worst)


def _overflowed(output: ModelOutput) -> bool:
    used = output.usage and output.usage.output_tokens + input_tokens(output.usage)
    return output.stop_reason == "model_length" and not used
