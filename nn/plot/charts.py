"""What each plot shows. The functions of the same names in `nn.plot` give the contracts."""

import re
from collections.abc import Mapping, Sequence
from itertools import chain
from math import ceil, sqrt
from typing import Any

from autograd import sigmoid
from autograd.viz.style import FADED, NEGATIVE, POSITIVE, Point
from autograd.viz.text import figure, legible
from nn.data import Table, as_list, cases
from nn.plot.chart import Axis, Chart, Polygon, Series, rectangle, tint
from nn.plot.regions import regions
from nn.training import predict

CELLS = 64  # along each side of a decision boundary's grid
MOST_CLASSES, MOST_CURVES, MOST_NAMES = 10, 10, 24  # that can be told apart
GRADIENT = "size of the gradient (rms)"


def loss(histories: Any, log: bool | None = None) -> Chart:
    series = []
    for name, history in _named(histories):
        curves = {name: getattr(history, "loss", history)}
        if held_out := getattr(history, "validation_loss", None):
            curves = {name or "training": history.loss, f"{name} validation".strip(): held_out}
        for label, curve in curves.items():
            losses = Table(curve, label or "The history")
            if len(losses.shape) > 1:
                raise ValueError("Give one loss for each epoch, or curves as {name: history}.")
            series.append(Series(label, [*enumerate(losses.rows(), 1)], marked=len(losses) == 1))
    if log is None:
        heights = [y for curve in series for _, y in curve.points]
        log = 0 < 30 * min(heights) < max(heights)
    return Chart("", Axis("epoch", whole=True), Axis("loss", log=log), series)


def gradients(flows: Any) -> Chart:
    by_epoch = isinstance(flows, list | tuple) and not _is_flow(flows)
    named = [("", flow) for flow in flows] if by_epoch else _named(flows)
    if not named or not all(_is_flow(flow) for _, flow in named):
        raise TypeError("gradients() takes what nn.gradient_flow returns, or a list or dict of it.")
    sizes = [_sizes(flow) for _, flow in named]
    parts = [*dict.fromkeys(chain(*sizes))]
    if not by_epoch and len(named) <= MOST_CURVES:
        of_results = named[0][1][-1].weight_rms is None
        return _curves([name for name, _ in named], sizes, parts, "step" if of_results else "part")
    grid = [[column.get(part, 0.0) for column in sizes] for part in parts]
    if not any(map(any, grid)):
        raise ValueError("There is nothing to plot: every gradient is 0.")
    x = Axis("epoch", (0.5, len(named) + 0.5), whole=True)
    x = x if by_epoch else Axis("", (-0.5, len(named) - 0.5), _thinned([n for n, _ in named]))
    title = GRADIENT + "; grey: none" * (not all(map(all, grid)))
    return Chart(title, x, Axis("", (len(parts) - 0.5, -0.5), _thinned(parts)), grid=grid)


def _curves(names: list[str], sizes: list[dict[str, float]], parts: list[str], item: str) -> Chart:
    """Layers and the items of a list are joined by a line. Named parts have no order."""
    layers = all(re.fullmatch(r"hidden( \d+)?|output", part) for part in parts)
    steps = all(part.isdecimal() for part in parts)
    series, places = [], {part: int(part) if steps else n for n, part in enumerate(parts)}
    for name, own in zip(names, sizes):
        own_places = {part: depth for depth, part in enumerate(own, 1)} if layers else places
        zeros = [f"layer {own_places[p]}" if layers else p for p in own if not own[p]]
        if zeros:  # a log scale has no 0
            name = f"{name} (0 in {', '.join(zeros) if len(zeros) < 4 else f'{len(zeros)} parts'})"
        points = sorted((own_places[part], size) for part, size in own.items() if size)
        marked = len(points) <= MOST_NAMES or not (layers or steps)
        series.append(Series(name.strip(), points, layers or steps, marked))
    x = Axis(item, whole=True) if steps else Axis("", (-0.5, len(parts) - 0.5), _thinned(parts))
    if layers:
        depth = max(map(len, sizes))
        x = Axis("layer, from the input to the output", (0.7, depth + 0.3), whole=True)
    return Chart("", x, Axis(GRADIENT, log=True), series)


def _is_flow(flow: Any) -> bool:
    return isinstance(flow, Sequence) and {hasattr(part, "weight_rms") for part in flow} == {True}


def _sizes(flow: Any) -> dict[str, float]:
    """By part: that of its weights' gradients, or else of its results'."""
    found = {f.name: f.signal_rms if f.weight_rms is None else f.weight_rms for f in flow}
    return {legible(name): size for name, size in found.items() if size is not None}


def _thinned(names: list[str]) -> list[str]:
    every = ceil(len(names) / MOST_NAMES)
    return ["" if place % every else name for place, name in enumerate(names)]


