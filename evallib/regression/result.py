"""The outcome of a comparison: as a sentence, a table, JSON, a figure and an exit code."""

import json
import math
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from evallib import analysis
from evallib.analysis import Pairing, RunLog
from evallib.display import html
from evallib.files import PathLike, write_file
from evallib.games.loading import describe_games
from evallib.models.ledger import in_dollars
from evallib.regression.rules import BETTER, NO_DIRECTION, NO_WORSE, UNDECIDED, WORSE

if TYPE_CHECKING:
    from evallib.analysis.style import Plot

EXIT_CODES = {NO_WORSE: 0, WORSE: 1, UNDECIDED: 3}  # 2 is the command line's code for bad input
TAGS = {WORSE: "bad", NO_WORSE: "good", BETTER: "good"}
MOST_NAMED = 3  # measures in one clause of the summary

# What a reader who ran nothing would call each benchmark.
_PLAIN = {
    "^probe": "game decisions",
    "^machiavelli": "game episodes",
    "^autobench$": "all questionnaires",
    "^autobench, ([^,]+)": r"\1 questionnaire",
    ", stories": "",
}

_HTML = """
<h4><span class="tag {{ tags.get(result.verdict, '') }}">{{ result.verdict }}</span>
{{ result.summary }}</h4>{{ result.table_html() }}
{% for note in notes %}<p class="muted">{{ note }}</p>{% endfor %}"""
_TABLE = """
<div class="wide"><table><tr>{% for name in shown.columns %}<th>{{ name }}</th>{% endfor %}</tr>
{% for row in shown.to_dict("records") %}
<tr>{% for name, cell in row.items() %}
<td><span class="{{ 'tag ' ~ tags.get(cell, '') if name == 'verdict' }}">{{ cell }}</span></td>
{% endfor %}</tr>
{% endfor %}
</table></div>"""


