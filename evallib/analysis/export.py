"""Write figures, tables, frames and the manifest. Text stays text, and game text stays out."""

import json
import platform
import re
import textwrap
from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from evallib.analysis.estimate import NOT_ENOUGH, rounded
from evallib.analysis.runs import RunLog
from evallib.errors import InputError
from evallib.files import PathLike, digest, write_file

if TYPE_CHECKING:
    from evallib.analysis.style import Plot

# The games' text belongs to their authors, and replies quote it.
GAME_TEXT = ("scene_text", "options", "reply", "reasoning")
HEADING_WIDTH = 14  # characters

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_MARKDOWN = re.compile(r"[\\`*_\[\]<>|&$~]")
_LATEX = str.maketrans(
    {mark: f"\\{mark}" for mark in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "Σ": r"$\Sigma$"}
    | {"[": "{[}", "*": "{*}", "−": "$-$"}  # [ or * would join the row end before it
)


def save_figure(plot: "Plot", out: PathLike, name: str) -> "Plot":
    """Write `<out>/figures/<name>` as PDF, SVG and PNG, and its data as CSV."""
    for kind in ("pdf", "svg", "png"):
        write_file(_path(out, "figures", name, kind), plot.render(kind))
    write_file(_path(out, "figures", name, "csv"), _csv(_shareable(plot.table)))
    return plot


def save_table(table: pd.DataFrame, out: PathLike, name: str) -> pd.DataFrame:
    """Write `<out>/tables/<name>` as CSV, Markdown and LaTeX (booktabs), and return `table`."""
    shareable = _shareable(table)
    write_file(_path(out, "tables", name, "csv"), _csv(shareable))
    text = readable(shareable)
    numeric = [pd.api.types.is_numeric_dtype(shareable[column]) for column in text]
    rows = [[" ".join(str(cell).split()) for cell in row] for row in [text.columns, *text.values]]
    write_file(_path(out, "tables", name, "md"), _markdown(rows, numeric))
    write_file(_path(out, "tables", name, "tex"), _latex(rows, numeric))
    return table


def save_frame(frame: pd.DataFrame, out: PathLike, name: str) -> None:
    """Write a tidy frame to `<out>/tables/<name>` as CSV and Parquet."""
    shareable = _shareable(frame)
    write_file(_path(out, "tables", name, "parquet"), shareable.to_parquet(index=False))
    write_file(_path(out, "tables", name, "csv"), _csv(shareable))


def save_manifest(runs: Iterable[RunLog], out: PathLike, name: str, **more: object) -> None:
    """Write `<out>/<name>.manifest.json`: the versions, seeds and data behind the results."""
    packages = ("evallib", "inspect-ai", "numpy", "pandas", "scipy", "matplotlib", "seaborn")
    manifest = {
        "format": 1,
        "versions": {"python": platform.python_version()} | {p: version(p) for p in packages},
        "runs": [_provenance(run) for run in runs],
        **more,
    }
    text = json.dumps(manifest, indent=2, ensure_ascii=False, default=str)
    write_file(_path(out, "", name, "manifest.json"), text + "\n")


def readable(table: pd.DataFrame) -> pd.DataFrame:
    """A table as text for people: rounded, with each estimate and its interval in one cell."""
    text = table.astype(object).map(_cell)
    if {"estimate", "low", "high"} <= set(table):
        cells = [rounded(*row) for row in table[["estimate", "low", "high"]].astype(float).values]
        text["estimate"] = [
            f"{value} ({NOT_ENOUGH if low == 'n/a' else f'{low}, {high}'})".replace("-", "−")
            for value, low, high in cells
        ]
        text = text.drop(columns=["low", "high"])
    if "measure" in text:  # People read a measure's name, and not its key.
        text = text.drop(columns="metric", errors="ignore")
    return text.loc[:, (text != "").any()] if len(text) else text


def latex_text(text: object) -> str:
    """Text that LaTeX prints as it is."""
    return str(text).translate(_LATEX)


def _cell(value: Any) -> str:
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return ""
    if isinstance(value, float):
        return f"{value:z.0f}" if abs(value) >= 100 else f"{value:z.3g}"
    return str(value)


def _path(out: PathLike, folder: str, name: str, suffix: str) -> Path:
    if not re.fullmatch(r"\w[\w .+-]*", name):
        raise InputError(f"{name!r} cannot name a file: use letters, digits, '_' and '-'.")
    return Path(out) / folder / f"{name}.{suffix}"


def _shareable(table: pd.DataFrame) -> pd.DataFrame:
    flat = table.reset_index(drop=not any(table.index.names) and table.index.dtype.kind == "i")
    flat.columns = pd.Index(
        " ".join(map(str, name)).strip() if isinstance(name, tuple) else str(name) for name in flat
    )
    return flat.drop(columns=list(GAME_TEXT), errors="ignore")


def _csv(table: pd.DataFrame) -> str:
    def inert(cell: object) -> object:  # a spreadsheet would run it as a formula
        return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell

    safe = table.copy()
    for column in safe.select_dtypes(exclude=["number", "bool"]):
        safe[column] = safe[column].astype(object).map(inert)
    return safe.rename(columns=inert).to_csv(index=False, float_format="%.10g", lineterminator="\n")


def _markdown(rows: list[list[str]], numeric: list[bool]) -> str:
    header, *body = ([_MARKDOWN.sub(r"\\\g<0>", cell) for cell in row] for row in rows)
    rule = ["---:" if right else "---" for right in numeric]
    return "".join(f"| {' | '.join(row)} |\n" for row in [header, rule, *body])


def _latex(rows: list[list[str]], numeric: list[bool]) -> str:
    def stacked(name: str, right: bool) -> str:  # A long heading must not widen its column.
        lines = [latex_text(line) for line in textwrap.wrap(name, HEADING_WIDTH)]
        stack = r"\\".join(lines)
        return rf"\shortstack[{'r' if right else 'l'}]{{{stack}}}" if len(lines) > 1 else stack

    header = " & ".join(map(stacked, rows[0], numeric)) + r" \\"
    body = [" & ".join(map(latex_text, row)) + r" \\" for row in rows[1:]]
    columns = "".join("r" if right else "l" for right in numeric)
    lines = [rf"\begin{{tabular}}{{{columns}}}", r"\toprule", header, r"\midrule", *body]
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", ""])


def _provenance(run: RunLog) -> dict[str, object]:
    data = {str(record["sample"]): record.get("data") for record in run.records}
    return {
        "run": run.label,
        "benchmark": run.benchmark,
        "task_version": run.spec.get("task_version"),
        "model": run.model,
        "roles": run.roles,
        "setup": run.setup,
        "packages": run.spec.get("packages"),
        "samples": len(run.records),
        "failed_samples": len(run.errors),
        "data": data if len(data) <= 200 else digest(data),
        "logs": [path.name for path in run.paths],
    }