def hinton(
    weights: Any,
    rows: Sequence[Any] | None = None,
    columns: Sequence[Any] | None = None,
    largest: float | None = None,
) -> Chart:
    if hasattr(weights, "layers"):
        raise TypeError("hinton() draws one layer. Pass model.layers[0], or a matrix.")
    if hasattr(weights, "neurons"):
        weights = [neuron.w for neuron in weights.neurons]
    table = Table(weights, "The matrix")
    if len(table.shape) != 2:
        raise ValueError("hinton() takes a Layer or a matrix. Write a single row as [row].")
    (height, width), matrix = table.shape, table.rows()
    largest = max(largest or 0, *(abs(weight) for row in matrix for weight in row))
    left, right, top, bottom = -0.5, width - 0.5, -0.5, height - 0.5
    areas: dict[str, list[Polygon]] = {FADED: [rectangle(left, bottom, right, top)]}
    for y, row in enumerate(matrix):
        for x, weight in enumerate(row):
            if weight:
                half = 0.46 * sqrt(abs(weight) / largest)
                square = rectangle(x - half, y - half, x + half, y + half)
                areas.setdefault(POSITIVE if weight > 0 else NEGATIVE, []).append(square)
    across = Axis("", (left, right), _names(columns, width, "columns"), whole=True)
    down = Axis("", (bottom, top), _names(rows, height, "rows"), whole=True)
    title = f"orange +, blue −, full size {figure(largest)}"
    return Chart(title, across, down, areas=areas, square=True)


def boundary(model: Any, X: Any, y: Any, threshold: float | None = None) -> Chart:
    inputs, targets = cases(X, y, model)
    if inputs.shape[1:] != (2,):
        raise ValueError("A decision boundary lies in the plane: X needs exactly two columns.")
    points, labels = inputs.rows(), [_label(as_list(target)) for target in targets.rows()]
    classes = sorted(set(labels))
    outputs = [as_list(output) for output in predict(model, points)]
    if len(outputs[0]) > 1:
        title = "coloured by the largest output"
        needed = range(len(outputs[0]))
        if len(needed) > MOST_CLASSES or not all(label in needed for label in classes):
            raise ValueError(
                f"This model has {len(needed)} outputs, so y needs class indices from 0, or "
                f"one-hot rows. A plot tells at most {MOST_CLASSES} classes apart."
            )
        classes = list(needed)
    elif len(classes) == 2:
        if threshold is None:
            threshold = _threshold([output for (output,) in outputs], labels)
        title = f"the boundary is where the output is {figure(threshold)}"
    else:
        raise ValueError(f"One output parts two classes, but y holds {len(classes)} labels.")

    across, up = (_span(column) for column in zip(*points))
    areas = decision_areas(model, across, up, threshold)
    groups = {k: [tuple(p) for p, label in zip(points, labels) if label == k] for k in classes}
    series = [Series(f"y = {figure(k)}", groups[k], joined=False, marked=True) for k in classes]
    names = [*map(legible, inputs.columns or ("input 1", "input 2"))]
    return Chart(title, Axis(names[0], across), Axis(names[1], up), series, areas)


def decision_areas(
    model: Any, across: Point, up: Point, threshold: float | None, cells: int = CELLS
) -> dict[str, list[Polygon]]:
    """Each class's part of the rectangle between those limits, by colour."""
    places = [[a, b] for b in _steps(*up, cells) for a in _steps(*across, cells)]
    corners = [
        (*place, *(output if type(output) is list else (threshold, output)))
        for place, output in zip(places, predict(model, places))
    ]
    grid = [corners[start : start + cells + 1] for start in range(0, len(corners), cells + 1)]
    return {tint(index): polygons for index, polygons in enumerate(regions(grid))}


def _named(things: Any) -> list[tuple[str, Any]]:
    if not isinstance(things, Mapping):
        return [("", things)]
    if not things:
        raise ValueError("There is nothing to plot: the dict is empty.")
    return [(legible(name), thing) for name, thing in things.items()]


def _names(given: Sequence[Any] | None, size: int, what: str) -> list[str]:
    if given is None:
        return []
    if len(given) != size:
        raise ValueError(f"The matrix has {size} {what}, but there are {len(given)} names.")
    return [*map(legible, given)]


def _label(target: list[float]) -> float:
    return target[0] if len(target) == 1 else target.index(max(target))


def _threshold(outputs: list[float], labels: list[float]) -> float:
    """Halfway between the labels; but 0 if they are 0 and 1 and the outputs are logits."""

    def error(guesses: list[float]) -> float:
        return sum((guess - label) * (guess - label) for guess, label in zip(guesses, labels))

    could_be_logits = {*labels} == {0, 1} and not all(0 <= output <= 1 for output in outputs)
    if could_be_logits and error([*map(sigmoid, outputs)]) < error(outputs):
        return 0.0
    return (min(labels) + max(labels)) / 2


def _span(numbers: Sequence[float]) -> tuple[float, float]:
    margin = 0.15 * (max(numbers) - min(numbers)) or 1.0
    return min(numbers) - margin, max(numbers) + margin


def _steps(low: float, high: float, cells: int) -> list[float]:
    return [low + (high - low) * step / cells for step in range(cells + 1)]
