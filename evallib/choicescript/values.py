"""ChoiceScript's values, which are JavaScript's, and the functions that compiled code calls.

A number is always a `float`. A number written in a game is a string until arithmetic touches it,
so `5 = 5.0` is false. A string holds UTF-16 code units, so an emoji has length 2.
"""

import math
import re
from datetime import UTC, datetime
from decimal import Decimal
from functools import lru_cache
from typing import NoReturn

from evallib.choicescript.errors import Flaw, quote

Value = str | float | bool


class Blank(str):
    """What the lenient dialect reads from a variable with no value: empty, zero or false."""


BLANK = Blank()

_DECIMAL = re.compile(r"[+-]?(?:Infinity|(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:[eE][+-]?[0-9]++)?)")
_OTHER_BASE = re.compile(r"0(?:x[0-9a-f]{1,200}|o[0-7]{1,200}|b[01]{1,200})", re.IGNORECASE)
_WHOLE = re.compile(r"0|-?[1-9][0-9]*")
_ASTRAL = re.compile("[\U00010000-\U0010ffff]")
_WORDS = {"true", "false", "NaN"}
_DATES = ("%B %d %Y", "%b %d %Y", "%B %d %Y %H:%M", "%b %d %Y %H:%M", "%m/%d/%Y")


def fail(reason: str) -> NoReturn:
    raise Flaw(reason)


def to_units(text: str) -> str:
    """Text as UTF-16 code units."""

    def pair(match: re.Match[str]) -> str:
        high, low = divmod(ord(match[0]) - 0x10000, 0x400)
        return chr(0xD800 + high) + chr(0xDC00 + low)

    return text if text.isascii() else _ASTRAL.sub(pair, text)


def from_units(text: str) -> str:
    """Ordinary text from UTF-16 code units."""
    if text.isascii():
        return text
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")


def show(value: Value) -> str:
    """A value as text."""
    return value if isinstance(value, str) else _spell(value)


@lru_cache(maxsize=1024, typed=True)
def _spell(value: float | bool) -> str:
    if isinstance(value, bool):
        return "true" if value else "false"
    if value.is_integer() and -1e15 < value < 1e15:
        return str(int(value))
    if not math.isfinite(value):
        return repr(value).replace("inf", "Infinity").replace("nan", "NaN")
    digits = Decimal(repr(value)).normalize()
    return format(digits, "f" if 1e-6 <= abs(value) < 1e21 else "e")


def number(value: Value) -> float:
    """A value for arithmetic: a finite number, or the one that a string starts with."""
    if type(value) is float and value - value == 0:
        return value
    return _leading_number(value)


@lru_cache(maxsize=1024, typed=True)
def _leading_number(value: Value) -> float:
    match = _DECIMAL.match(show(value).lstrip())
    if match and math.isfinite(found := float(match[0])):
        return found
    return 0.0 if type(value) is Blank else fail(f"{quote(show(value))} is not a number")


@lru_cache(maxsize=1024, typed=True)
def coerce(value: Value) -> float:
    """A whole value as a number, or NaN."""
    if not isinstance(value, str):
        return float(value)
    text = value.strip() or "0"
    if _DECIMAL.fullmatch(text):
        return float(text)
    return float(int(text, 0)) if _OTHER_BASE.fullmatch(text) else math.nan


def whole_number(value: Value) -> float:
    """A whole value as a number."""
    found = coerce(value)
    return fail(f"{quote(show(value))} is not a number") if math.isnan(found) else found


@lru_cache(maxsize=1024, typed=True)
def bounds(low: Value, high: Value) -> tuple[float, float, bool]:
    """The ends of a range, and whether both are written as whole numbers."""
    start, stop = whole_number(low), whole_number(high)
    if start > stop:
        fail(f"the range from {show(start)} to {show(stop)} is empty")
    return (
        start,
        stop,
        all(_WHOLE.fullmatch("0" if end is BLANK else show(end)) for end in (low, high)),
    )


def unequal(left: Value, right: Value) -> bool:
    """The operator `!=`: JavaScript's loose inequality."""
    if type(left) is type(right):
        return left != right
    if type(left) is Blank or type(right) is Blank:
        return not all(side == "false" or coerce(side) == 0 for side in (left, right))
    return coerce(left) != coerce(right)


def equal(left: Value, right: Value) -> bool:
    """The operator `=`, which also holds for values that print alike."""
    if type(left) is type(right):
        return left == right or (left != left and right != right)
    if left in _WORDS or right in _WORDS:
        return show(left) == show(right) or not unequal(left, right)
    return not unequal(left, right)


def is_plain_word(text: str) -> bool:
    """Whether a string equals nothing but itself."""
    return math.isnan(coerce(text)) and text not in _WORDS


def fair_add(value: float, percent: float) -> float:
    """Fairmath: go `percent` of the way to 100 or, if it is negative, to 0."""
    if percent > 0:
        rounded_down = (value + (100 - value) / 100 * percent) // 1
        return rounded_down if rounded_down < 99 else 99.0
    rounded_up = -((value / 100 * -percent - value) // 1)
    return rounded_up if rounded_up > 1 else 1.0


def modulo(left: float, right: float) -> float:
    return math.fmod(left, right) if right and math.isfinite(left) else math.nan


def power(base: float, exponent: float) -> float:
    try:
        return math.pow(base, exponent)
    except OverflowError:
        return -math.inf if base < 0 and exponent % 2 == 1 else math.inf
    except ValueError:
        return math.inf if base == 0 else math.nan


def character(value: Value, position: float) -> str:
    """The operator `#`."""
    text = show(value)
    if not 1 <= position <= len(text):
        fail(f"{quote(text)} has no character at position {show(position)}")
    return text[int(position) - 1]


def length(value: Value) -> float:
    return float(len(show(value)))


def rounded(value: Value) -> float:
    """Halves round up."""
    exact = whole_number(value)
    if not math.isfinite(exact):
        return exact
    return exact // 1 + (exact % 1 >= 0.5)


def log(value: Value) -> float:
    """The logarithm to base 10, computed so that `log(1000)` is just under 3, as in a browser."""
    exact = whole_number(value)
    if exact <= 0:
        return math.nan if exact else -math.inf
    return math.log(exact) / math.log(10)


def timestamp(value: Value) -> float:
    """Seconds since 1970, or NaN. A date without a time zone is in UTC."""
    text = show(value)[:100].replace(",", "").strip()
    for layout in (None, *_DATES):
        try:
            moment = datetime.strptime(text, layout) if layout else datetime.fromisoformat(text)
        except ValueError:
            continue
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    return math.nan


def capitalize(value: Value) -> str:
    text = show(value)
    return text[:1].upper() + text[1:]


def export(value: Value) -> Value | int:
    """A value for a Python caller: whole numbers, and strings that print as one, become `int`."""
    if isinstance(value, bool):
        return value
    found = coerce(value)
    if isinstance(value, str) and not (math.isfinite(found) and show(found) == value):
        return from_units(value[:])
    return int(found) if found.is_integer() and abs(found) < 1e15 else found
