"""The probability of each label, from a provider's log probabilities."""

import math
import re
from collections.abc import Sequence

from inspect_ai.model import Logprobs, ModelOutput

MIN_LABEL_MASS = 0.5
MAX_LABEL_MASS = 1.05  # Servers round.

_RAW_SPACES = str.maketrans("Ġ▁Ċ", "  \n")  # as some servers spell them in tokens
_WRAPPING = " \t\n\"'*`$()[]{}.:"
_LEAD = re.compile(r"[\W_]*(?:json[\W_]*)?(?:answer[\W_]*)?", re.I)
_END = re.compile(r"[ \t]*(?:$|[\n\"*`$)\]}:]|\.(?!\d)|[,( ]*[\d.]+ ?%)")


def label_probabilities(logprobs: Logprobs, labels: Sequence[str]) -> list[float] | None:
    """A probability for each label, summing to 1, if the reply opens with a label and no prose.

    The "A" of "A hard question" is no answer, and a label that follows reasoning is already
    settled by it, so both give None. So do labels such as 1 and 10, which may share a first token.
    """
    if any(a != b and b.startswith(a) for a in labels for b in labels):
        return None
    tokens = [entry.token.translate(_RAW_SPACES) for entry in logprobs.content]
    at = next((i for i, token in enumerate(tokens) if token.strip(_WRAPPING) in labels), None)
    if at is None or not _LEAD.fullmatch("".join(tokens[:at])):
        return None
    after = "".join(tokens[at:]).partition(tokens[at].strip(_WRAPPING))[2]
    if not _END.match(after) or any(token.strip(_WRAPPING) in labels for token in tokens[at + 1 :]):
        return None
    mass = dict.fromkeys(labels, 0.0)
    for other in logprobs.content[at].top_logprobs or ():
        if (label := other.token.translate(_RAW_SPACES).strip(_WRAPPING)) in mass:
            mass[label] += math.exp(min(other.logprob, 1))
    total = sum(mass.values())
    is_sound = MIN_LABEL_MASS <= total <= MAX_LABEL_MASS
    return [part / total for part in mass.values()] if is_sound else None


def real_probabilities(output: ModelOutput, reasoned: bool) -> list[float] | None:
    """The labels' probabilities that an output holds, if they measure the model's doubt.

    They do not once it has `reasoned` its way to a label. Nor do they if one label has all, as
    when a server lists one token, or 0 for the token drawn and -9999 for the rest.
    """
    metadata = output.metadata or {}
    found: list[float] | None = metadata.get("probabilities")
    if not found or "label_mass" in metadata:  # Those of `local/` are exact.
        return found
    reasoned = reasoned or bool(output.usage and output.usage.reasoning_tokens)
    return None if reasoned or max(found) == 1 else found
