"""A small network in names alone, narrow enough to print at full size on an upright page."""

from itertools import pairwise, product
from typing import NamedTuple

from autograd.viz import style
from autograd.viz.digraph import Digraph
from autograd.viz.style import Point, Text
from nn.pictures.case import Trace

WIDTH, BOX, HEIGHT, TO_ERROR = 490.0, 58.0, 26.0, 90.0  # points
MOST_NAMED = 6  # wires between two layers; more go by the name of their matrix


class Box(NamedTuple):
    centre: Point
    width: float


def sketch(trace: Trace) -> Digraph:
    """Each unit as its sum and its output, from the inputs to the error E."""
    picture = style.pinned_canvas()
    names = [[reading.name for reading in trace.inputs]]
    for layer in trace.layers:
        names.append([" → ".join(r.name for r in (u.sum, u.output) if r) for u in layer.units])
    named = len(names) < 4 and all(
        len(a) * len(b) <= MOST_NAMED and len(a + b) < 6 for a, b in pairwise(names)
    )
    across, down = min(190.0, (WIDTH - TO_ERROR - BOX) / len(trace.layers)), 80 if named else 38

    def column(texts: list[str], x: float) -> list[Box]:
        boxes = []
        for row, name in enumerate(texts):
            text, centre = Text("", name=name), (x, ((len(texts) - 1) / 2 - row) * down)
            place, size = style.point(centre), style.size(text.width + 8, HEIGHT)
            picture.node(place, style.stack([text.markup]), pos=place, **size)
            boxes.append(Box(centre, text.width + 8))
        return boxes

    def wire(source: Box, target: Box, name: str = "") -> None:
        x0, y0 = source.centre[0] + source.width / 2, source.centre[1]
        x1, y1 = target.centre[0] - target.width / 2, target.centre[1]
        course = [(x0 + t * (x1 - x0), y0 + t * (y1 - y0)) for t in (0, 0.24, 0.76, 1)]
        picture.edge(style.point(source.centre), style.point(target.centre), **style.route(course))
        if name:
            style.write(picture, [Text(name)], course[2], "filled")

    layers = [column(texts, index * across) for index, texts in enumerate(names)]
    top = (max(map(len, names)) - 1) / 2 * down + HEIGHT
    for (sources, targets), layer in zip(pairwise(layers), trace.layers):
        for (target, unit), (index, source) in product(
            zip(targets, layer.units), enumerate(sources)
        ):
            wire(source, target, unit.weights[index].name * named)
        if not named:
            matrix = layer.units[0].weights[0].name[:-2]
            style.write(picture, [Text(matrix)], (targets[0].centre[0] - across / 2, top))
    (error,) = column(["E"], len(trace.layers) * across + TO_ERROR)
    for output in layers[-1]:
        wire(output, error)
    return picture
