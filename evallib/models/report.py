"""What a run did and cost."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd
from inspect_ai.log import EvalLog

from evallib.display import html
from evallib.models.failures import RunStopped
from evallib.models.ledger import in_dollars, total_line
from evallib.models.money import input_tokens, no_price
from evallib.models.session import Account, Session

_COUNTS = ["calls", "replayed", "input_tokens", "cached_tokens", "output_tokens"]

_TEMPLATE = """
<h4>{{ run.headline }}</h4>
{% if not table.empty %}
<table>
<tr><th>Model</th>{% for name in table %}<th class="number">{{ name }}</th>{% endfor %}</tr>
{% for model, cells in table.iterrows() %}
<tr><td>{{ model }}</td>{% for cell in cells %}<td class="number">{{ cell }}</td>{% endfor %}</tr>
{% endfor %}
</table>
{% endif %}
<p>{{ run.total }}</p>
{% for note in run.notes %}<p class="muted">{{ note }}</p>{% endfor %}
{% if run.failures %}
<details><summary><span class="tag bad">Failed samples</span></summary>
{% for failure in run.failures[:20] %}<p class="text">{{ failure }}</p>{% endfor %}
</details>
{% endif %}
"""


@dataclass(frozen=True, repr=False, eq=False)
class Run:
    """The logs of a run, and its `usage`, one row per model.

    Calls and tokens include the replayed ones; `cost` is for the new ones, in dollars, with lost
    replies at their worst case. A dry run has estimates and no logs.
    """

    logs: list[EvalLog]
    usage: pd.DataFrame
    samples: int
    failures: list[str]
    notes: list[str]
    dry_run: bool
    failed_calls: int
    unfinished: int = 0  # samples that a stop cut short or kept from starting

    @property
    def cost(self) -> float:
        """The dollars that count against the budget, or a dry run's estimate. NaN with no price."""
        return float(self.usage["cost"].sum(skipna=False))

    @property
    def total(self) -> str:
        """The cost in a line."""
        return total_line(self.cost, self.dry_run)

    def raise_for_failed_calls(self) -> None:
        """End a notebook with an error if calls failed, so that a sweep tries them again."""
        if self.failed_calls:
            raise RunStopped(f"{self.headline}. Run this again to retry the calls that failed.")

    @property
    def headline(self) -> str:
        """The outcome in a line."""
        samples = f"{self.samples:,} sample{'' if self.samples == 1 else 's'}"
        if self.dry_run:
            return f"Dry run of {samples}: no model was called"
        done = f"{self.samples - len(self.failures) - self.unfinished:,} of {samples} finished"
        return done + (f", {len(self.failures):,} failed" if self.failures else "")

    def __repr__(self) -> str:
        table = [self._table().to_string(index_names=False)] if len(self.usage) else []
        return "\n".join([self.headline, *table, *self.notes, *self.failures[:5], self.total])

    def _repr_html_(self) -> str:
        return html(_TEMPLATE, run=self, table=self._table())

    def _table(self) -> pd.DataFrame:
        usage, count = self.usage, "{:,.0f}".format
        return pd.DataFrame(
            {
                "Calls": usage["calls"].map(count),
                "Replayed": usage["replayed"].map(count),
                "Input tokens": usage["input_tokens"].map(count),
                "Cacheable" if self.dry_run else "Cached": usage.cached_share.map("{:.0%}".format),
                "Output tokens": usage["output_tokens"].map(count),
                "New cost": usage["cost"].map(in_dollars),
            }
        )


def report(
    session: Session, logs: list[EvalLog], samples: int, failures: list[str], unfinished: int = 0
) -> Run:
    """The `Run` for a session that has ended."""
    accounts = [account for account in session.accounts.values() if account.calls or account.cost]
    rows = [
        (
            account.name,
            account.calls,
            account.replayed,
            input_tokens(account.usage),
            account.usage.input_tokens_cache_read or 0,
            account.usage.output_tokens,
            account.cost,
        )
        for account in accounts
    ]
    by_account = pd.DataFrame(rows, columns=["model", *_COUNTS, "cost"])
    usage = by_account.groupby("model").sum(min_count=1)
    usage["cached_share"] = usage["cached_tokens"] / usage["input_tokens"].clip(lower=1)
    notes = [note for account in accounts for note in _notes(account)]
    if session.dry_run and usage["cost"].sum():
        notes.append("Caching will lower this cost; reasoning and second asks will add to it.")
        if session.budget and session.budget.spent > session.budget.limit:
            notes.append(f"The estimate is over the budget of ${session.budget.limit:g}.")
    kept = [] if session.dry_run else logs
    return Run(
        kept, usage, samples, failures, notes, session.dry_run, session.failed_calls, unfinished
    )


def _notes(account: Account) -> Iterator[str]:
    if math.isnan(account.cost):
        yield no_price(account.name)
    if rejected := " or ".join(sorted(account.rejected)):
        yield f"{account.name} does not take {rejected}, and ran without."
    if account.lost:
        yield (
            f"No usage came back for {account.lost:,} of the requests to {account.name}. They may "
            f"have been billed, so the cost has their worst case, {in_dollars(account.lost_cost)}."
        )
    if account.sent_again:
        yield (
            f"{account.sent_again:,} of the replies of {account.name} ran into the budget's token "
            "limit, and were asked for again with more room."
        )
