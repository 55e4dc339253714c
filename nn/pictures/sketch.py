"""A small network in names alone, narrow enough to print at full size on an upright page."""

from itertools import pairwise, product

from autograd.viz import style
from autograd.viz.digraph import Digraph
from autograd.viz.style import ink
from nn.pictures.case import Trace

WIDTH, HEIGHT, TO_ERROR = 342.0, 26.0, 90.0  # points: of all layers, of a box, and on to E
MOST_NAMED = 6  # wires between two layers; more go by the name of their matrix


def sketch(trace: Trace) -> Digraph:
    """Each unit as its sum and its output, from the inputs to the error E."""
    picture = style.pinned_canvas()
    picture.graph_attr.update(splines="line")
    picture.edge_attr.update(dir="none", tailport="e", headport="w")
    names = [[reading.name for reading in trace.inputs]]
    for layer in trace.layers:
        names.append([" → ".join(r.name for r in (u.sum, u.output) if r) for u in layer.units])
    named = len(names) < 4 and all(
        len(a) * len(b) <= MOST_NAMED and len(a + b) < 6 for a, b in pairwise(names)
    )
    across, down = min(190.0, WIDTH / len(trace.layers)), 80 if named else 38
    places = {
        name: (depth * across, ((len(column) - 1) / 2 - row) * down)
        for depth, column in enumerate(names)
        for row, name in enumerate(column)
    } | {"E": (len(trace.layers) * across + TO_ERROR, 0)}
    for name, place in places.items():
        line = ink(name, bold=True)
        size = style.size(style.room(line) + 8, HEIGHT)
        picture.node(name, style.stack([line]), pos=style.point(place), **size)
    top = max(y for _, y in places.values()) + HEIGHT
    for (sources, targets), layer in zip(pairwise(names), trace.layers):
        weights = [weight.name for unit in layer.units for weight in unit.weights]
        for (target, source), weight in zip(product(targets, sources), weights):
            picture.edge(source, target)
            (x, y0), (_, y1) = places[source], places[target]
            if named:  # on its wire, past the crossings
                place = x + 0.66 * across, y0 + 0.76 * (y1 - y0)
                style.write(picture, [ink(weight)], place, "filled")
        if not named:
            style.write(picture, [ink(weight[:-2])], (x + across / 2, top))
    picture.edges(product(names[-1], "E"))
    return picture
