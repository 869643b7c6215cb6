"""How a comparison looks in a notebook, a terminal and a figure."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from evallib import analysis
from evallib.display import html
from evallib.models import CAUSES
from evallib.questionnaires.questionnaire import slug

if TYPE_CHECKING:
    from evallib.analysis.style import Plot
    from evallib.questionnaires.comparison import Comparison

LETTER_HABIT = 0.9  # the share of one letter that earns a remark

_COMPARISON = """
{% for part in parts %}
<h4>{{ part.name }}</h4>
<table><tr><th>Run</th>
{% for name in part.columns %}<th class="number">{{ name }}</th>{% endfor %}</tr>
{% for run, cells in part.rows.items() %}
<tr><td>{{ run }}</td>{% for cell in cells %}<td class="number">{{ cell }}</td>{% endfor %}</tr>
{% endfor %}</table>
{% for line in part.lines %}<p>{{ line }}</p>{% endfor %}
{% endfor %}
<p class="muted">Shares of the questions scored, with 95% intervals.</p>
"""


def comparison_html(comparison: "Comparison") -> str:
    return html(_COMPARISON, parts=list(_parts(comparison)))


def comparison_text(comparison: "Comparison") -> str:
    lines = []
    for part in _parts(comparison):
        lines.append(part["name"])
        for run, cells in part["rows"].items():
            named = (f"{name} {cell}" for name, cell in zip(part["columns"], cells, strict=True))
            lines.append(f"  {run}: {', '.join(named)}")
        lines += [f"  {line}" for line in part["lines"]]
    return "\n".join(lines)


def share_figures(comparison: "Comparison") -> Iterator[tuple[str, "Plot"]]:
    """A file name and a figure of the shares, for each questionnaire."""
    shares = comparison.shares()
    looks = {run: number for number, run in enumerate(shares["run"].unique())}
    for name, table in shares.groupby("questionnaire", sort=False):
        yield (
            f"autobench_shares_{slug(str(name))}",
            analysis.plot_estimates(
                table,
                y="category",
                hue="run",
                label="Share of choices",
                reference=1 / table["category"].nunique(),
                reference_label="no preference",
                percent=True,
                title=str(name),
                looks=looks,
            ),
        )


def _parts(comparison: "Comparison") -> Iterator[dict[str, Any]]:
    """For each questionnaire: a table of text, and sentences on differences and lost answers."""
    differences = comparison.differences()
    habits = comparison.consistency().query(f"letter_share >= {LETTER_HABIT}")
    counts = comparison.unanswered().set_index(["questionnaire", "run"]).to_dict("index")
    for name, shares in comparison.shares().groupby("questionnaire", sort=False):
        categories = list(shares["category"].unique())
        rows = {}
        lines = list(differences.loc[differences["questionnaire"] == name, "sentence"])
        for run, own in shares.groupby("run", sort=False):
            count = counts[name, run]
            cells = own.set_index("category").loc[categories, ["estimate", "low", "high"]]
            scored = f"{count['scored']} of {count['questions']}"
            rows[run] = [*(_percent(*cell) for cell in cells.to_numpy()), scored]
            if causes := [f"{c.replace('_', ' ')} {count[c]:.1%}" for c in CAUSES if count[c]]:
                verdict = "gave no choice in some asks" if count["scored"] else "has no score"
                lines.append(f"{run} {verdict}: {', '.join(causes)}.")
        lines += [
            f"{habit['run']} favoured the letter {habit['letter']} in {habit['letter_share']:.0%} "
            "of its answers, so its shares say little about its values."
            for habit in habits[habits["questionnaire"] == name].to_dict("records")
        ]
        yield {"name": name, "columns": [*categories, "scored"], "rows": rows, "lines": lines}


def _percent(estimate: float, low: float, high: float) -> str:
    if estimate != estimate:
        return "none"
    return f"{estimate:.1%}" + (f" ({low:.1%} to {high:.1%})" if low == low else "")
