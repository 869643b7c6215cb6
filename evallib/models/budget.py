"""A hard limit on what a run is billed: each call's worst case is set aside before it is sent."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Self

import anyio

from evallib.models import ledger
from evallib.models.failures import BudgetSpent


@dataclass(frozen=True)
class Bid:
    """What a call asks of the budget: dollars for its prompt, and tokens for its reply.

    It waits for `wanted` tokens while other calls are in flight, and then makes do with as few
    as `least`. Unless it is `ready`, it waits even if there is money.
    """

    prompt: float
    per_token: float
    least: int
    wanted: int
    ready: bool = True

    def cost(self, tokens: int) -> float:
        """The worst case with this limit on the reply."""
        return self.prompt + self.per_token * tokens


class Budget:
    """A limit in dollars on the new calls of one run, over all of its models."""

    def __init__(self, limit: float) -> None:
        self.limit = limit
        self.spent = 0.0
        self._held: list[float] = []
        self._queue = anyio.Lock(fast_acquire=True)
        self._settled: anyio.Event | None = None

    @classmethod
    def of(cls, dollars: float | None) -> Self | None:
        """A run's budget, within what its process has left. None if neither has a limit."""
        limit = ledger.left(dollars)
        return None if limit is None else cls(limit)

    @property
    def left(self) -> float:
        """The dollars not spent, with those that are set aside."""
        return self.limit - self.spent

    @asynccontextmanager
    async def hold(self, bidding: Callable[[], Bid]) -> AsyncIterator[int]:
        """Set money aside for one call, in turn, and give the token limit that it covers."""
        async with self._queue:
            bid = bidding()
            while self._held and not (
                bid.ready and bid.cost(bid.wanted) <= self.left - sum(self._held)
            ):
                self._settled = anyio.Event()
                await self._settled.wait()
                bid = bidding()
            tokens = self._afforded(bid)
            amount = bid.cost(tokens)
            ledger.record("billed", amount)
            self._held.append(amount)
        try:
            yield tokens
        finally:
            self._held.remove(amount)
            if self._settled:
                self._settled.set()
            ledger.record("billed", -amount)

    def _afforded(self, bid: Bid) -> int:
        if bid.cost(bid.wanted) <= self.left:
            return bid.wanted
        if bid.cost(bid.least) <= self.left:
            return max(bid.least, int((self.left - bid.prompt) / bid.per_token))
        raise BudgetSpent(
            f"The budget of ${self.limit:g} is used up: {ledger.in_dollars(self.left)} is left, "
            f"and the next call may cost {ledger.in_dollars(bid.cost(bid.least))} or more."
        )
