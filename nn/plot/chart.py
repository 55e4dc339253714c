"""A chart as data. on_axes.py paints one with matplotlib, and on_canvas.py with Graphviz."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from autograd.viz.style import INK, NEGATIVE, POSITIVE, Point

Polygon = Sequence[Point]

_COLOURS = [NEGATIVE, POSITIVE, "#00846b", "#b5538f", INK]
_COLOURS += ["#c99700", "#3fa7d6", "#6b4f9e", "#7a8a2e", "#8b9099"]


class Axis(NamedTuple):
    """`names` stand at 0, 1, 2... in place of numbers. Without `limits`, the data sets them."""

    label: str = ""
    limits: tuple[float, float] | None = None
    names: Sequence[str] = ()
    log: bool = False
    whole: bool = False


class Series(NamedTuple):
    label: str
    points: Sequence[Point]
    joined: bool = True
    marked: bool = False


@dataclass
class Chart:
    """Each series takes the next `colour`. Behind them lie `areas`: polygons, by colour.

    In a `square` chart, a unit is as long on one axis as on the other. A `grid` of sizes, with its
    first row at the top, fills the limits of both axes. Only matplotlib paints one.
    """

    title: str
    x: Axis
    y: Axis
    series: Sequence[Series] = ()
    areas: dict[str, list[Polygon]] = field(default_factory=dict)
    square: bool = False
    grid: Sequence[Sequence[float]] = ()


def colour(index: int) -> str:
    return _COLOURS[index % len(_COLOURS)]


def tint(index: int) -> str:
    """A pale form of the colour, for a background."""
    channels = bytes.fromhex(colour(index)[1:])
    return "#" + bytes(round(255 - 0.2 * (255 - channel)) for channel in channels).hex()


def rectangle(left: float, bottom: float, right: float, top: float) -> Polygon:
    return [(left, bottom), (right, bottom), (right, top), (left, top)]
