"""The errors that a user can act on, which are shown as a message with no traceback."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches
from numbers import Integral

GO_ON = "Run the same cell or command again to continue."


class Explained(BaseException):
    """An error whose message says all that there is to say."""

    def _render_traceback_(self) -> list[str]:
        """What a notebook shows. `%debug` still opens the place."""
        return [str(self)]


class InputError(Explained, ValueError):
    """Bad input. The message names the cause."""


class Interrupted(Explained, KeyboardInterrupt):
    """The user pressed Ctrl-C or a notebook's stop button. The message says what is saved."""


def unknown(kind: str, name: object, known: Iterable[str]) -> InputError:
    """The error for a name that is not among the `known` ones, with the near matches."""
    names = sorted(known)
    typed = str(name).lower()
    near = get_close_matches(typed, names) or [n for n in names if typed and typed in n.lower()]
    if near:
        return InputError(f"Unknown {kind} {name!r}. Did you mean {' or '.join(near[:5])}?")
    listed = ", ".join(names[:30]) + (", ..." if len(names) > 30 else "")
    return InputError(f"Unknown {kind} {name!r}. Known: {listed or 'none'}.")


def check_known(kind: str, names: Iterable[str], known: Collection[str]) -> None:
    """Raise `unknown` for the first of the names that is not known."""
    for name in names:
        if name not in known:
            raise unknown(kind, name, known)


def require_count(name: str, value: object, least: int = 1) -> None:
    """Refuse a setting that should be a whole number of at least `least`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number, {least} or more, not {value!r}.")


def require_flag(name: str, value: object) -> None:
    """Refuse a setting that should be true or false."""
    if not isinstance(value, bool):
        raise InputError(f"{name} must be true or false, not {value!r}.")