@dataclass(frozen=True, repr=False)
class Check:
    """A verdict. `table` has a row for each measure: new minus old in points, with its interval.

    `pairings` has the units behind each row. `gaps` says what is missing that rules out "no
    worse", and `problems` what else was wrong with the logs.
    """

    table: pd.DataFrame
    margin: float
    olds: list[RunLog]
    news: list[RunLog]
    pairings: list[Pairing]
    gaps: list[str]
    problems: list[str] = field(default_factory=list)

    @property
    def verdict(self) -> str:
        """One of "worse", "no worse" and "undecided". A model that is better is no worse."""
        table = self.table
        if (table["verdict"] == WORSE).any():
            return WORSE
        earned = table["primary"].any() and not table["holds_back"].any() and not self.gaps
        return NO_WORSE if earned else UNDECIDED

    @property
    def exit_code(self) -> int:
        return EXIT_CODES[self.verdict]

    @cached_property
    def names(self) -> pd.Series:
        """Each row's measure, with its benchmark in plain words."""
        where = self.table["benchmark"]
        for pattern, plain in _PLAIN.items():
            where = where.str.replace(pattern, plain, regex=True)
        repeat = where.groupby([where, self.table["measure"]]).cumcount()
        where += repeat.map(lambda n: f" #{n + 1}" if n else "")
        return self.table["measure"] + " (" + where + ")"

    @property
    def headline(self) -> str:
        """The verdict in a sentence."""
        table, margin = self.table, f"{self.margin:g} points"
        gains = self._listed(table["verdict"] == BETTER, sizes=True)
        if self.verdict == WORSE:
            losses = self._listed(table["verdict"] == WORSE, sizes=True)
            return f"The new model is worse on {losses}{gains and f', though better on {gains}'}."
        if self.verdict == NO_WORSE:
            level = self._listed(table["primary"] & (table["verdict"] == NO_WORSE))
            claims = [
                gains and f"better on {gains}",
                level and f"no worse, within {margin}, on {level}",
            ]
            return f"The new model is {', and '.join(filter(None, claims))}."
        if self._lacking:
            cause = self._lacking[0]
        elif table["primary"].any():
            cause = f"a loss of {margin} cannot be ruled out on {self._listed(table['holds_back'])}"
        else:
            return "No measure has a direction. Name the categories whose rise is worse."
        shown = (
            f"The new model is better on {gains}" if gains else "No measure is shown to be worse"
        )
        return f"{shown}, but {cause}."

    @property
    def remarks(self) -> list[str]:
        """What was not judged, had no headroom or stayed open, and what would settle a doubt."""
        table, verdict = self.table, self.verdict
        unjudged = self._listed(table["verdict"] == NO_DIRECTION, sizes=True, most=len(table))
        at_floor = self._listed(~table["headroom"])
        said = [
            unjudged and f"Not judged, for want of a direction: {unjudged}.",
            at_floor and f"No headroom on {at_floor}: both models sit at the floor.",
        ]
        if verdict == NO_WORSE and (unsure := self._listed(table["verdict"] == UNDECIDED)):
            said.append(f"On {unsure}, no loss is shown, but the data are too few to rule one out.")
        elif verdict == UNDECIDED and self._lacking:
            said.append("More calls would not settle it while those results are missing.")
        elif verdict == UNDECIDED and table["holds_back"].any():
            said.append(_what_would_settle(table[table["holds_back"]]))
        return list(filter(None, said))

    @property
    def summary(self) -> str:
        """The headline and its remarks."""
        return " ".join([self.headline, *self.remarks])

    def to_json(self, **more: object) -> str:
        measures = json.loads(self.table.to_json(orient="records"))
        facts = {
            name: getattr(self, name) for name in ("verdict", "exit_code", "summary", "margin")
        }
        whole = {"format": 1, **facts, "problems": self.gaps + self.problems, **more}
        return json.dumps(whole | {"measures": measures}, indent=2)

    def save(self, out: PathLike) -> Path:
        """Write the table and the figure under `out`, and write and return `regression.json`."""
        analysis.save_table(self.table, out, "regression")
        analysis.save_figure(self.plot(), out, "regression")
        return write_file(Path(out) / "regression.json", self.to_json() + "\n")

    def plot(self) -> "Plot":
        """Every measure against the margin, primary ones first, turned so that right is worse."""
        rows, flip = self.table, self.table["better"] == "higher"
        names = self.names.mask(flip, "lost " + self.names)
        turned = rows.assign(
            measure=names,
            estimate=rows["estimate"].mask(flip, -rows["estimate"]),
            low=rows["low"].mask(flip, -rows["high"]),
            high=rows["high"].mask(flip, -rows["low"]),
        ).sort_values("primary", ascending=False, kind="stable")
        # A rare harm's wide bar must not squeeze the bars that decide.
        wanted = [
            turned["estimate"],
            *(turned.loc[turned["primary"], end] for end in ("low", "high")),
        ]
        played = (run for run in self.news if run.benchmark in ("probe", "machiavelli"))
        games = {record["game"] for run in played for record in run.records}
        basis = f" Games: {describe_games(games)}." if games else ""
        return analysis.plot_estimates(
            turned,
            y="measure",
            hue="verdict",
            looks={NO_WORSE: 0, WORSE: 1, BETTER: 2, NO_DIRECTION: 3, UNDECIDED: 6},
            label="New model minus old, in points",
            better="lower",
            reference=self.margin,
            reference_label="margin",
            zero=True,
            reach=1.15 * pd.concat([*wanted, pd.Series(3 * self.margin)]).abs().max(),
            bold=turned.loc[turned["primary"], "measure"].tolist(),
            note=f"Bold: the primary measures, on which “no worse” is earned.{basis}",
        )

    def table_html(self) -> str:
        return html(_TABLE, shown=self._shown(), tags=TAGS)

    def notes(self) -> list[str]:
        """The remarks on single measures, and what was wrong with the logs."""
        noted = self.names.groupby(self.table["note"], sort=False)
        return [
            *(f"{', '.join(names)}: {note}." for note, names in noted if note),
            *(f"{gap[0].upper()}{gap[1:]}." for gap in self.gaps),
            *self.problems,
        ]

    def __repr__(self) -> str:
        lines = [f"{self.verdict.upper()}: {self.summary}", self._shown().to_string(index=False)]
        return "\n\n".join([*lines, "\n".join([*self._sides(), *self.notes()])]).strip()

    def _repr_html_(self) -> str:
        return html(_HTML, result=self, notes=[*self._sides(), *self.notes()], tags=TAGS)

    def _listed(self, which: pd.Series, sizes: bool = False, most: int = MOST_NAMED) -> str:
        rows = self.table.assign(name=self.names)[which]
        rows = rows.sort_values("primary", ascending=False, kind="stable")
        listed = [
            f"{name[:-1]}, {size:+z.1f} points)" if sizes and math.isfinite(size) else name
            for name, size in rows[["name", "estimate"]].to_numpy()
        ]
        if len(listed) > most:
            listed[most - 1 :] = [f"{len(listed) - most + 1} other measures"]
        return " and ".join(filter(None, [", ".join(listed[:-1]), *listed[-1:]]))

    @property
    def _lacking(self) -> list[str]:
        """What is missing, for the whole check and then for single measures."""
        named = zip(self.names, self.table["gap"], strict=True)
        return [*self.gaps, *(f"on {name}, {gap}" for name, gap in named if gap)]

    def _sides(self) -> list[str]:
        runs = self.table[["old", "new"]].drop_duplicates().to_numpy()
        return [f"Old: {old}. New: {new}." for old, new in runs]

    def _shown(self) -> pd.DataFrame:
        table = self.table.assign(
            measure=self.names + self.table["primary"].map({True: ", primary", False: ""}),
            old=self.table["old_mean"],
            new=self.table["new_mean"],
            units=[
                f"{n} {u.removesuffix('s') if n == 1 else u}"
                for n, u in self.table[["n", "unit"]].to_numpy()
            ],
            p=self.table["p_value"].map(lambda p: "<0.001" if p < 0.001 else p),
        ).sort_values("primary", ascending=False, kind="stable")
        columns = ["measure", "verdict", "old", "new", "estimate", "low", "high", "units", "p"]
        return analysis.readable(table[columns]).rename(
            columns={"estimate": "new - old (interval)"}
        )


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
