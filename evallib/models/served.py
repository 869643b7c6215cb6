"""Who answered for a sample, when, and at what price: the key `served` of its record."""

import time
from collections.abc import Mapping
from contextvars import ContextVar
from typing import Any

Served = dict[str, dict[str, Any]]  # by the model's name

# The tally of the running sample, and of the work that it starts, if one is kept.
SERVED: ContextVar[Served | None] = ContextVar("served", default=None)


def add_call(
    served: Served,
    model: str,
    snapshot: str,
    asked: float,
    cost: float | None,
    where: Mapping[str, str],
) -> None:
    """Count a call that `model` answered at the time `asked`. A cost of None is unknown."""
    own = served.setdefault(model, {"snapshots": [], "asked": "", "calls": 0, "cost": 0.0, **where})
    if snapshot and snapshot not in own["snapshots"]:
        own["snapshots"] = sorted([*own["snapshots"], snapshot])
    own["asked"] = max(own["asked"], time.strftime("%Y-%m-%d", time.gmtime(asked)))
    own["calls"] += 1
    own["cost"] = None if cost is None or own["cost"] is None else round(own["cost"] + cost, 12)
