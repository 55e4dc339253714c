"""A recurrent net as a layered one: Figure 5 of Rumelhart, Hinton and Williams, Nature 323 (1986).

The paper trains no such net. The task here is ours: find the weights of another net of this kind,
from where it starts and where it is three steps later.

>>> score(Network(TEACHER), *cases())
8
"""

import math
from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import Any

from autograd import Value, dot, sigmoid, total
from autograd.viz import style
from autograd.viz.digraph import Digraph
from autograd.viz.style import Point, ink
from autograd.viz.text import figure as rounded
from nn import Adam, Module, predict
from nn.classics import paper, report
from nn.training import History

STEPS, SWEEPS = 3, 1000
LINKS = {"w₁": (0, 1), "w₂": (1, 0), "w₃": (1, 2), "w₄": (2, 1)}  # from one unit to another
TEACHER = (3.0, -2.0, 1.5, -2.5)


class Network(Module):
    """Three logistic units in a row. Each sees its neighbours, and all change at once.

    ``steps`` has the four weights of each step: the same four Values each time if they are `tied`,
    and otherwise copies, as in an ordinary layered net.
    """

    def __init__(self, weights: Sequence[float], tied: bool = True) -> None:
        def four() -> list[Value]:
            return [Value(weight, label=name) for weight, name in zip(weights, LINKS, strict=True)]

        self.steps = [four()] * STEPS if tied else [four() for _ in range(STEPS)]

    def __call__(self, x: Any) -> Any:
        left, middle, right = x
        for w1, w2, w3, w4 in self.steps:
            sums = w2 * middle, dot([w1, w4], [left, right]), w3 * middle
            left, middle, right = map(sigmoid, sums)
        return [left, middle, right]

    def weights(self) -> list[float]:
        """The four weights of the first step."""
        return [weight.data for weight in self.steps[0]]


def cases() -> paper.Cases:
    """Each of the eight starts, and where the teacher is three steps later."""
    X = [list(bits) for bits in product((0, 1), repeat=3)]
    return X, predict(Network(TEACHER), X)


def network(seed: int = 0) -> Network:
    """An untrained network with tied weights."""
    return paper.randomized(Network(TEACHER), 0.3, seed)


def train(model: Module, *, epochs: int = SWEEPS, **options: Any) -> History:
    """Train `model` to do as the teacher does. `options` go to `fit`."""
    adam = Adam(model.parameters(), lr=0.1)
    return paper.train(model, cases(), adam, epochs=epochs, **options)


def score(model: Module, X: Any, y: Any) -> int:
    """The number of cases in which every unit ends within 0.01 of its target."""
    return sum(
        all(abs(output - wanted) < 0.01 for output, wanted in zip(outputs, targets))
        for outputs, targets in zip(predict(model, X), y, strict=True)
    )


def gradients(weights: Sequence[float], tied: bool) -> list[list[float]]:
    """For each step, the derivatives of the error over all cases by that step's four weights."""
    model = Network(weights, tied)
    _error(model).backward()
    return [[weight.grad for weight in step] for step in model.steps]


def figure(model: Network) -> Digraph:
    """The net beside its unrolled form, with the gradient of each weight and of each copy."""
    tied, copies = gradients(model.weights(), True)[0], gradients(model.weights(), False)
    scale = style.largest([*tied, *(grad for step in copies for grad in step)])
    graph = style.pinned_canvas()

    def link(name: str, grad: float, tail: Point, head: Point, bow: float, at: float) -> None:
        """An arrow that is bent up by `bow`, and labelled at the share `at` of its way."""
        (x, y), (dx, dy) = tail, (head[0] - tail[0], head[1] - tail[1])
        rim = 17 / math.dist(tail, head)
        course = [(rim, bow / 4), (1 / 3, bow), (2 / 3, bow), (1 - rim, bow / 4)]
        curve = style.route([(x + t * dx, y + t * dy + up) for t, up in course], head=9)
        style.add(graph, units[tail], units[head], **curve, **style.stroke(grad, scale, 4))
        words = ink(name, bold=True), ink(f"∂ {rounded(grad)}", style.colour(grad))
        style.put(graph, style.stack(words), (x + at * dx, y + at * dy + 1.8 * bow))

    looped = [(140.0 * unit, 240.0) for unit in range(3)]
    layers = [
        [(440.0 + 260 * unit, 160.0 * step) for unit in range(3)] for step in range(STEPS + 1)
    ]
    units = {
        place: style.put(graph, style.stack([ink(letter)]), place, shape="circle")
        for row in (looped, *layers)
        for letter, place in zip("ABC", row)
    }
    for step, ((x, y), *_) in enumerate(layers):
        style.write(graph, [ink(f"step {step}" if step else "start", style.QUIET)], (x - 55, y))
    for index, (name, (tail, head)) in enumerate(LINKS.items()):
        link(name, tied[index], looped[tail], looped[head], bow=30 * (head - tail), at=0.5)
        for grads, below, above in zip(copies, layers, layers[1:]):
            link(name, grads[index], below[tail], above[head], bow=0, at=0.29)
    recurrent = ink("recurrent: a weight's ∂ is the sum over its copies", bold=True)
    style.write(graph, [recurrent], (140, 525))
    style.write(graph, [ink("unrolled: each copy has a ∂ of its own", bold=True)], (700, 525))
    return graph


def replay(out: Path, seed: int = 0) -> None:
    """Compare tied and untied gradients, train the net, and draw it in the folder `out`."""
    report.say(
        "A recurrent net, unrolled (Rumelhart, Hinton and Williams, 1986, Figure 5)",
        "Three units and four weights, run for three steps, are a layered net in which each weight "
        "occurs three times. The paper trains no such net, so the task is ours: to end where "
        "another net of this kind does, from each of eight starts.",
        f"Seed {seed}. The gradients of the error, before training:",
    )
    model = network(seed)
    start, unrolled = model.weights(), figure(model)
    copies = gradients(start, tied=False)
    sums = [sum(column) for column in zip(*copies)]
    rows = {f"the copy in step {step}": grads for step, grads in enumerate(copies, 1)} | {
        "their sum": sums,
        "backward(), on tied weights": gradients(start, tied=True)[0],
        "finite differences": [_slope(start, index) for index in range(len(LINKS))],
        "the paper's rule: their mean": [grad / STEPS for grad in sums],
    }
    report.table([("", *LINKS), *((n, *(f"{g:+.6f}" for g in row)) for n, row in rows.items())])
    report.say(
        "The derivative is the sum. The paper's mean points the same way, and acts as a third of "
        f"the learning rate. Now {SWEEPS:,} sweeps of Adam, on the tied weights:"
    )
    history = train(model, progress=True)
    rows = {"start": start, "learned": model.weights(), "teacher": [*TEACHER]}
    report.table([("", *LINKS), *((n, *(f"{w:+.3f}" for w in row)) for n, row in rows.items())])
    report.say(f"{score(model, *cases())} of 8 cases end within 0.01 of the teacher.")
    report.write(unrolled, out, "recurrent")
    report.write(report.picture([], history), out, "recurrent-loss")


def _error(model: Network) -> Any:
    return total(paper.error(model(x), target) for x, target in zip(*cases()))


def _slope(weights: list[float], index: int, step: float = 1e-4) -> float:
    up, down = ([w + h * (i == index) for i, w in enumerate(weights)] for h in (step, -step))
    return float(_error(Network(up)).data - _error(Network(down)).data) / (2 * step)
