"""`stepper`: a page that plays a forward and a backward pass, one move at a time."""

from __future__ import annotations

import html
import json
import re
from collections.abc import Sequence
from functools import cached_property
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Any

from autograd.engine import Value
from autograd.viz import style
from autograd.viz.digraph import Digraph, as_image
from autograd.viz.drawing import cut_scene
from autograd.viz.lettering import font_faces
from autograd.viz.moves import Move, moves
from autograd.viz.painter import Painter
from autograd.viz.scene import Scene, Wanted
from autograd.viz.size import distances
from autograd.viz.stills import Stills
from autograd.viz.webpage import WebPage

MOST_INPUTS = 8  # that are shown though wrt does not name them


def stepper(
    root: Value, wrt: Wanted | None = None, digits: int = 3, every_node: bool = False
) -> Stepper:
    """A page that computes `root` node by node, and then sends its gradient back edge by edge.

    It shows inline in a notebook. The other arguments are those of `draw`. Changes no grad.

    >>> x = Value(3.0, label="x")
    >>> print(*stepper(x * x).moves[-2].lines, sep="\\n")
    local slope = x = 3
    ∂f/∂x += ∂f/∂f × slope:   3 + 1 × 3 = 6
    x is used twice in f, so its paths add.
    """
    concise = wrt is not None and not every_node
    scene = cut_scene(root, wrt, concise)
    if inputs := _inputs_beside(scene):
        scene = cut_scene(root, [*scene.wanted, *inputs], concise)
    painter = Painter(scene.abridged() if concise else scene, digits)
    painter.with_probabilities = False  # they would be on show before they are computed
    painter.size.check("Step through a smaller calculation")
    return Stepper(painter)


def _inputs_beside(scene: Scene) -> list[Value]:
    """If wrt is all the weights of a small network, its inputs: all else is on show."""
    shown = {*scene.nodes}
    others = [node for node in scene.names if node not in shown and node not in scene.records]
    whole = len(scene.wanted) > max(1, len(others)) and len(others) <= MOST_INPUTS
    return others if whole and all(node.label for node in others) else []


class Stepper(WebPage):
    """The `moves` of a pass: as a page, slides or an animation (`write`), and as `frames`."""

    def __init__(self, painter: Painter) -> None:
        self._painter, self.scene = painter, painter.scene
        self.moves = list(moves(painter.scene, painter.notation.digits))
        self._stills = Stills(painter, self.moves)

    def frames(self) -> Sequence[Digraph]:
        """A picture for each move, all with the same size and layout."""
        return self._stills

    @cached_property
    def html(self) -> str:
        """The whole page."""
        root, picture, data = self.contents().values()
        return Template(_asset("stepper.html")).substitute(
            root=html.escape(root),
            css=font_faces() + _asset("stepper.css"),
            picture=picture,
            data=json.dumps(data).replace("<", "\\u003c"),  # no label can end the script
            script=_asset("stepper.js"),
        )

    def contents(self) -> dict[str, Any]:
        """What differs from one page to the next. A framed page takes it as a "load" message."""
        picture = re.sub("<style>.*?</style>", "", self._stills.laid_out.inline_svg())
        return {"root": self.scene.names[self.scene.root], "picture": picture, "data": self._data()}

    def _in_another_format(self, path: Path) -> bytes:
        formats = {".pdf": self._stills.as_pdf, ".gif": self._stills.as_gif}
        if path.suffix.lower() not in formats:
            raise ValueError(
                f"{path} must end in .html, .pdf or .gif. For a picture of one move, write one of "
                "the frames()."
            )
        return formats[path.suffix.lower()]()

    def _repr_html_(self) -> str:
        # A frame keeps each page's ids, styles and keys apart from the notebook and other pages.
        # A notebook that is not trusted drops the frame and the style, which uncovers the still.
        still = as_image(self._stills[-1].pipe(format="svg", encoding="utf-8"))
        return (
            f'<iframe srcdoc="{html.escape(self.html)}" title="Backpropagation, step by step" '
            'sandbox="allow-scripts" style="width: 100%; height: 640px; border: 0"></iframe>'
            '<style>.chalkgrad-still { display: none }</style><div class="chalkgrad-still">'
            f"<p>To step through this, run the cell again or trust the notebook.</p>{still}</div>"
        )

    def __repr__(self) -> str:
        return f"<Stepper of {len(self.moves):,} moves: call .save('steps.html') and open the file>"

    def _data(self) -> dict[str, Any]:
        scene, ids, depths = self.scene, self._painter.ids, distances(self.scene.operands())
        # The view starts at the first: the furthest from the root, and an input before a weight.
        nodes = sorted(scene.nodes, key=lambda v: (-depths[v], -len(scene.users[v])))
        return {
            "nodes": {
                ids[node]: {
                    "name": scene.names[node],
                    "given": not scene.edges(node),
                    "dead": node not in scene.grads,
                    "fault": node is scene.fault,
                }
                for node in nodes
            },
            "users": [ids[arrow.user] for arrow in self._painter.arrows],
            "moves": [self._move(move) for move in self.moves],
        }

    def _move(self, move: Move) -> dict[str, Any]:
        ids: dict[Any, str] = self._painter.ids
        grad = move.grad or 0.0
        return move._asdict() | {
            "node": ids.get(move.node),
            "target": ids.get(move.target),
            "grad": repr(grad),  # JSON has no infinity
            "text": f"∂ {self._painter.notation.number(grad)}",
            "colour": style.colour(move.grad),
        }


def _asset(name: str) -> str:
    return (files(__package__) / name).read_text(encoding="utf-8")
