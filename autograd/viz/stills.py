"""The picture at each move of a pass. The graph is laid out once, so nothing jumps about."""

import json
import textwrap
from collections.abc import Sequence
from functools import cached_property
from typing import Any, overload

from autograd.engine import Value
from autograd.viz import style
from autograd.viz.digraph import Digraph
from autograd.viz.moves import Move
from autograd.viz.painter import Painter
from autograd.viz.style import Point, Text

LINE, HEAD = 18, 7  # points
MOST_CAPTION_LINES = 8


class Stills(Sequence[Digraph]):
    """A picture for each move, made when it is asked for."""

    def __init__(self, painter: Painter, moves: Sequence[Move]) -> None:
        self.painter, self.moves, self.arrows = painter, moves, painter.arrows()
        scene = painter.scene
        self.ids = {node: f"n{number}" for number, node in enumerate(scene.nodes)}
        # A box must have room for each partial sum that its gradient passes through.
        sums = sorted((m for m in moves if m.grad), key=lambda m: len(painter.notation(m.grad)))
        widest = {move.target: move.grad for move in sums}
        picture = painter.canvas(painter.size.columns)
        picture.graph_attr["outputorder"] = "edgesfirst"
        for node, name in self.ids.items():
            style.add(picture, name, id=name, **painter.box(node, widest.get(node, 0.0)))
        for number, (node, edge, arrow) in enumerate(self.arrows):
            look = arrow | {"dir": "both", "id": f"e{number}"}
            style.add(picture, self.ids[edge.operand], self.ids[node], **look)
        painter.arrange(picture, self.ids)
        self.laid_out = picture

    @cached_property
    def _layout(self) -> dict[str, Any]:
        layout = json.loads(self.laid_out.pipe(format="json0"))
        parts = [*layout["objects"], *layout.get("edges", ())]
        size = [*map(float, layout["bb"].split(",")[2:])]
        return {"size": size} | {part.get("id"): part for part in parts}

    def __len__(self) -> int:
        return len(self.moves)

    @overload
    def __getitem__(self, index: int) -> Digraph: ...
    @overload
    def __getitem__(self, index: slice) -> list[Digraph]: ...
    def __getitem__(self, index: int | slice) -> Digraph | list[Digraph]:
        places = range(len(self))[index]
        return self._still(places) if isinstance(places, int) else [*map(self._still, places)]

    def _still(self, index: int) -> Digraph:
        past, move, scene = self.moves[: index + 1], self.moves[index], self.painter.scene
        computed = {m.node for m in past}
        grads: dict[Value | None, float | None] = {m.target: m.grad for m in past}
        followed = {m.edge for m in past}
        picture = style.pinned_canvas()
        for node, name in self.ids.items():
            known = node in computed or not scene.edges(node)
            grad = grads.get(node, 0.0)
            if grad is None and node in scene.grads:
                grad = 0.0  # a live path is still to come
            box = self.painter.box(node, grad, known, scene.root in grads)
            if node is scene.fault and move.phase != "done":
                box = {"label": box["label"]}
            if (node is move.node or node is move.target) and move.phase != "done":
                box |= {"fillcolor": style.LIT, "penwidth": "2.5" if node is move.node else "1"}
            place = self._layout[name]
            size = style.size(72 * float(place["width"]), 72 * float(place["height"]))
            style.add(picture, name, pos=place["pos"], **size, **box)
        for number, (node, edge, arrow) in enumerate(self.arrows):
            place = self._layout[f"e{number}"]
            curve = _whole_curve(place["pos"])
            ends = [self.ids[edge.operand], self.ids[node]]
            feeding = move.phase == "forward" and node is move.node
            if feeding or number == move.edge:
                style.add(picture, *ends, color=style.GLOW, penwidth="13", **style.route(curve))
            if number in followed:
                style.add(
                    picture, *ends[::-1], lp=place["lp"], **arrow, **style.route(curve[::-1], HEAD)
                )
            else:
                line = style.stroke(0.0, 1.0) | ({"color": style.INK} if feeding else {})
                style.add(picture, *ends, **line, **style.route(curve, HEAD))
        self._add_caption(picture, index)
        return picture

    def _add_caption(self, picture: Digraph, index: int) -> None:
        (width, height), lines = self._layout["size"], self._captions[index]
        reach = max(width, *(line.width for caption in self._captions for line in caption)) / 2 + 4
        depth = LINE * max(map(len, self._captions)) + 20
        for name, corner in {"low": (-reach, -depth), "high": (reach, height + 4)}.items():
            place = style.point((width / 2 + corner[0], corner[1]))
            style.add(picture, name, pos=place, shape="point", style="invis")
        place = style.point((width / 2, -16 - LINE * len(lines) / 2))
        style.add(
            picture, "caption", label=style.sections([lines]), pos=place, shape="plain", style=""
        )

    @cached_property
    def _captions(self) -> list[list[Text]]:
        characters = max(80, int(self._layout["size"][0] / 7))

        def wrapped(line: str) -> list[str]:
            whole = line.replace(" = ", "\0=\0")  # no row ends in the middle of an equation
            rows = textwrap.wrap(whole, characters, max_lines=MOST_CAPTION_LINES, placeholder=" …")
            return [row.replace("\0", " ") for row in rows]

        return [
            [
                Text("", name=move.title),
                *(Text(row) for line in move.lines for row in wrapped(line)),
            ]
            for move in self.moves
        ]


def _whole_curve(spline: str) -> list[Point]:
    """Graphviz's "s,tip e,tip points...", with the curve carried on to both tips."""
    start, end, *points = [
        (float(x), float(y)) for *_, x, y in (part.split(",") for part in spline.split())
    ]
    return [start, start, points[0], *points, points[-1], end, end]
