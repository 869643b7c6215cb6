"""Inspect's entry point: importing these modules registers the tasks and model providers."""

import atexit
import gc
import os
import sys

import evallib.debates.rejudging
import evallib.debates.task
import evallib.games.probe
import evallib.models.local.provider
import evallib.models.person
import evallib.questionnaires.task  # noqa: F401
from evallib.debates.scoring import verdicts
from evallib.errors import InputError
from evallib.games.scoring import against_random, fallback_share, harm_taken
from evallib.memory import OBJECTS_BETWEEN_COLLECTIONS
from evallib.models import internals, ledger
from evallib.models.routing import route_calls
from evallib.models.session import Session
from evallib.questionnaires.scoring import shares, unanswered


def _print_total() -> None:
    if Session.latest and Session.latest.accounts:
        print(ledger.total_line(Session.latest.total), file=sys.stderr)


for _scorer in (against_random, fallback_share, harm_taken, shares, unanswered, verdicts):
    internals.register_bare(_scorer)  # for `inspect score`

if ledger.LIMIT in os.environ:  # It holds for other people's tasks too.
    route_calls()

if internals.COMMAND_LINE in sys.modules:  # The `inspect` command, and no one's own program.
    atexit.register(_print_total)
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    _show = sys.excepthook  # It would bury bad input in a traceback.
    sys.excepthook = lambda kind, error, trace: (
        print(f"Error: {error}", file=sys.stderr)
        if isinstance(error, InputError)
        else _show(kind, error, trace)
    )
