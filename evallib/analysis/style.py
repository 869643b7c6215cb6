"""The one style of every figure, and the figure that carries its own data."""

import io
import math
import re
import textwrap
from base64 import b64encode
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any, Literal

import matplotlib.style
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.rcsetup import cycler

from evallib.analysis.estimate import NOT_ENOUGH

Better = Literal["higher", "lower"] | None

# Okabe and Ito's colours, which people with any common colour blindness can tell apart. Each
# goes with a marker of its own, for print in grey.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#222222")
MARKERS = ("o", "s", "D", "^", "v", "P", "X", "<", ">", "p")
INK, MUTED, FAINT = "#222222", "#666666", "#e6e6e6"
DASHED: dict[str, Any] = {"color": MUTED, "linewidth": 0.8, "linestyle": (0, (4, 3)), "zorder": 1}
WIDTH = 6.5  # inches: the text width of a one-column paper

_STYLE: dict[Any, Any] = {
    "font.family": "DejaVu Sans",  # ships with matplotlib, so figures match across machines
    "font.size": 8.5,
    "text.color": INK,
    "text.parse_math": False,  # "$5 or $6" is text
    "figure.labelsize": 8.5,
    "axes.titlesize": 8.5,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.edgecolor": MUTED,
    "axes.labelcolor": INK,
    "axes.linewidth": 0.6,
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.axisbelow": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "grid.color": FAINT,
    "grid.linewidth": 0.6,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "lines.markersize": 5.5,
    "lines.linewidth": 1.4,
    "legend.frameon": False,
    "legend.borderaxespad": 0.1,
    "legend.handlelength": 1.5,
    "legend.handletextpad": 0.4,
    "legend.columnspacing": 1.4,
    "pdf.fonttype": 42,  # journals refuse Type 3 fonts
    "svg.hashsalt": "evallib",
}
_CONTROL = re.compile(r"[\x00-\x1f\x7f\ufffe\uffff]")  # An SVG cannot hold these.
_NO_DATES: dict[str, dict[str, None]] = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}


@contextmanager
def styled() -> Iterator[None]:
    """Our style on matplotlib's defaults, whatever the user's own settings are."""
    with matplotlib.style.context(["default", _STYLE]):
        yield


class Plot(Figure):
    """A figure with the `table` that it shows."""

    table: pd.DataFrame

    def render(self, kind: str, dpi: int = 300) -> bytes:
        """The figure as "pdf", "svg" or "png": the same bytes every time."""
        file = io.BytesIO()
        with styled():
            self.savefig(file, format=kind, dpi=dpi, metadata=_NO_DATES.get(kind))
        return file.getvalue()

    def as_url(self) -> str:
        """The figure as the `src` of an image, for a page that loads nothing else."""
        return f"data:image/svg+xml;base64,{b64encode(self.render('svg')).decode()}"

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        return self.render("png", dpi=200), {"width": round(self.get_figwidth() * 110)}


@contextmanager
def new_plot(
    table: pd.DataFrame, height: float = 2.6, title: str = "", note: str = "", width: float = WIDTH
) -> Iterator[Plot]:
    """A figure of `table` in our style, for our plots, seaborn or matplotlib to draw on.

    Its axes get `height` inches. Above them go the title and one legend for all their labelled
    artists, and below them the `note`.
    """
    with styled():
        engine = ConstrainedLayoutEngine(wspace=0.05)
        plot = Plot(figsize=(width, height), layout=engine)
        plot.table = table
        yield plot
        key: dict[str, Any] = {}
        for ax in plot.axes:
            handles, labels = ax.get_legend_handles_labels()
            key |= dict(zip(labels, handles, strict=True))
            if own := ax.get_legend():
                own.remove()
        heading = wrapped(title, int(width * 11.5)).splitlines()
        footing = textwrap.wrap(_CONTROL.sub(" ", note), int(width * 17.5))
        columns, key_height = _legend_shape(key, width)
        title_height = 0.19 * len(heading) + 0.08 if heading else 0
        foot = 0.07 + 0.13 * len(footing) if footing else 0
        total = foot + height + title_height + key_height
        plot.set_figheight(total)
        plot.text(0.008, 1 - 0.05 / total, "\n".join(heading), va="top", size=10, weight="bold")
        plot.text(0.008, 0.04 / total, "\n".join(footing), va="bottom", size=7.5, color=MUTED)
        if key:
            place = {"bbox_to_anchor": (0, 1 - title_height / total), "ncols": columns}
            plot.legend([*key.values()], [*key], loc="upper left", **place)
        # Lay it out once. Left on, the engine would shift the axes a little at every drawing.
        engine.set(rect=(0, foot / total, 1, height / total))
        engine.execute(plot)
        for text in plot.texts:  # the engine puts a label for all panels on top of the note
            if text.get_text() and text.get_text() == plot.get_supxlabel():
                text.set_y((foot + 0.05) / total)
        plot.set_layout_engine(None)


def _legend_shape(labels: Collection[str], width: float) -> tuple[int, float]:
    """The columns of a legend that fits the width, and its height in inches."""
    if not labels:
        return 1, 0
    widths = [0.55 + 0.066 * max(map(len, label.split("\n"))) for label in labels]
    columns = len(labels) if sum(widths) < width else max(1, int(width / max(widths)))
    row = 0.06 + 0.14 * max(label.count("\n") + 1 for label in labels)
    return columns, math.ceil(len(labels) / columns) * row + 0.06


def wrapped(name: object, width: int = 34) -> str:
    """A name on short lines. A very long one keeps its start and end, where names differ."""
    text = _CONTROL.sub(" ", str(name))
    if len(text) > 3 * width:
        text = f"{text[: 3 * width // 2]}…{text[-width:]}"
    wrapper = textwrap.TextWrapper(width)
    wrapper.wordsep_re = re.compile(r"(\s+|(?<=[/:_-]))")
    return wrapper.fill(text)


def axis_label(label: str, better: Better, width: int) -> str:
    """A label on lines of at most `width` characters, that says which direction is better."""
    if not better:
        return wrapped(label, width)
    direction = f"({better} is better)"
    return wrapped(label, width) + (" " if len(label + direction) < width else "\n") + direction


def look(i: int) -> dict[str, Any]:
    """The colour and marker of the series number `i`."""
    return {"color": COLOURS[i % len(COLOURS)], "marker": MARKERS[i % len(MARKERS)]}


def dots(ax: Axes, x: Any, y: Any, enough: pd.Series, i: int) -> None:
    """Dots, hollow where there is too little data for an interval."""
    for chosen, face in ((enough.to_numpy(), None), (~enough.to_numpy(), "white")):
        at = np.asarray(x, dtype=float)[chosen], np.asarray(y, dtype=float)[chosen]
        ax.plot(*at, linestyle="", markerfacecolor=face, zorder=3, **look(i))


def add_key(ax: Axes, hues: dict[int, Any], data: pd.DataFrame, reference_label: str = "") -> None:
    """Give the axes empty lines that explain its marks in a legend."""
    for i, level in hues.items():
        if level is not None:
            ax.plot([], [], linestyle="", label=wrapped(level, 40), **look(i))
    if reference_label:
        ax.plot([], [], label=reference_label, **DASHED)
    if (data["low"].isna() & data["estimate"].notna()).any():
        ax.plot([], [], linestyle="", marker="o", color=MUTED, mfc="white", label=NOT_ENOUGH)
