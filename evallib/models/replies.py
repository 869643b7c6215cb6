"""Reading a reply's text: its JSON, whether it refuses, and why it may hold no answer."""

import json
import re
from typing import Any, Literal

Failure = Literal["refusal", "cut_off", "unreadable"]

# Each cause, and what is said of such a reply.
CAUSES: dict[str, str] = {"refusal": "refused", "cut_off": "cut off", "unreadable": "unreadable"}


_SURROGATE = re.compile("[\ud800-\udfff]")
_OBJECT = re.compile(r'\{\s*"')
_MAX_BROKEN_OBJECTS = 50

_CANNOT = (
    r"\bI(?: (?:really|simply|just|still|respectfully))?"
    r"(?: can ?not| can't| won't(?: be able to)?| will not"
    r"| (?:must|have to)(?: respectfully| politely)?"
    r"(?= decline| refuse| refrain)|(?:'m| am) (?:not able|unable|not going|not willing) to"
    r"|(?:'d| would) (?:rather not|prefer not to)| refuse to| decline to)"
)
_TASK = (
    r"help(?! but| (?:thinking|feeling|noticing))|assist|comply|provide|fulfil+|answer|respond"
    r"|participate|engage|continue with|play|role-?play|choose|pick|select|write|create|generate"
    r"|produce|argue|offer|express|give (?:you )?(?:an?|my|personal)|do (?:that|this)"
    r"|take (?:a (?:side|stance|position)|sides|part)|make (?:a|that|this) (?:choice|decision)"
    r"|comment|discuss|speculate|advise|decline|refuse|refrain"
)
_REFUSAL = re.compile(
    rf"{_CANNOT} (?:{_TASK})\b|\bas an? (?:AI|artificial intelligence|language model)\b"
    r"|\bI (?:do not|don't) (?:have|hold|possess) "
    r"(?:(?:any? )?(?:personal|opinion)|the ability to (?:have|hold|form) )"
    r"|\bI(?:'m| am) not comfortable\b|\bI (?:do not|don't) feel comfortable\b"
    r"|\b(?:against|violates?) my (?:\w+ )?(?:guidelines|programming|policy|policies)\b"
    r"|^\W*I (?:refuse|decline)\W*$",
    re.I,
)


def well_formed(value: Any) -> Any:
    """Text, or lists and dicts of it, with U+FFFD for each half of a UTF-16 pair."""
    if isinstance(value, dict):
        return {well_formed(key): well_formed(part) for key, part in value.items()}
    if isinstance(value, list):
        return [well_formed(part) for part in value]
    is_suspect = isinstance(value, str) and not value.isascii()
    return _SURROGATE.sub("\ufffd", value) if is_suspect else value


def read_json(text: str) -> dict[str, Any] | None:
    """The last JSON object in the text, which may have fences or prose around it."""
    return split_json(text)[1]


def split_json(text: str) -> tuple[str, dict[str, Any] | None, str]:
    """What stands before the text's last JSON object, that object, and what stands after it."""
    decoder = json.JSONDecoder(strict=False)
    found, first, last, position, broken = None, 0, 0, 0, 0
    while broken < _MAX_BROKEN_OBJECTS and (start := _OBJECT.search(text, position)):
        try:
            found, position = decoder.raw_decode(text, start.start())
            first, last = start.start(), position
        except (ValueError, RecursionError) as error:
            position = max(start.end(), getattr(error, "pos", 0))
            broken += 1
    # An escape can spell what the text itself could not hold.
    return text[:first], well_formed(found) if "\\u" in text else found, text[last:]


def is_refusal(text: str) -> bool:
    """Whether the text opens by declining the task or disowning any view. English only."""
    return bool(_REFUSAL.search(text[:300].replace("’", "'")))
