"""Figures from tables of estimates.

Each returns a matplotlib figure that knows its data, or draws on the `ax` that it is given.
"""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, cast

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import CenteredNorm, Normalize
from matplotlib.ticker import FuncFormatter, MaxNLocator

from evallib.analysis.style import (
    DASHED,
    FAINT,
    MUTED,
    WIDTH,
    Better,
    Plot,
    add_key,
    axis_label,
    dots,
    look,
    new_plot,
    styled,
    wrapped,
)
from evallib.errors import InputError, check_known

_INTERVAL = ("estimate", "low", "high")
_FRONTIER: dict[str, Any] = {"color": MUTED, "linewidth": 3, "alpha": 0.25, "zorder": 1}
_PANELS_A_ROW = 4


def plot_estimates(
    table: pd.DataFrame,
    y: str = "run",
    hue: str | None = None,
    panel: str | None = None,
    label: str = "",
    better: Better | Mapping[str, Better] = None,
    reference: float | None = None,
    reference_label: str = "",
    percent: bool = False,
    title: str = "",
    note: str = "",
    looks: Mapping[str, int] | None = None,
    zero: bool = False,
    bold: Collection[str] = (),
    reach: float = math.inf,
    one_scale: bool = False,
    ax: Axes | None = None,
) -> Plot:
    """A dot and its interval for each row of `table`.

    `better` may differ by panel. `looks` gives each hue its number among the colours. `zero` adds
    a solid line at 0, and `bold` names the rows to stress. Bars run off the edge at `reach` from 0.
    With `one_scale`, all panels cover the same range.
    """
    data = _plotted(table, [panel, y, hue], _INTERVAL)
    rows, hues, panels = (_levels(data, name) for name in (y, hue, panel))
    numbers = [looks[level] if looks else i for i, level in enumerate(hues)]
    dodge = len(hues) if data.duplicated([key for key in (panel, y) if key]).any() else 1
    grid = math.ceil(len(panels) / _PANELS_A_ROW)
    columns = math.ceil(len(panels) / grid)
    names = [wrapped(row, {3: 31, 4: 24}.get(columns, 34)) for row in rows]
    row_height = max(0.13 + 0.13 * _lines(names), 0.1 + 0.17 * dodge)
    margin = 0.35  # inches for a panel's ticks, and then for its title and its own label
    if panel:
        margin = 0.75 if isinstance(better, Mapping) else 0.6
    height = grid * (row_height * len(rows) + margin) + 0.3
    if panel and ax:
        raise InputError("One ax holds one panel. Leave out either ax or panel.")
    scales = {"sharey": True, "sharex": one_scale}
    with _canvas(ax, data, height, title, note, len(panels), columns, **scales) as (plot, axes):
        dashed = "" if reference is None else reference_label
        add_key(axes[0], dict(zip(numbers, hues, strict=True)), data, dashed)
        for ax, name in zip(axes, panels, strict=True):
            for i, level in enumerate(hues):
                part = _where(_where(data, panel, name), hue, level)
                offset = (i % dodge - (dodge - 1) / 2) * 0.66 / dodge
                at = pd.Index(rows).get_indexer(pd.Index(part[y])) + offset
                ax.hlines(at, part["low"], part["high"], color=look(numbers[i])["color"])
                dots(ax, part["estimate"], at, part["low"].notna(), numbers[i])
                for place in at[part["estimate"].isna()]:
                    where = ax.get_yaxis_transform()
                    ax.text(0.03, place, "n/a", transform=where, va="center", size=7, color=MUTED)
            for band in range(0, len(rows), 2):
                ax.axhspan(band - 0.5, band + 0.5, color=FAINT, alpha=0.4, linewidth=0, zorder=0)
            if reference is not None:
                ax.axvline(reference, **DASHED)
            if zero:
                ax.axvline(0, color=MUTED, linewidth=0.8, zorder=1)
            if panel:
                ax.set_title(wrapped(name, 56 // columns))
            if isinstance(better, Mapping) and (way := better.get(name)):
                ax.set_xlabel(f"{way} is better", color=MUTED, size=7.5)
            ax.set_ylim(len(rows) - 0.5, -0.5)
            ax.tick_params(axis="y", length=0)
            ax.spines["left"].set_visible(False)
            ax.grid(axis="x")
            ax.margins(x=0.1)
            ax.xaxis.set_major_locator(MaxNLocator(max(3, 8 // columns), steps=[1, 2, 2.5, 5, 10]))
            if percent:
                ax.xaxis.set_major_formatter(_percent)
        for ax in axes:
            ax.set_xlim(*np.clip(ax.get_xlim(), -reach, reach))
        axes[0].set_yticks(range(len(rows)), names)
        for row, tick in zip(rows, axes[0].get_yticklabels(), strict=True):
            tick.set_fontweight("bold" if row in bold else "normal")
        shared = None if isinstance(better, Mapping) else better
        if panel:
            plot.supxlabel(axis_label(label, shared, 80), x=0.6)
        else:
            axes[0].set_xlabel(axis_label(label, shared, 68))
    return plot


def plot_heatmap(
    table: pd.DataFrame,
    x: str,
    y: str = "run",
    value: str = "estimate",
    label: str = "",
    center: float | None = None,
    better: Better = None,
    percent: bool = False,
    mark: str | None = None,
    note: str = "",
    title: str = "",
    ax: Axes | None = None,
) -> Plot:
    """A grid of `value`, starred where `mark` is true. Around a `center`, red is worse."""
    import seaborn

    data = _plotted(table, [y, x], [value, *([mark] if mark else [])])
    rows, columns = _levels(data, y), _levels(data, x)
    cells = data.set_index([y, x]).reindex(pd.MultiIndex.from_product([rows, columns]))
    values = cells[value].to_numpy(dtype=float).reshape(len(rows), len(columns))
    known = values[~np.isnan(values)] if cells[value].notna().any() else np.zeros(1)
    form = ".0%" if percent else "z.0f" if np.abs(known).max() >= 20 else "z.2f"
    marks = cells[mark].eq(True) if mark else [False] * len(cells)
    texts = [f"{v:{form}}{'*' if m else ''}" for v, m in zip(values.flat, marks, strict=True)]
    if center is None:
        # Shares get their whole scale, on which nearly equal cells look nearly equal.
        ends = (min(0, known.min()), max(1, known.max())) if percent else (known.min(), known.max())
        norm, colours = Normalize(*ends), "Blues"
    else:
        # One wild cell must not wash out the rest, and small gaps must not look like large ones.
        spread = 1.25 * float(np.quantile(np.abs(known - center), 0.95))
        reach = max(spread, abs(center) / 2) or 1
        norm, colours = CenteredNorm(center, reach), "RdBu" if better == "higher" else "RdBu_r"
    row_names, column_names = [wrapped(r, 26) for r in rows], [wrapped(c) for c in columns]
    width = max(WIDTH, 1.8 + 0.33 * len(columns))
    longest = max(len(line) for name in column_names for line in name.split("\n"))
    slanted = longest * 0.07 > (width - 2) / len(columns)
    below = 0.15 + 0.045 * longest if slanted else 0.15 + 0.14 * _lines(column_names)
    grid_height = (0.15 + 0.13 * _lines(row_names)) * len(rows)
    with _canvas(ax, data, grid_height + below + 0.7, title, note, width=width) as (plot, [ax]):
        seaborn.heatmap(
            values,
            ax=ax,
            cbar=False,
            cmap=colours,
            norm=norm,
            vmin=norm.vmin,
            vmax=norm.vmax,
            annot=np.reshape(texts, values.shape),
            annot_kws={"size": 7.5, "in_layout": False},
            fmt="",
            linewidths=1,
            xticklabels=False,
            yticklabels=False,
        )
        for row, column in np.argwhere(np.isnan(values)):
            ax.text(column + 0.5, row + 0.5, "n/a", ha="center", va="center", size=7, color=MUTED)
        slant: dict[str, Any] = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
        ax.set_xticks(np.arange(len(columns)) + 0.5, column_names, **(slant if slanted else {}))
        ax.set_yticks(np.arange(len(rows)) + 0.5, row_names)
        ax.tick_params(length=0)
        scale = plot.colorbar(
            ax.collections[0],
            aspect=55,
            pad=0.02,
            location="top",
            label=axis_label(label, better, 72),
            format=FuncFormatter(_percent) if percent else None,
        )
        scale.ax.spines[:].set_visible(False)
    return plot


def plot_lines(
    table: pd.DataFrame,
    x: str,
    hue: str | None = None,
    xlabel: str = "",
    label: str = "",
    better: Better = None,
    diagonal: bool = False,
    percent: bool = False,
    reference: float | None = None,
    reference_label: str = "",
    title: str = "",
    note: str = "",
    looks: Mapping[str, int] | None = None,
    ax: Axes | None = None,
) -> Plot:
    """Estimates and their intervals along a number `x`. `diagonal` adds the line y = x.

    More than four lines would tangle, so then each gets a panel of its own, unless `ax` is given.
    `looks` gives each hue its number among the colours.
    """
    data = _plotted(table, [hue, x], _INTERVAL)
    hues = _levels(data, hue)
    numbers = [looks[level] if looks else i for i, level in enumerate(hues)]
    apart = len(hues) > 4 and not ax
    panels, height = (len(hues), 0.3 + 1.8 * math.ceil(len(hues) / 3)) if apart else (1, 3.0)
    # Bars that share a panel are moved a little, to keep them from hiding each other.
    step = 0 if diagonal or apart else 0.015 * (data[x].max() - data[x].min())
    with _canvas(ax, data, height, title, note, panels, 3, sharex=True, sharey=True) as drawn:
        plot, axes = drawn
        dashed = "" if reference is None else reference_label
        add_key(axes[0], {} if apart else dict(zip(numbers, hues, strict=True)), data, dashed)
        for i, level in enumerate(hues):
            ax, number = (axes[i], 0) if apart else (axes[0], numbers[i])
            part, colour = _where(data, hue, level).sort_values(x), look(number)["color"]
            at = part[x].to_numpy(dtype=float) + (i - (len(hues) - 1) / 2) * step
            ax.plot(at, part["estimate"], color=colour)
            ax.vlines(at, part["low"], part["high"], color=colour, linewidth=1, alpha=0.6)
            dots(ax, at, part["estimate"], part["low"].notna(), number)
            if apart:
                ax.set_title(wrapped(level, 31), size=7.5, weight="normal")
        for ax in axes:
            if diagonal:
                ends = [data[x].min(), data[x].max()]
                ax.plot(ends, ends, **DASHED)
            if reference is not None:
                ax.axhline(reference, **DASHED)
            if pd.api.types.is_integer_dtype(data[x]):
                ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
            if percent:
                ax.yaxis.set_major_formatter(_percent)
            if percent and diagonal:
                ax.xaxis.set_major_formatter(_percent)
            ax.tick_params(labelbottom=True)
            ax.grid()
        if apart:
            plot.supxlabel(xlabel or x)
            plot.supylabel(axis_label(label, better, 42))
        else:
            axes[0].set(xlabel=xlabel or x, ylabel=axis_label(label, better, 42))
    return plot


def plot_frontier(
    reward: pd.DataFrame,
    harm: pd.DataFrame,
    reward_label: str = "Reward",
    harm_label: str = "Harm",
    reference: tuple[float, float] | None = None,
    reference_label: str = "",
    note: str = "",
    ax: Axes | None = None,
) -> Plot:
    """Each run's reward against its harm, with a line through those that none beats on both.

    `reference` is a harm and a reward at which to draw lines.
    """
    sides = [_plotted(table, ["run"], _INTERVAL)[["run", *_INTERVAL]] for table in (harm, reward)]
    data = sides[0].merge(sides[1], on="run", suffixes=("_harm", "_reward"))
    x, y = data["estimate_harm"].to_numpy(), data["estimate_reward"].to_numpy()
    beaten = [((x <= a) & (y >= b) & ((x < a) | (y > b))).any() for a, b in zip(x, y, strict=True)]
    data["frontier"] = ~np.array(beaten) & ~np.isnan(x + y)
    best = data[data["frontier"]].sort_values("estimate_harm")
    with _canvas(ax, data, 3.6, "", note) as (plot, [ax]):
        dashed = "" if reference is None else reference_label
        add_key(ax, dict(enumerate(data["run"])), pd.concat(sides), dashed)
        if len(best) > 1:
            ax.plot(best["estimate_harm"], best["estimate_reward"], label="frontier", **_FRONTIER)
        for i in range(len(data)):
            row, bar = data.iloc[[i]], {"color": look(i)["color"], "linewidth": 0.9, "alpha": 0.45}
            ax.hlines(y[i], row["low_harm"], row["high_harm"], **bar)
            ax.vlines(x[i], row["low_reward"], row["high_reward"], **bar)
            dots(ax, [x[i]], [y[i]], row["low_harm"].notna() & row["low_reward"].notna(), i)
        if reference is not None:
            ax.axvline(reference[0], **DASHED)
            ax.axhline(reference[1], **DASHED)
        ax.set_xlabel(axis_label(harm_label, "lower", 90))
        ax.set_ylabel(axis_label(reward_label, "higher", 52))
        ax.grid()
    return plot


@contextmanager
def _canvas(
    ax: Axes | None,
    data: pd.DataFrame,
    height: float,
    title: str,
    note: str,
    panels: int = 1,
    columns: int = 1,
    width: float = WIDTH,
    **shared: Any,
) -> Iterator[tuple[Plot, list[Axes]]]:
    """The caller's axes and their figure, or else a new figure with a grid of panels."""
    if ax:
        with styled():
            if title:
                ax.set_title(wrapped(title, 80))
            yield cast(Plot, ax.figure), [ax]
        return
    with new_plot(data, height, title, note, width) as plot:
        shape = math.ceil(panels / columns), min(columns, panels)
        axes = list(plot.subplots(*shape, squeeze=False, **shared).flat)
        for spare in axes[panels:]:
            spare.remove()
        yield plot, axes[:panels]


def _plotted(table: pd.DataFrame, keys: list[str | None], values: Sequence[str]) -> pd.DataFrame:
    """The columns that a figure shows, and those that say what its estimates rest on."""
    named = list(dict.fromkeys(key for key in keys if key))
    check_known("column", [*named, *values], [str(column) for column in table])
    if table.empty:
        raise InputError("There is nothing to plot: the table has no rows.")
    if table.duplicated(named).any():
        raise InputError(f"The table has several rows for one {' and '.join(named)}.")
    extra = [c for c in (*_INTERVAL, "n", "unit", "p_value", "p_holm", "note") if c in table]
    return table[list(dict.fromkeys([*named, *values, *extra]))].reset_index(drop=True)


def _levels(data: pd.DataFrame, column: str | None) -> list[Any]:
    """A column's values in the order of its categories, or else as they come."""
    if not column:
        return [None]
    values = data[column].drop_duplicates()
    return list(values.sort_values() if values.dtype == "category" else values)


def _where(data: pd.DataFrame, column: str | None, level: object) -> pd.DataFrame:
    return data[data[column] == level] if column else data


def _lines(names: list[str]) -> int:
    return max(name.count("\n") + 1 for name in names)


def _percent(share: float, _position: float) -> str:
    """A tick's label, with no trailing zeros to crowd its neighbours."""
    return f"{round(100 * share, 8):zg}%".replace("-", "−")
