"""`draw`: a graph with its values, its gradients, and the slopes that lead from one to the next."""

from collections.abc import Iterable
from typing import Any

from autograd.engine import Value
from autograd.viz.digraph import Digraph
from autograd.viz.folded_painter import FoldedPainter
from autograd.viz.folding import Parts
from autograd.viz.painter import PARTS, Painter
from autograd.viz.parts import groups, parts_of
from autograd.viz.scene import Scene, Wanted


def draw(
    root: Value,
    wrt: Wanted | None = None,
    show: str | Iterable[str] = PARTS,
    digits: int = 3,
    max_nodes: int = 60,
    every_node: bool = False,
    parts: Any = None,
) -> Digraph:
    """A picture of how `root` was computed, and of how its gradient flows back.

    `wrt` (a Value, a label, or a list of them) keeps only the paths to those Values, and takes
    unlabelled steps between labelled results as one, unless `every_node` is true. `show` picks
    from "values", "formulas", "grads" and "slopes". A graph of more than `max_nodes` is folded:
    into a box for each of `parts`, if that is a dict or a list of groups of Values.

    >>> x = Value(3.0, label="x")
    >>> "∂ 6" in draw(x * x).pipe(format="svg", encoding="utf-8")
    True
    """
    if not isinstance(max_nodes, int) or max_nodes < 5:
        raise ValueError(f"max_nodes must be a whole number, 5 or more, not {max_nodes!r}.")
    painter = Painter(cut_scene(root, wrt, wrt is not None and not every_node), digits, show)
    if len(painter.scene.nodes) <= max_nodes and painter.size.fits(max_nodes):
        painter.size.check("Lower max_nodes, so that it is folded")
        return painter.whole()
    return FoldedPainter(painter.scene, digits, painter.show).folded(
        max_nodes, _named(painter.scene, parts)
    )


def _named(scene: Scene, parts: Any) -> Parts:
    if parts is None:
        found = parts_of((path, parameter) for parameter, path in scene.paths.items())
        return found if len(found) > 1 else {}
    given = groups(parts, scene.values)
    return {f"part {name}" if name.isdigit() else name: group for name, group in given.items()}


def cut_scene(root: Value, wrt: Wanted | None, concise: bool) -> Scene:
    """The scene for a picture, which cannot show a Value that is not in the graph."""
    scene = Scene(root, wrt, concise)
    if not scene.nodes:
        raise ValueError(
            "The result was not computed from wrt, so there is no path to draw. "
            "Is it from another run of the forward pass, or behind a detach()?"
        )
    return scene
