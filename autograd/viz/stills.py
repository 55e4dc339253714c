"""The picture at each move of a pass. The graph is laid out once, so nothing jumps about."""

import io
import json
import textwrap
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain
from typing import Any

from autograd.engine import Value
from autograd.lazy import require
from autograd.viz import style
from autograd.viz.digraph import Digraph
from autograd.viz.moves import Move
from autograd.viz.painter import Painter
from autograd.viz.style import Point, ink

LINE, HEAD = 18, 7  # points
MOST_CAPTION_LINES = 8
MOST_SLIDES = 300
SLIDE = {"size": "13.33,7.5", "dpi": "144"}  # a GIF is no larger than 1920 by 1080 pixels
PAUSE, LAST_PAUSE = 1500, 5000  # milliseconds


class Stills(Sequence[Digraph]):
    """A picture for each move, made when it is asked for."""

    def __init__(self, painter: Painter, moves: Sequence[Move]) -> None:
        self.painter, self.moves = painter, moves
        # A box must have room for each partial sum that its gradient passes through.
        sums = sorted((m for m in moves if m.grad), key=lambda m: len(painter.notation(m.grad)))
        widest = dict.fromkeys(painter.ids, 0.0) | {move.target: move.grad for move in sums}
        self.laid_out = painter.graph(widest)
        self.laid_out.graph_attr["outputorder"] = "edgesfirst"

    @cached_property
    def _layout(self) -> dict[str, Any]:
        layout = json.loads(self.laid_out.pipe(format="json0"))
        parts = [*layout["objects"], *layout.get("edges", ())]
        size = [*map(float, layout["bb"].split(",")[2:])]
        return {"size": size} | {part.get("id"): part for part in parts}

    def __len__(self) -> int:
        return len(self.moves)

    def __getitem__(self, index: int | slice) -> Any:
        places = range(len(self))[index]
        return self._still(places) if isinstance(places, int) else [*map(self._still, places)]

    def as_pdf(self) -> bytes:
        """A page for each move."""
        pages, file = require("pypdf", "slides").PdfWriter(), io.BytesIO()
        for still in self._slides():
            pages.append(io.BytesIO(still.pipe(format="pdf")))
        pages.write(file)
        return file.getvalue()

    def as_gif(self) -> bytes:
        """An animation that rests at its end, and then starts again."""
        read, file = require("PIL.Image", "slides").open, io.BytesIO()
        images = (read(io.BytesIO(still.pipe(format="png"))) for still in self._slides(**SLIDE))
        pauses = [PAUSE] * (len(self) - 1) + [LAST_PAUSE]
        next(images).save(file, "GIF", save_all=True, append_images=images, duration=pauses, loop=0)
        return file.getvalue()

    def _slides(self, **attributes: str) -> Iterator[Digraph]:
        if len(self) > MOST_SLIDES:
            raise ValueError(
                f"{len(self):,} moves are too many for slides: the limit is {MOST_SLIDES}. Pass "
                "wrt= to keep only the paths to one Value, or write the page, as .html."
            )
        for still in self:
            still.graph_attr.update(attributes)
            yield still

    def _still(self, index: int) -> Digraph:
        past, move, scene = self.moves[: index + 1], self.moves[index], self.painter.scene
        computed = {m.node for m in past}
        grads: dict[Value | None, float | None] = {m.target: m.grad for m in past}
        followed = {m.edge for m in past}
        picture = style.pinned_canvas()
        for node, name in self.painter.ids.items():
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
        for number in range(len(self.painter.arrows)):
            self._add_arrow(picture, number, move, number in followed)
        self._add_caption(picture, index)
        return picture

    def _add_arrow(self, picture: Digraph, number: int, move: Move, followed: bool) -> None:
        operand, user, line, label = self.painter.arrows[number]
        ends = self.painter.ids[operand], self.painter.ids[user]
        near, far = (_whole_curve(self._layout[f"{half}{number}"]["pos"]) for half in "ef")
        whole = [*near, near[-1], far[0], *far]
        feeding = move.phase == "forward" and user is move.node
        if feeding or number == move.edge:
            style.add(picture, *ends, color=style.GLOW, penwidth="13", **style.route(whole))
        if followed:
            style.add(picture, *ends, **line, **style.route(near[::-1], HEAD))
            style.add(picture, *ends, **line, **style.route(far))
            place = self._layout[f"s{number}"]["pos"]
            style.add(picture, f"s{number}", label=label, pos=place, **style.SLOPE)
        else:
            line = style.THIN | ({"color": style.INK} if feeding else {})
            style.add(picture, *ends, **line, **style.route(whole, HEAD))

    def _add_caption(self, picture: Digraph, index: int) -> None:
        (width, height), lines = self._layout["size"], self._captions[index]
        reach = max(width, *(style.room(*caption) for caption in self._captions)) / 2 + 4
        depth = LINE * max(map(len, self._captions)) + 20
        for x, y in (-reach, -depth), (reach, height + 4):
            style.put(picture, "", (width / 2 + x, y), **style.UNSEEN)
        style.write(picture, lines, (width / 2, -16 - LINE * len(lines) / 2))

    @cached_property
    def _captions(self) -> list[list[str]]:
        characters = max(80, int(self._layout["size"][0] / 7))

        def wrapped(line: str) -> list[str]:
            whole = line.replace(" = ", "\0=\0")  # no row ends in the middle of an equation
            rows = textwrap.wrap(whole, characters, max_lines=MOST_CAPTION_LINES, placeholder=" …")
            return [ink(row.replace("\0", " ")) for row in rows]

        return [[ink(m.title, bold=True), *chain(*map(wrapped, m.lines))] for m in self.moves]


def _whole_curve(spline: str) -> list[Point]:
    """Graphviz's points. If they open with "s,tip", the curve is carried on to that tip."""
    points = [(float(x), float(y)) for *_, x, y in (part.split(",") for part in spline.split())]
    return [points[0], *points[:2], *points[1:]] if spline[0] == "s" else points
