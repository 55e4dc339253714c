"""Painting a chart with matplotlib."""

from typing import Any

from autograd.lazy import require
from autograd.viz.style import RULE
from nn.plot.chart import Chart, colour

MARKERS = "os^Dv"
VERBATIM = {"parse_math": False}  # a $ in a name stays a $
# Cases may fill the whole plane, so their legend stands outside it, narrow enough for a margin.
BESIDE = {"loc": "upper left", "bbox_to_anchor": (1, 1), "frameon": False, "fontsize": "small"}
BESIDE |= {"handlelength": 0.5, "handletextpad": 0.2, "borderpad": 0}


def paint(chart: Chart, ax: Any = None) -> Any:
    if ax is None:
        _, ax = require("matplotlib.pyplot", "plot").subplots(layout="constrained")
    from matplotlib.collections import PolyCollection

    for fill, polygons in chart.areas.items():
        # Without antialiasing, no seam shows between polygons that touch.
        ax.add_collection(PolyCollection(polygons, fc=fill, lw=0, antialiased=chart.square))
    if chart.grid:
        _paint_grid(chart, ax)
    # A second plot on the same axes goes on to new colours, unless they must match its areas.
    for index, series in enumerate(chart.series, 0 if chart.areas else len(ax.lines)):
        ax.plot(
            [x for x, _ in series.points],
            [y for _, y in series.points],
            color=colour(index),
            linestyle="-" if series.joined else "",
            marker=MARKERS[index % len(MARKERS)] if series.marked else "",
            markeredgecolor="white",
            markeredgewidth=0.5,
            label=series.label and f" {series.label}",  # a legend skips names that start with _
        )
    for name, axis, drawn in ("x", chart.x, ax.xaxis), ("y", chart.y, ax.yaxis):
        drawn.set_label_text(axis.label, **VERBATIM)
        if axis.log:
            ax.set(**{f"{name}scale": "log"})
        if axis.limits:
            ax.set(**{f"{name}lim": axis.limits})
        if axis.names:
            upright = name == "x" and max(map(len, axis.names)) > 2
            ticks = {place: text for place, text in enumerate(axis.names) if text}
            drawn.set_ticks([*ticks], ticks.values(), rotation=90 * upright, **VERBATIM)
        elif axis.whole:
            ax.locator_params(name, integer=True, nbins="auto", min_n_ticks=1)
    if chart.title:
        ax.set_title(chart.title, fontsize="medium", **VERBATIM)
    if chart.square:
        ax.set_aspect("equal")
    if any(series.label for series in chart.series):
        for text in ax.legend(**(BESIDE if chart.areas else {})).get_texts():
            text.set(**VERBATIM)
    return ax


def _paint_grid(chart: Chart, ax: Any) -> None:
    extent = [limit for axis in (chart.x, chart.y) for limit in axis.limits or ()]
    image = ax.imshow(chart.grid, norm="log", aspect="auto", interpolation="nearest", extent=extent)
    ax.set_facecolor(RULE)  # it shows where a log scale has no colour
    ax.figure.colorbar(image, ax=ax)
