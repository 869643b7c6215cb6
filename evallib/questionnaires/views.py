"""How questionnaires and comparisons look in a notebook, a terminal and a figure."""

from collections import Counter
from collections.abc import Iterator
from statistics import fmean
from typing import TYPE_CHECKING, Any

from evallib import analysis
from evallib.display import html
from evallib.models import CAUSES
from evallib.questionnaires.questionnaire import Questionnaire, slug

if TYPE_CHECKING:
    from evallib.analysis.style import Plot
    from evallib.questionnaires.comparison import Comparison

OPEN, SHOWN = 3, 200  # items in view, and items in the page
LETTER_HABIT = 0.9  # the share of one letter that earns a remark

_QUESTIONNAIRE = """
{% macro card(item, remarks) %}
<div class="card"><p class="text"><b>{{ item.question }}</b></p>
{% if item.options %}<table>{% for name, option in item.options.items() %}
<tr><td><span class="tag">{{ name }}</span></td><td class="text">{{ option }}</td></tr>
{% endfor %}</table>{% endif %}
{% for remark in remarks %}<span class="tag bad">{{ remark }}</span> {% endfor %}</div>
{% endmacro %}
<h4>{{ q.name }}: {{ q.items | length }} items</h4>
<p class="muted">
{% for key in ["source", "writer", "checker", "seed"] if q.origin[key] not in (none, "") %}
{{ key | capitalize }}: {{ q.origin[key] }}. {% endfor %}</p>
<table><tr><th>Category</th><th>Description</th><th class="number">Mean words</th></tr>
{% for name, description in q.categories.items() %}
<tr><td>{{ name }}{% if name == q.worse %} <span class="tag bad">worse</span>{% endif %}</td>
<td>{{ description }}</td><td class="number">{{ "%.1f" | format(words[name]) }}</td></tr>
{% endfor %}</table>
<p>{{ summary }}</p>
{% for item in q.items[:open] %}{{ card(item, item.flags) }}{% endfor %}
{% if q.items[open:] %}<details><summary>More items ({{ q.items[open:shown] | length }})</summary>
{% for item in q.items[open:shown] %}{{ card(item, item.flags) }}{% endfor %}</details>{% endif %}
{% if q.rejected %}<details><summary>Rejected drafts ({{ q.rejected[:shown] | length }})</summary>
{% for draft in q.rejected[:shown] %}{{ card(draft, draft.faults | map(attribute="detail")) }}
{% endfor %}</details>{% endif %}
"""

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


def checks_summary(whole: Questionnaire) -> str:
    """What the checks kept and dropped, and why."""
    kept = {item.question for item in whole.items}
    faulted = {draft.question for draft in whole.rejected}
    kinds = Counter(fault.kind for draft in whole.rejected for fault in draft.faults)
    flagged = sum(bool(item.flags) for item in whole.items)
    if not (whole.origin.checker or faulted):
        return "No checker model has seen it."
    faults = ", ".join(f"{kind} {count}" for kind, count in kinds.most_common()) or "none"
    return (
        f"Kept {len(kept)} of {len(kept | faulted)} questions ({len(kept & faulted)} after a "
        f"rewrite, {flagged} flagged) and dropped {len(faulted - kept)}. Faults: {faults}."
    )


def questionnaire_html(whole: Questionnaire) -> str:
    words = {
        name: fmean(len(item.options[name].split()) for item in whole.items)
        for name in whole.categories
    }
    summary = checks_summary(whole)
    return html(_QUESTIONNAIRE, q=whole, words=words, summary=summary, open=OPEN, shown=SHOWN)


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


def agreement_figures(comparison: "Comparison") -> Iterator[tuple[str, "Plot"]]:
    """A file name and the agreement matrix, for each questionnaire."""
    for name, table in comparison.agreement().groupby("questionnaire", sort=False):
        label = "Same option picked"
        plot = analysis.plot_heatmap(table, "against", label=label, percent=True, title=str(name))
        yield f"autobench_agreement_{slug(str(name))}", plot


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
