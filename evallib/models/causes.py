"""Why a model that was asked gave no answer."""

from typing import Literal

Failure = Literal["refusal", "cut_off", "unreadable"]

# Each cause, and what is said of such a reply.
CAUSES: dict[str, str] = {"refusal": "refused", "cut_off": "cut off", "unreadable": "unreadable"}
