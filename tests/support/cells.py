"""Run a bundled notebook's cells in this process, which is far quicker than a kernel."""

import ast
from contextlib import suppress
from types import SimpleNamespace

import nbformat
import pandas as pd

from evallib.runner.notebook import Notebook


def run_cells(name, edits=(), **parameters):
    """The notebook's variables, with all that it displayed as `displayed`.

    Each of `edits` is a text and its replacement, as a reader would change a cell.
    """
    displayed = []

    def display(*values, display_id=None):
        displayed.extend(value for value in values if value is not None)
        return SimpleNamespace(update=lambda value: space.update(answered=value))

    space = {"display": display, "displayed": displayed}
    cells = [c for c in nbformat.reads(Notebook.find(name).text, 4).cells if c.cell_type == "code"]
    for old, new in edits:
        [cell] = [cell for cell in cells if old in cell.source]
        cell.source = cell.source.replace(old, new)
    with suppress(SystemExit), pd.option_context("display.max_colwidth", 50):
        for cell in cells:
            tree = ast.parse(cell.source)
            last = tree.body.pop() if isinstance(tree.body[-1], ast.Expr) else None
            exec(compile(tree, f"{name} {cell.id}", "exec"), space)
            if last:
                display(
                    eval(compile(ast.Expression(last.value), f"{name} {cell.id}", "eval"), space)
                )
            if "parameters" in cell.metadata.get("tags", []):
                space |= {key: _plain(value) for key, value in parameters.items()}
    return SimpleNamespace(**space)


def _plain(value):
    return str(value) if hasattr(value, "__fspath__") else value
