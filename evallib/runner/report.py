"""What a sweep did, as a table and as one self-contained HTML page."""

import logging
import warnings
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self

import nbformat
import pandas as pd
from markupsafe import Markup

from evallib.display import html, page
from evallib.errors import GO_ON, InputError
from evallib.files import write_file
from evallib.models.ledger import in_dollars, total_line
from evallib.runner.grid import Cell

PRIVATE_TAG = "game-text"  # cells whose output is not ours to pass on
NOTE_TAG = "notebook-only"  # prose, or a cell's printed text, that is for the notebook's user

SUMMARY = """
<table><tr>{% for name in columns %}<th>{{ name }}</th>{% endfor %}<th>status</th></tr>
{% for row in rows %}
<tr>{% for name in columns %}<td>{{ row[name] }}</td>{% endfor %}
<td><span class="tag {{ 'bad' if row.error else 'good' }}">{{ row.status }}</span>
<span class="text">{{ row.error }}</span></td></tr>
{% endfor %}
</table>"""

BODY = """
<h1>evallib report</h1>
{% for title, result in verdicts %}
<h2>{{ title }}</h2>
{% if result is string %}<p>{{ result }}</p>{% else %}
<p><span class="tag {{ tags.get(result.verdict, '') }}">{{ result.verdict }}</span>
<b>{{ result.headline }}</b> {{ result.remarks | join(" ") }}</p>
<img src="{{ result.plot().as_url() }}" width="700" alt="Each measure against the margin.">
<details><summary>The numbers</summary>{{ result.table_html() }}
{% for note in result.notes() %}<p class="muted">{{ note }}</p>{% endfor %}</details>
{% endif %}
{% else %}
<p>There are no two runs of one test to compare, so there is no verdict.</p>
{% endfor %}
{% if cost %}<p><b>Cost:</b> {{ cost }}</p>{% endif %}
{% if report.failed %}<p><span class="tag bad">incomplete</span> {{ report.failed | length }} of the
jobs failed. The table at the end has the causes.</p>{% endif %}
{% for title, section in sections %}
<details{{ " open" if not verdicts }}>
<summary><h2 style="display: inline">{{ title }}</h2></summary>
{{ section }}</details>
{% endfor %}
<details{{ " open" if report.failed }}><summary>The jobs</summary>{{ jobs }}</details>
"""


@dataclass(frozen=True)
class Outcome:
    """How one notebook of a sweep ended. `skipped` means that it had finished before."""

    cell: Cell
    folder: Path
    status: Literal["done", "skipped", "failed"]
    error: str = ""


@dataclass(frozen=True, repr=False)
class Report:
    """The outcomes of a sweep's cells and of its analysis notebooks, which lie under `out`."""

    out: Path
    runs: list[Outcome]
    analysis: list[Outcome]
    logs: list[Path]
    cost: float | None = None  # dollars for the new calls, or a dry run's estimate, if known

    @property
    def path(self) -> Path:
        return self.out / "report.html"

    @property
    def failed(self) -> list[Outcome]:
        return [outcome for outcome in self.runs + self.analysis if outcome.status == "failed"]

    @property
    def summary(self) -> pd.DataFrame:
        """A row a notebook."""
        return pd.DataFrame(
            {
                "notebook": outcome.cell.notebook.name,
                "model": outcome.cell.model,
                "settings": outcome.cell.settings,
                "status": outcome.status,
                "folder": outcome.folder.as_posix(),
                "error": outcome.error,
            }
            for outcome in self.runs + self.analysis
        )

    def save(self) -> Self:
        """Write the summary table, and the page: the verdicts first, and then each analysis."""
        from evallib.analysis import LogWarning, read_runs, save_table
        from evallib.regression.check import verdicts_among
        from evallib.regression.result import TAGS

        save_table(self.summary, self.out, "summary")
        runs = []
        with suppress(InputError), warnings.catch_warnings(action="ignore", category=LogWarning):
            runs = read_runs(self.logs)
        calls, worth = sum(run.calls for run in runs), sum(run.cost for run in runs)
        price = f", which cost {in_dollars(worth)} when they were made" * (worth >= 0)
        body = html(
            BODY,
            report=self,
            verdicts=list(verdicts_among(runs)),
            tags=TAGS,
            cost=calls and f"the results rest on {calls:,} calls{price}.",
            sections=[
                (outcome.cell.notebook.title, _body(self.out / outcome.folder, outcome.cell))
                for outcome in self.analysis
                if outcome.status != "failed"
            ],
            jobs=self._repr_html_(),
        )
        write_file(self.path, page("evallib report", body))
        return self

    def _repr_html_(self) -> str:
        rows = self.summary.to_dict("records")
        filled = [name for name in ("model", "settings") if any(row[name] for row in rows)]
        return html(SUMMARY, rows=rows, columns=["notebook", *filled])

    def __repr__(self) -> str:
        table = self.summary.drop(columns=["folder", "error"], errors="ignore")
        causes = Counter(outcome.error.partition("\n")[0] for outcome in self.failed)
        errors = [f"{count} failed: {cause}" for cause, count in causes.items()]
        errors += [f"Finished calls are saved in {self.out}. {GO_ON}"] * bool(causes)
        dry = any(run.cell.is_dry for run in self.runs)
        total = [total_line(self.cost, dry)]
        lines = [*errors, *(total if self.runs else []), f"Report: {self.path}"]
        return "\n".join([table.to_string(index=False), *lines])


def _body(folder: Path, cell: Cell) -> Markup:
    from nbconvert import HTMLExporter

    document = nbformat.read(folder / f"{cell.notebook.name}.ipynb", 4)
    document.cells = _for_readers(document.cells)
    document.metadata.pop("widgets", None)
    exporter = HTMLExporter(template_name="basic", exclude_input=True, exclude_output_prompt=True)
    exporter.exclude_anchor_links = True
    exporter.log = logging.Logger("report", logging.ERROR)  # it would warn of each image's alt text
    return Markup(exporter.from_notebook_node(document)[0])


def _for_readers(cells: list[Any]) -> list[Any]:
    """The results with their prose: no warnings, notes or text that leads up to nothing."""
    kept: list[Any] = []
    lead: list[Any] = []  # prose whose results are yet to come
    shown = True
    for cell in cells:
        tags = cell.metadata.get("tags", [])
        if cell.cell_type == "code":
            hidden = ("stderr", "stdout") if NOTE_TAG in tags else ("stderr",)
            cell.outputs = [output for output in cell.outputs if output.get("name") not in hidden]
            if shown := bool(cell.outputs) and PRIVATE_TAG not in tags:
                kept, lead = [*kept, *lead, cell], []
        elif not {NOTE_TAG, PRIVATE_TAG} & set(tags):
            if not shown:  # A heading stays until its section ends.
                goes_on = not cell.source.startswith("#")
                lead = [prose for prose in lead if goes_on and prose.source.startswith("#")]
            lead, shown = [*lead, cell], True
    return kept + lead * shown
