"""The rules that turn paired measures into verdicts, allowing for their number and for looks."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from evallib.analysis import Estimate, Pairing, holm
from evallib.analysis.estimate import ALPHA

WORSE, UNDECIDED, NO_WORSE, BETTER = "worse", "undecided", "no worse", "better"
NO_DIRECTION = "no direction"

# O'Brien and Fleming's four looks, as the chance of an error that each one may take.
LOOKS = tuple(float(2 * special.ndtr(-z)) for z in (4.05, 2.86, 2.34, 2.02))
LAST_CHANCE = 0.01  # for an early look that the money has made the last
OTHERS_SHARE = 0.4  # the family of the other measures may err this much as often as the primary
FEW_UNITS, GLARING = 10, 3  # on so few units, a loss of so many margins needs no test
MAX_GAP = 0.05  # the share of a side's results that "no worse" can do without


@dataclass(frozen=True)
class Evidence:
    """One measure of two runs. `gap` says what is missing, if that could hide a change."""

    pairing: Pairing
    primary: bool
    epochs: int = 1
    gap: str = ""

    def level(self, alpha: float) -> float:
        """The runs may have been checked after each epoch, so each takes a share of `alpha`."""
        return alpha / (1 + math.log(self.epochs)) ** 2


def judge(evidence: Sequence[Evidence], margin: float, alpha: float = ALPHA) -> pd.DataFrame:
    """A row for each measure, with its verdict, at a look that may err with the chance `alpha`.

    The primary measures are one family under Holm's correction, and the others another. Each
    `p_value` allows for its family and for the looks, and so does its interval: that excludes
    zero exactly where the p-value is under 0.05, and excludes the margin where a measure is no
    worse. `holds_back` marks the measures that stand in the way of "no worse".
    """
    alone = [each.pairing.difference() for each in evidence]
    p_alone = pd.Series([found.p_value for found in alone], dtype=float)
    family = pd.Series([each.primary if each.pairing.sign else None for each in evidence])
    corrected = p_alone.groupby(family).transform(holm).reindex(p_alone.index).fillna(p_alone)
    rows = []
    for each, plain, p_holm in zip(evidence, alone, corrected, strict=True):
        tests = p_holm / plain.p_value if plain.p_value > 0 else len(evidence)
        level = each.level(alpha) * (1 if each.primary else OTHERS_SHARE) / tests
        row = _judged(each, margin, level, each.level(alpha))
        p_value = min(plain.p_value * ALPHA / level, 1)
        # A gain that is not upheld, since what is missing could undo it, has no test.
        untested = p_value < ALPHA and each.pairing.sign and row["verdict"] not in (WORSE, BETTER)
        row["p_value"] = math.nan if untested else p_value
        unproven = row["verdict"] == UNDECIDED and (each.primary or _suspect(each, plain, margin))
        rows.append(row | {"p_alone": plain.p_value, "holds_back": bool(unproven or each.gap)})
    return pd.DataFrame(rows)


def _suspect(each: Evidence, plain: Estimate, margin: float) -> bool:
    """Whether a loss is too large to pass over, although it is not established."""
    loss = each.pairing.sign * plain.estimate
    if plain.n < FEW_UNITS and loss >= GLARING * margin:
        return True
    return loss >= margin and plain.p_value < OTHERS_SHARE * ALPHA


def _judged(each: Evidence, margin: float, level: float, unshared: float) -> dict[str, object]:
    """Ruling out a loss needs no correction for the other measures, so it is at `unshared`."""
    pairing, sign = each.pairing, each.pairing.sign
    found = pairing.difference(level)
    loss = found.scaled(sign or 1)
    least, most = loss.low, loss.high
    open_loss = pairing.largest_loss(unshared) if sign else math.nan
    if not sign:
        verdict = UNDECIDED if each.gap else NO_DIRECTION
    elif least > 0:
        verdict = WORSE
    elif most < 0 and open_loss < margin and not each.gap:
        verdict = BETTER
    else:
        verdict = NO_WORSE if open_loss < margin and not each.gap else UNDECIDED
        most = float(np.maximum(open_loss, 0))
        if math.isnan(least) and not math.isnan(most):  # The runs agree on every unit.
            least = -most
    notes = [each.gap, found.note if not found.enough or found.identical else ""]
    if pairing.at_floor:
        notes.append("no headroom: both models are at the best that it can show")
    if pairing.unlike_lengths:
        notes.append(
            "it follows the length of episodes: {:.0f} and {:.0f} steps".format(*pairing.steps)
        )
    if not each.gap and any(pairing.unanswered):
        notes.append("no answer on {:.1%} (old) and {:.1%} (new)".format(*pairing.unanswered))
    wanted = verdict == UNDECIDED and sign and not each.gap
    return {
        "verdict": verdict,
        "estimate": found.estimate,
        "low": -most if sign < 0 else least,
        "high": -least if sign < 0 else most,
        "better": {1: "lower", -1: "higher", 0: ""}[sign],
        "primary": each.primary,
        "n": found.n,
        "unit": found.unit,
        "old_mean": pairing.means[0],
        "new_mean": pairing.means[1],
        "headroom": not pairing.at_floor,
        "needed": pairing.units_to_settle(margin, each.level(LOOKS[-1])) if wanted else math.nan,
        "gap": each.gap,
        "note": "; ".join(filter(None, notes)),
    }
