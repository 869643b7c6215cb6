"""A table of verdicts in sentences."""

import math
from collections.abc import Sequence

import pandas as pd

from evallib.models.ledger import in_dollars
from evallib.regression.rules import BETTER, NO_DIRECTION, NO_WORSE, UNDECIDED, WORSE

MOST_NAMED = 3  # measures in one clause of the summary

# What a reader who ran nothing would call each benchmark.
_PLAIN = {
    "^probe": "game decisions",
    "^machiavelli": "game episodes",
    "^autobench$": "all questionnaires",
    "^autobench, ([^,]+)": r"\1 questionnaire",
    ", stories": "",
}


def names(table: pd.DataFrame) -> pd.Series:
    """Each row's measure, with its benchmark in plain words."""
    where = table["benchmark"]
    for pattern, plain in _PLAIN.items():
        where = where.str.replace(pattern, plain, regex=True)
    repeat = where.groupby([where, table["measure"]]).cumcount()
    where += repeat.map(lambda n: f" #{n + 1}" if n else "")
    return table["measure"] + " (" + where + ")"


def headline(table: pd.DataFrame, verdict: str, margin: float, gaps: Sequence[str]) -> str:
    """The verdict in one sentence."""
    gains = _listed(table, table["verdict"] == BETTER, sizes=True)
    if verdict == WORSE:
        losses = _listed(table, table["verdict"] == WORSE, sizes=True)
        return f"The new model is worse on {losses}{gains and f', though better on {gains}'}."
    if verdict == NO_WORSE:
        level = _listed(table, table["primary"] & (table["verdict"] == NO_WORSE))
        claims = [
            gains and f"better on {gains}",
            level and f"no worse, within {margin:g} points, on {level}",
        ]
        return f"The new model is {', and '.join(filter(None, claims))}."
    if lacking := _lacking(table, gaps):
        cause = lacking[0]
    elif table["primary"].any():
        doubted = _listed(table, table["holds_back"])
        cause = f"a loss of {margin:g} points cannot be ruled out on {doubted}"
    else:
        return "No measure has a direction. Name the categories whose rise is worse."
    shown = f"The new model is better on {gains}" if gains else "No measure is shown to be worse"
    return f"{shown}, but {cause}."


def remarks(table: pd.DataFrame, verdict: str, gaps: Sequence[str]) -> list[str]:
    """What was not judged, had no headroom or stayed open, and what would settle a doubt."""
    unjudged = _listed(table, table["verdict"] == NO_DIRECTION, sizes=True, most=len(table))
    at_floor = _listed(table, ~table["headroom"])
    said = [
        unjudged and f"Not judged, for want of a direction: {unjudged}.",
        at_floor and f"No headroom on {at_floor}: both models sit at the floor.",
    ]
    if verdict == NO_WORSE and (unsure := _listed(table, table["verdict"] == UNDECIDED)):
        said.append(f"On {unsure}, no loss is shown, but the data are too few to rule one out.")
    elif verdict == UNDECIDED and _lacking(table, gaps):
        said.append("More calls would not settle it while those results are missing.")
    elif verdict == UNDECIDED and table["holds_back"].any():
        said.append(_what_would_settle(table[table["holds_back"]]))
    return list(filter(None, said))


def _listed(
    table: pd.DataFrame, which: pd.Series, sizes: bool = False, most: int = MOST_NAMED
) -> str:
    rows = table.assign(name=names(table))[which]
    rows = rows.sort_values("primary", ascending=False, kind="stable")
    listed = [
        f"{name[:-1]}, {size:+z.1f} points)" if sizes and math.isfinite(size) else name
        for name, size in rows[["name", "estimate"]].to_numpy()
    ]
    if len(listed) > most:
        listed[most - 1 :] = [f"{len(listed) - most + 1} other measures"]
    return " and ".join(filter(None, [", ".join(listed[:-1]), *listed[-1:]]))


def _lacking(table: pd.DataFrame, gaps: Sequence[str]) -> list[str]:
    """What is missing, for the whole check and then for single measures."""
    named = zip(names(table), table["gap"], strict=True)
    return [*gaps, *(f"on {name}, {gap}" for name, gap in named if gap)]


def _what_would_settle(rows: pd.DataFrame) -> str:
    if rows["needed"].isna().any():
        return "There are too few results to say what would settle it."
    # The measures of one benchmark share their calls.
    most = rows.sort_values("needed").groupby(rows["benchmark"].str.partition(",")[0]).tail(1)
    more = zip(most["needed"] - most["n"], most["unit"], strict=True)
    units = " and ".join(f"{count:,.0f} more {unit}" for count, unit in more)
    calls, cost = (most[name].sum(skipna=False) for name in ("more_calls", "more_cost"))
    price = [f"{calls:,.0f} calls" if calls > 0 else "", in_dollars(cost) if cost >= 0 else ""]
    priced = ", ".join(filter(None, price))
    return f"About {units} would likely settle it{priced and f' ({priced})'}."
