"""Painting charts with Graphviz, so that the replays need no matplotlib."""

import math
import textwrap
from collections.abc import Callable, Sequence
from typing import NamedTuple

from autograd.viz.digraph import Digraph
from autograd.viz.style import PAPER, QUIET, Point, ink, pinned_canvas, room, write
from autograd.viz.text import figure
from nn.plot.chart import Axis, Chart, colour, rectangle

WIDTH, HEIGHT, LINE, GAP = 360, 290, 19, 44  # in points
MOST_POINTS = 2000  # of a curve: more than the picture has room for


class _Scale(NamedTuple):
    place: Callable[[float], float]  # from 0 at one end of the axis to 1 at the other
    ticks: list[tuple[float, str]]


def picture(*charts: Chart) -> Digraph:
    """The charts side by side."""
    page = Page()
    right = 0.0
    for chart in charts:
        right = page.add(chart, right) + GAP
    # Graphviz reads at most 16 kB of a string at a time. A backslash at a line's end divides it.
    shapes = textwrap.wrap(" ".join(page.shapes), 4000, break_on_hyphens=False)
    page.graph.attr(_background=" \\\n".join(shapes))
    return page.graph


class Page:
    """Text goes into nodes. All else is the graph's background, in Graphviz's xdot notation."""

    def __init__(self) -> None:
        self.graph = pinned_canvas()
        self.shapes: list[str] = []

    def add(self, chart: Chart, left: float) -> float:
        """Paint `chart` from `left` on, and return where it ends."""
        points = [point for series in chart.series for point in series.points]
        x, y = _scale(chart.x, [x for x, _ in points]), _scale(chart.y, [y for _, y in points])
        left += max(room(ink(text)) for _, text in y.ticks)
        width, height = WIDTH * 1.0, HEIGHT * 1.0
        if chart.square:
            across, down = (1 / abs(scale.place(1) - scale.place(0)) for scale in (x, y))
            cell = min(WIDTH / across, HEIGHT / down)
            width, height = cell * across, cell * down
        bottom, top = (HEIGHT - height) / 2, (HEIGHT + height) / 2

        def at(points: Sequence[Point]) -> list[Point]:
            return [(left + width * x.place(a), bottom + height * y.place(b)) for a, b in points]

        for fill, polygons in chart.areas.items():
            for polygon in polygons:
                self.shape("P", at(polygon), fill)
        self.shape("p", rectangle(left, bottom, left + width, top), QUIET)
        for number, text in x.ticks:
            place = left + width * x.place(number)
            self.shape("L", [(place, bottom), (place, bottom - 4)], QUIET)
            self.text(text, (place, bottom - 14))
        for number, text in y.ticks:
            place = bottom + height * y.place(number)
            self.shape("L", [(left, place), (left - 4, place)], QUIET)
            self.text(text, (left - 7, place), side=-1)
        middle = left + width / 2
        self.text(chart.x.label, (middle, bottom - 14 - LINE))
        self.text(chart.y.label, (left, top + 14))
        self.text(chart.title, (middle, top + 14 + LINE))
        key = left
        for index, series in enumerate(chart.series):
            if series.joined:
                thinned = series.points[:: 1 + len(series.points) // MOST_POINTS]
                self.shape("L", at([*thinned, *series.points[-1:]]), colour(index), width=2)
            for centre in at(series.points) if series.marked else ():
                self.mark(centre, index)
            if series.label:
                self.mark((key, bottom - 18 - 2 * LINE), index)
                self.text(series.label, (key + 9, bottom - 18 - 2 * LINE), side=1)
                key += room(ink(series.label)) + 30
        return max(left + width, key - 30, middle + room(ink(chart.title)) / 2)

    def shape(self, kind: str, points: Sequence[Point], color: str, width: int = 1) -> None:
        """`kind` is L for a line, p for an outline and P for a filled polygon."""
        numbers = " ".join(f"{x:.1f} {y:.1f}" for x, y in points)
        pen = f"S 15 -setlinewidth({width}) c 7 -{color} C 7 -{color}"
        self.shapes.append(f"{pen} {kind} {len(points)} {numbers}")

    def mark(self, centre: Point, index: int) -> None:
        """Each series has a shape of its own as well as a colour."""
        sides = (16, 4, 3, 5)[index % 4]
        angles = [math.tau * (corner + 0.5) / sides for corner in range(sides)]
        for radius, color in (5.0, PAPER), (4.0, colour(index)):
            offsets = [(radius * math.sin(angle), radius * math.cos(angle)) for angle in angles]
            self.shape("P", [(centre[0] + dx, centre[1] - dy) for dx, dy in offsets], color)

    def text(self, text: str, place: Point, side: int = 0) -> None:
        """Centred on `place`, or to its left (-1) or right (1)."""
        write(self.graph, [ink(text)], (place[0] + side * room(ink(text)) / 2, place[1]))


def _scale(axis: Axis, numbers: Sequence[float]) -> _Scale:
    warp: Callable[[float], float] = math.log10 if axis.log else float
    low, high = map(warp, axis.limits or (min(numbers, default=1), max(numbers, default=1)))
    if axis.log and not axis.limits:
        low, high = math.floor(low), math.floor(high) + 1
    elif not axis.limits:
        margin = 0.04 * (high - low) or 1.0
        low, high = low - margin, high + margin
    if axis.names:
        ticks: list[tuple[float, str]] = list(enumerate(axis.names))
    else:
        marks = _round_numbers(min(low, high), max(low, high), axis.log or axis.whole)
        ticks = [(n, figure(n, 6)) for n in (10.0**m if axis.log else m for m in marks)]
    return _Scale(lambda number: (warp(number) - low) / (high - low), ticks)


def _round_numbers(low: float, high: float, whole: bool) -> list[float]:
    """At most seven multiples of 1, 2 or 5 times a power of ten."""
    least = max((high - low) / 6, whole)
    power = 10.0 ** math.floor(math.log10(least))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least)
    return [step * k for k in range(math.ceil(low / step), math.floor(high / step) + 1)]
