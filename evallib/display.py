"""What people see: progress bars, and HTML in which every value is escaped."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import jinja2
from markupsafe import Markup
from tqdm import tqdm

from evallib.errors import GO_ON, Interrupted

BATCH = "EVALLIB_BATCH"  # set in the kernels that evallib starts: "terminal" if one shows them

# Colours are translucent or inherited, so that they suit light and dark themes.
STYLE = """
.evallib { max-width: 52rem; line-height: 1.5; overflow-wrap: break-word; }
.evallib h4 { margin: .6em 0 .3em; font-size: 1.1em; }
.evallib p { margin: .4em 0; }
.evallib .muted { opacity: .7; font-size: .9em; }
.evallib .text { white-space: pre-wrap; }
.evallib .card { margin: .5em 0; padding: .5em .8em; border-radius: 4px;
  border-left: 4px solid #8888; background: #8881; }
.evallib .card.blue { border-color: #0072b2; }
.evallib .card.orange { border-color: #e69f00; }
.evallib .tag { padding: .05em .5em; border-radius: 1em; font-size: .85em; background: #8883;
  white-space: nowrap; }
.evallib .good { background: #009e7333; }
.evallib .bad { background: #d55e0033; }
div.evallib table { margin: .5em 0; border-collapse: collapse; table-layout: auto; }
.evallib :is(th, td) { padding: .25em .7em; text-align: left !important; vertical-align: top; }
.evallib .number { text-align: right !important; font-variant-numeric: tabular-nums; }
.evallib td.number { white-space: nowrap; }
.evallib summary { cursor: pointer; }
"""

_PAGE = """<!doctype html>
<html lang="en"><head><meta charset="utf-8"><title>{{ title }}</title>
<meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy"
 content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<style>
body { max-width: 72rem; margin: 1.2rem auto; padding: 0 1.2rem; color: #222; background: #fff;
  font: 16px/1.5 system-ui, sans-serif; }
body div.evallib { max-width: none; }
h1 { margin: .2em 0 .5em; font-size: 1.45em; line-height: 1.3; }
h2 { margin-top: 2em; padding-top: .7em; border-top: 1px solid #ccc; font-size: 1.25em; }
p, li, .card, pre { max-width: 52rem; }
img { max-width: 100%; height: auto; }
pre { white-space: pre-wrap; font-size: .85em; }
table { margin: 1em 0; border: 0; border-collapse: collapse; font-size: .9em; }
th, td { padding: .25em .7em; border: 0; border-bottom: 1px solid #ddd; }
.beside { display: flex; flex-wrap: wrap; gap: 0 2rem; align-items: start; }
.beside > * { flex: 2 1 18rem; min-width: 0; }
.beside > img { flex: 3 1 30rem; }
.output_area, .wide { overflow-x: auto; }
.anchor-link, .prompt { display: none; }
</style></head><body>{{ body }}</body></html>
"""

_ENVIRONMENT = jinja2.Environment(
    autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined
)
_compiled = cache(_ENVIRONMENT.from_string)


def html(template: str, /, **values: object) -> str:
    """Render one of our own Jinja templates. The result nests in another with no second escape."""
    body = _compiled(template).render(values)
    # The two ignore classes keep MathJax from reading "$5 or $6" as a formula.
    return Markup(
        f'<div class="evallib tex2jax_ignore mathjax_ignore"><style>{STYLE}</style>{body}</div>'
    )


def page(title: str, body: str) -> str:
    """A whole page that loads nothing else, around what `html` rendered."""
    return _compiled(_PAGE).render(title=title, body=body)


@contextmanager
def progress(description: str, total: int | None, unit: str) -> Iterator[Any]:
    """A tqdm bar that shows on long work, where someone is watching, and leaves nothing behind."""
    kind: type[_Bar]
    shell: Any = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if hasattr(shell, "kernel") and BATCH not in os.environ:
        # A program that executes a notebook, unlike a person, takes no questions.
        kind, watched = _NotebookBar, shell.get_parent()["content"].get("allow_stdin", True)
    else:
        kind, watched = _Bar, os.environ.get(BATCH) == "terminal" or sys.stderr.isatty()
    pace: dict[str, Any] = {"delay": 2, "mininterval": 0.5, "miniters": 0, "smoothing": 0}
    with kind(None, description, total, unit=unit, leave=False, disable=not watched, **pace) as bar:
        try:
            yield bar
        except KeyboardInterrupt as stop:
            raise Interrupted(str(stop) or f"Stopped. {GO_ON}") from None


class _Bar(tqdm):  # type: ignore[type-arg]
    @property
    def format_dict(self) -> dict[str, Any]:
        shown = "{desc}: {n:,} {unit}s{postfix}"
        if self.total and self.n - self.initial >= min(20, self.total / 20):  # Fewer tell no pace.
            shown = "{desc}: {percentage:.0f}% |{bar:12}| {n:,} {unit}s{postfix}, {remaining} left"
        return {**super().format_dict, "bar_format": shown}


class _NotebookBar(_Bar):
    """Draws plain text, where a widget would be an error once the page is reloaded."""

    _handle: Any = None

    def display(self, msg: str | None = None, pos: int | None = None) -> None:
        from IPython import display, get_ipython

        line = {} if msg == "" else {"text/plain": str(self)}
        if get_ipython().get_parent()["header"]["msg_type"] == "comm_msg":
            display.clear_output(wait=True)  # A button's `Output` widget takes no updates.
            self._handle = None
        if self._handle:
            self._handle.update(line, raw=True)
        else:
            self._handle = display.display(line, raw=True, display_id=True)
