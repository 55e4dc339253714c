"""A chart as SVG, without Graphviz: a live one is painted many times a second."""

import html
from collections.abc import Sequence
from typing import Any

from autograd.viz.lettering import FONT
from autograd.viz.style import INK, PAPER, Point
from nn.plot.chart import Chart
from nn.plot.on_canvas import HEIGHT, WIDTH, Page

FONT_SIZE, BASELINE = 17, 7  # larger than a figure's, since three charts share a screen
LEFT, RIGHT, ABOVE, BELOW = 66, 20, 10, 70  # margins, fixed so that the frame keeps its place


def svg(chart: Chart) -> dict[str, Any]:
    """The `picture`, and where its `frame` lies in it: left, top, width and height, out of 1."""
    page = _SvgPage()
    page.add(chart, 0.0)
    width, height = LEFT + WIDTH + RIGHT, ABOVE + HEIGHT + BELOW
    left, top = page.frame_left - LEFT, -HEIGHT - ABOVE
    picture = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}pt" height="{height}pt" '
        f'viewBox="{left} {top} {width} {height}" font-family="{FONT}" font-size="{FONT_SIZE}">'
        f'<rect x="{left}" y="{top}" width="{width}" height="{height}" fill="{PAPER}"/>'
        f"{''.join(page.shapes)}</svg>"
    )
    frame = LEFT / width, ABOVE / height, WIDTH / width, HEIGHT / height
    return {"picture": picture, "frame": frame}


class _SvgPage(Page):
    frame_left = 0.0

    def shape(self, kind: str, points: Sequence[Point], color: str, width: int = 1) -> None:
        if kind == "p":
            self.frame_left = points[0][0]
        tag, fill = "polyline" if kind == "L" else "polygon", color if kind == "P" else "none"
        numbers = " ".join([f"{x:.1f},{-y:.1f}" for x, y in points])
        self.shapes.append(
            f'<{tag} points="{numbers}" fill="{fill}" stroke="{color}" stroke-width="{width}"/>'
        )

    def text(self, text: str, place: Point, side: int = 0) -> None:
        self.shapes.append(
            f'<text x="{place[0]:.1f}" y="{BASELINE - place[1]:.1f}" fill="{INK}" '
            f'text-anchor="{("middle", "start", "end")[side]}">{html.escape(text)}</text>'
        )
