"""A forward and a backward pass as a list of single moves, in the engine's order."""

import math
import re
from collections.abc import Iterator
from typing import NamedTuple

from autograd.engine import Value
from autograd.ops import ADD, MULTIPLY
from autograd.viz.notation import ATOM, PRODUCT, Notation
from autograd.viz.reasons import UNDERFLOW
from autograd.viz.scene import Scene
from autograd.viz.terms import Term


class Move(NamedTuple):
    """One step at `node`, with its `title` and its `lines`: the arithmetic, and why.

    A "backward" move follows edge number `edge`, and leaves `target` with the gradient `grad`,
    which is None while no live path has reached it.
    """

    phase: str
    title: str
    lines: list[str]
    node: Value | None = None
    edge: int | None = None
    target: Value | None = None
    grad: float | None = None


def moves(scene: Scene, digits: int) -> Iterator[Move]:
    """Edges are numbered by their user's place in the scene, and then by their own."""
    write, results = Notation(digits), [node for node in scene.nodes if scene.edges(node)]
    lines = ["Each other value is computed from earlier ones."]
    if scene.left_out:
        lines.append(
            f"{scene.left_out:,} nodes on the way to {scene.names[scene.root]} are left out."
        )
    yield Move("start", "The inputs are known", lines)
    yield from (_forward(scene, node, write) for node in results)
    yield from _backward(scene, results, write)
    if scene.problem:
        yield Move("done", "backward() raises here", scene.problem.split(". ", 1), scene.fault)
        return
    shown = {*scene.nodes}
    inputs = [v for v in scene.wanted if v in shown] or scene.in_order(shown - {*results})
    found = [f"{_gradient(scene, v, write)} = {write(scene.grads.get(v, 0.0))}" for v in inputs]
    meaning = f"Each ∂ is how fast {write(scene.symbol(scene.root), ATOM)} changes with that node."
    yield Move("done", "Every path is counted", [",   ".join(found), meaning])


def _forward(scene: Scene, node: Value, write: Notation) -> Move:
    name = scene.names[node]
    _, *numbers = write.sides(scene.formula(node), scene.values[node])
    lines = [scene.definition(node, write), " = ".join([name, *numbers])]
    if book := scene.textbook(node):
        lines[0] += f" = {write(book.p[book.true_class].value)}"
    return Move("forward", f"Compute {name}", lines, node)


def _backward(scene: Scene, results: list[Value], write: Notation) -> Iterator[Move]:
    names, root = scene.names, scene.root
    lines = [f"{_gradient(scene, root, write)} = 1", "Every other gradient starts at 0."]
    yield Move("backward", f"Start at {names[root]}", lines, root, None, root, 1.0)
    grads, first = {root: 1.0}, sum(len(scene.edges(node)) for node in results)
    for node in reversed(results):
        slopes = scene.slopes(node, write)
        first -= len(slopes)
        for number, (edge, rule, why) in enumerate(slopes, first):
            target, share = edge.operand, scene.share(node, edge)
            earlier, upstream = grads.get(target, 0.0), grads.get(node, 0.0)
            if share is not None:
                grads[target] = earlier + share
            if cause := scene.why_zero(node, write):
                why = f"The gradient of {names[node]} is 0, so none goes on: {cause}"
            elif edge.slope and share == 0:
                why = UNDERFLOW
            elif share and not grads[target]:
                why = "this cancels what had arrived before"
            mine, theirs = _gradient(scene, target, write), _gradient(scene, node, write)
            working = _update(earlier, upstream, edge.slope, grads.get(target, 0.0), write)
            words = filter(None, (re.sub("^th", "Th", why), scene.adding(target, write)))
            lines = [
                " = ".join(["local slope", *write.sides(rule, edge.slope)]),
                f"{mine} += {theirs} × slope:   {working}",
                *filter(None, [" ".join(f"{sentence}." for sentence in words)]),
            ]
            title = f"From {names[node]} back to {names[target]}"
            yield Move("backward", title, lines, node, number, target, grads.get(target))


def _update(earlier: float, upstream: float, slope: float, result: float, write: Notation) -> str:
    if math.isnan(upstream * slope) and not math.isnan(result):  # 0 × ∞ on a dead path
        return f"nothing is added to {write(earlier)}"
    term = Term(ADD, (earlier, Term(MULTIPLY, (upstream, slope))))
    exact = write.enough((term, result, write.digits)) or write
    product = f"{exact(upstream, PRODUCT)} × {exact(slope, PRODUCT)}"
    return f"{exact(earlier)} + {product} = {write(result)}"


def _gradient(scene: Scene, node: Value, write: Notation) -> str:
    return write.derivative(scene.symbol(scene.root), scene.symbol(node))
