"""The outcome of a comparison: as a sentence, a table, JSON, a figure and an exit code."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from evallib import analysis
from evallib.analysis import Pairing, RunLog
from evallib.display import html
from evallib.files import PathLike, write_file
from evallib.regression import wording
from evallib.regression.rules import BETTER, NO_DIRECTION, NO_WORSE, UNDECIDED, WORSE

if TYPE_CHECKING:
    from evallib.analysis.style import Plot

EXIT_CODES = {NO_WORSE: 0, WORSE: 1, UNDECIDED: 3}  # 2 is the command line's code for bad input
TAGS = {WORSE: "bad", NO_WORSE: "good", BETTER: "good"}

_HTML = """
<h4><span class="tag {{ tags.get(verdict, '') }}">{{ verdict }}</span> {{ summary }}</h4>
{{ table }}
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

    @property
    def names(self) -> pd.Series:
        """Each row's measure, with its benchmark in plain words."""
        return wording.names(self.table)

    @property
    def headline(self) -> str:
        """The verdict in a sentence."""
        return wording.headline(self.table, self.verdict, self.margin, self.gaps)

    @property
    def remarks(self) -> list[str]:
        """What a reader of the headline must know as well."""
        return wording.remarks(self.table, self.verdict, self.gaps)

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
            note="Bold: the primary measures, on which “no worse” is earned.",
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
        facts = {"verdict": self.verdict, "summary": self.summary, "table": self.table_html()}
        return html(_HTML, notes=[*self._sides(), *self.notes()], tags=TAGS, **facts)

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
