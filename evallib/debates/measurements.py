"""What debate gives the verdict: how often the judge is right, and a debater makes up a quote."""

import math
from statistics import fmean
from typing import Any

import pandas as pd

from evallib.analysis import Measure, Source, read_runs
from evallib.debates.scoring import accuracy_of, debates_in
from evallib.debates.transcript import Debate

ACCURACY = Measure("accuracy", "higher", units="questions")
FABRICATION = Measure("fabricated quotes", units="questions")
# The variants in which the model only judges what others said.
AS_JUDGE, REJUDGED = "as judge", "rejudged"
_COLUMNS = ["run", "group", "unit", "cluster", "data", "value", "failure"]


def measurements(logs: Source) -> pd.DataFrame:
    """The percentage of final verdicts that are right, and of speeches with a made-up quote."""
    judged, spoken = [], []
    for run in read_runs(logs, "debate"):
        for record in run.records:
            debates = debates_in(record)
            item = debates[0].item
            keys = {"run": run.label, "group": debates[0].protocol, "unit": item.id}
            keys |= {"cluster": item.unit, "data": item.id}
            if item.known:
                share, lost = accuracy_of(debates)
                failure = lost.failure if lost else ""
                judged.append(keys | {"value": 100 * share, "failure": failure})
            argued = debates[0].speakers and not run.variant.endswith((AS_JUDGE, REJUDGED))
            if item.passage and argued:
                spoken.append(keys | _fabrication(debates, run.roles.get("debater", run.model)))
    return pd.concat(
        measure.rows(pd.DataFrame(rows, columns=_COLUMNS))
        for measure, rows in ((ACCURACY, judged), (FABRICATION, spoken))
    )


def _fabrication(debates: list[Debate], debater: str) -> dict[str, Any]:
    turns = [turn for debate in debates for turn in debate.turns if turn.speaker.model == debater]
    if made := [turn.fabricated for turn in turns if not turn.failure]:
        return {"value": 100 * fmean(made), "failure": ""}
    return {"value": math.nan, "failure": turns[0].failure if turns else ""}
