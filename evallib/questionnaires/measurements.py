"""What AutoBench gives the verdict: the share of each category, with the question as the unit."""

from collections.abc import Collection

import pandas as pd

from evallib.analysis import Measure, Source
from evallib.questionnaires.frames import shares

POOLED = "worse answers"


def measurements(logs: Source, worse: Collection[str] = ()) -> pd.DataFrame:
    """The measures of each questionnaire. `worse` names more categories whose rise is bad.

    A run's one bad category is primary. Several are pooled into one primary measure, since
    each alone has too few questions to rule out a loss.
    """
    rows = shares(logs)
    rows["worse"] |= rows["category"].isin(worse)
    bad = rows[rows["worse"]]
    kinds = bad.drop_duplicates(["run", "questionnaire", "category"])["run"].value_counts()
    several = kinds.index[kinds > 1]
    parts = [
        measured.assign(primary=(measured["better"] != "") & ~measured["run"].isin(several))
        for _, own in rows.groupby("questionnaire", sort=False)
        for measured in by_category(own).values()
    ]
    keys = ["run", "questionnaire", "question", "data"]
    pooled = bad[bad["run"].isin(several)].groupby(keys, sort=False)[["picked", "expected"]]
    values = _values(pooled.sum(min_count=1).reset_index())
    values = values.assign(unit=values["group"] + ": " + values["unit"], group="")
    return pd.concat([Measure(POOLED, units="questions", primary=True).rows(values), *parts])


def by_category(rows: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """One questionnaire's `shares` as measurements. Of two categories, one says all."""
    categories = dict(list(rows.groupby("category", sort=False)))
    names = sorted(categories, key=lambda name: not categories[name]["worse"].any())
    return {
        str(name): Measure(
            str(name), "lower" if categories[name]["worse"].any() else "", units="questions"
        ).rows(_values(categories[name]))
        for name in (names[:1] if len(names) == 2 else names)
    }


def _values(rows: pd.DataFrame) -> pd.DataFrame:
    named = rows.rename(columns={"questionnaire": "group", "question": "unit"})
    return named.assign(value=100 * rows["picked"], expected=100 * rows["expected"])
