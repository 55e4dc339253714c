"""A network in columns, with signals going forward and errors coming back.

Nothing is left to a layout engine. The wires into a unit cross in an empty zone and then run side
by side, each under its own label, so no label can lie on another or on a wire.
"""

from collections.abc import Sequence
from itertools import chain, pairwise
from typing import Any, NamedTuple

from autograd.operation import is_number
from autograd.viz import style
from autograd.viz.digraph import Digraph
from autograd.viz.notation import Notation
from autograd.viz.style import QUIET, Point, ink, room
from autograd.viz.text import legible, root_mean_square, subscript
from nn.data import as_floats, as_list, is_sequence
from nn.pictures.case import LayerTrace, Reading, Unit

MOST_LABELLED = 30  # weights and biases of one layer; more get bare wires and a summary
MOST_WIRES, MOST_LAYERS = 2000, 50
LINE, WIRE_PITCH, GAP, CROSSING, HEAD = 19.0, 25.0, 18.0, 84.0, 8.0  # points
BLANK = "________"
LOSS_NAMES = {"sse": "sum of squares", "mse": "mean of squares"}


class Port(NamedTuple):
    """Where the wires of number `unit` leave its box."""

    unit: int
    place: Point
    reading: Reading


class Classes(NamedTuple):
    """Each output's probability `p` and its target `y`. Of `exclusive` classes, one is true."""

    p: list[float]
    y: list[float]
    exclusive: bool


class Diagram:
    """Builds the picture from left to right, each column centred on the line y = 0."""

    def __init__(self, digits: int, forward: bool, backward: bool, blank: bool) -> None:
        self.forward, self.backward, self.blank = forward, backward, blank
        self.number = Notation(digits).number
        self.picture = style.pinned_canvas()
        self.right = self.height = 0.0
        self.ports: list[Port] = []
        self.headings: list[tuple[float, list[str]]] = []
        self.summaries: list[tuple[float, list[str]]] = []
        self.scale, self.any_dashed = 1.0, False
        self.classes: Classes | None = None
        self.spacing = 1.5 if blank else 1.0  # room for handwriting
        # A wire has its whole course given, but must still have a node at each end.
        self.anchors = [style.put(self.picture, "", (0, y), **style.UNSEEN) for y in (0, 1)]

    def add_network(
        self,
        inputs: list[Reading],
        layers: list[LayerTrace],
        most: int,
        corners: list[list[str]],
        classes: Classes | None,
    ) -> None:
        """`corners` names the kink or jump that each unit sits on, if any."""
        sizes = [len(inputs), *(len(layer.units) for layer in layers)]
        shown = [_shown(size, most) for size in sizes]
        self.classes = classes
        if classes and classes.exclusive and (true := classes.y.index(1)) not in shown[-1]:
            shown[-1] = sorted([*shown[-1][:-2], true, shown[-1][-1]])
        wires = sum(len(a) * len(b) for a, b in pairwise(shown))
        if wires > MOST_WIRES or len(layers) > MOST_LAYERS:
            raise ValueError(
                f"{len(layers):,} layers with {wires:,} wires are too many to draw: the limits are "
                f"{MOST_LAYERS} and {MOST_WIRES:,}. Lower max_units, or use nn.gradient_flow."
            )
        self.scale = style.largest(
            self._strength(layer.units[row].weights[column])
            for layer, sources, rows in zip(layers, shown, shown[1:])
            for row in rows
            for column in sources
        )
        boxes = {i: (inputs[i], [[self._value(inputs[i], given=True)]]) for i in shown[0]}
        self._column(boxes, self.right, 0.0, ["input"])
        for layer, rows, marks in zip(layers, shown[1:], corners):
            self._add_layer(layer, rows, marks, classes if layer is layers[-1] else None)

    def _add_layer(
        self, layer: LayerTrace, rows: list[int], corners: list[str], classes: Classes | None
    ) -> None:
        sources, units = self.ports, {row: layer.units[row] for row in rows}
        fan_in = len(sources) + any(unit.bias for unit in layer.units)
        whole = len(rows) == len(layer.units) and len(sources) == len(layer.units[0].weights)
        labelled = whole and fan_in * len(rows) <= MOST_LABELLED
        start = self.right + (CROSSING if labelled else 2.2 * CROSSING)
        left, pitch = start, WIRE_PITCH * self.spacing
        if labelled:
            readings = [r for unit in units.values() for r in (*unit.weights, unit.bias) if r]
            split = room(*(self._value(r, given=True) for r in readings)) + 7
            left += split + HEAD + 10
            left += room(*map(self._grad, readings)) if self.backward else 0
        else:
            self.summaries.append(((self.right + left) / 2, self._summary(layer, corners)))
        boxes = {
            row: (unit.output, self._halves(unit, not labelled)) for row, unit in units.items()
        }
        for row, (_, halves) in boxes.items():
            halves[0] += self._mark(corners[row])
            if classes:
                p = Reading("p" + (index := subscript(row + 1)), classes.p[row], None)
                halves.append([self._value(p, more=f",  y{index} = {classes.y[row]:g}")])
        heading = [layer.name, layer.activation]
        self._column(boxes, left, fan_in * pitch * labelled, heading)
        for port in self.ports:
            unit, middle = units[port.unit], port.place[1]
            feeds: list[tuple[Port | None, Reading]] = [(s, unit.weights[s.unit]) for s in sources]
            feeds += [(None, unit.bias)] if unit.bias and labelled else []
            for lane, (source, weight) in enumerate(feeds):
                offset = (len(feeds) - 1) / 2 - lane
                if not labelled and source:
                    self._wire([source.place, (left, middle + offset * 3)], weight, widest=3.0)
                    continue
                y = middle + offset * pitch - 7
                self._wire([*([source.place] if source else []), (start, y), (left, y)], weight)
                self._write(self._value(weight, given=True), start, y + 11)
                if self.backward:
                    self._write(self._grad(weight), start + split, y + 11)

    def add_loss(self, error: Reading, name: str, target: Any, corner: str) -> None:
        outputs = self.ports
        targets = as_list(target) if is_number(target) or is_sequence(target) else []
        left = self.right + 0.55 * CROSSING
        lines = [self._value(error), *self._mark(corner)]
        if self.classes and self.classes.exclusive:
            true = next(port for port in outputs if self.classes.y[port.unit])
            lines.append(ink(f"−log(p{subscript(true.unit + 1)})", QUIET))
            lines.append(ink(f"true class: {legible(true.reading.name)}", bold=True))
        self._column(
            {0: (error, [lines])}, left, 0.0, ["error", LOSS_NAMES.get(name, legible(name))]
        )
        scale = style.largest(port.reading.grad for port in outputs)
        for lane, port in enumerate(outputs):
            end = (left, ((len(outputs) - 1) / 2 - lane) * min(10.0, 20 / len(outputs)))
            self._wire([port.place, end], port.reading, widest=3.5, scale=scale)
        if not self.classes and targets and all(map(is_number, targets)):
            numbers = [self.number(as_floats(t)) for t in targets[:6]]
            numbers += ["…"] * (len(targets) > 6)
            lines = [ink(text, QUIET) for text in ("target", *numbers)]
            self._note((left + self.right) / 2, -LINE * (1 + bool(corner) / 2) - GAP / 2, lines)

    def finish(self, problem: str) -> Digraph:
        top = self.height / 2 + 2 * LINE + 6
        for x, lines in self.headings:
            self._note(x, top, lines)
        for x, lines in self.summaries:
            self._note(x, -self.height / 2 - 6, lines)
        key = []
        if self.backward:
            key += [ink("values go forward →"), ink("← gradients of E (∂) come back")]
        if not self.blank:
            key += style.key("∂" if self.backward else "weight", self.any_dashed)
        lines_below = [*style.alarm(problem), *([style.spread(key)] if key else [])]
        if self.classes:
            facts = ["p = sigmoid(output)", "y is the target"]
            if self.classes.exclusive:
                facts = ["p = softmax(outputs)", "y is 1 for the true class"]
            facts += [] if self.blank else ["an output's ∂ is p − y"]
            lines_below.insert(0, style.spread(map(ink, facts)))
        self.picture.attr(label=style.stack([ink(""), *lines_below]))
        return self.picture

    # What is written

    def _value(self, reading: Reading, given: bool = False, more: str = "") -> str:
        name, is_weight = ink(legible(reading.name), bold=True), given and bool(self.ports)
        number = BLANK if self.blank and not given else self.number(reading.value)
        return name + ink(f" = {number}{more}") if self.forward or is_weight else name

    def _grad(self, reading: Reading) -> str:
        if self.blank:
            return ink(f"∂ {BLANK}", QUIET)
        return ink(f"∂ {self.number(reading.grad or 0.0)}", style.colour(reading.grad))

    def _halves(self, unit: Unit, compact: bool) -> list[list[str]]:
        """The lines of a unit's box: those of its sum, and those of its output."""
        readings = [unit.output] if compact or not self.forward else [unit.sum, unit.output]
        return [
            [self._value(r), *([self._grad(r)] if self.backward else [])] for r in readings if r
        ]

    def _mark(self, corner: str) -> list[str]:
        return [] if self.blank else style.mark(corner)

    def _summary(self, layer: LayerTrace, corners: list[str]) -> list[str]:
        weights = [w for unit in layer.units for w in unit.weights]
        size = self.number(root_mean_square([w.value for w in weights]))
        shape = f"{len(layer.units):,} × {len(layer.units[0].weights):,} weights"
        lines = [shape, f"typical size {size}"]
        if biases := layer.biases:
            lines[0] += f", {len(biases):,} bias{'es' if len(biases) > 1 else ''}"
        if self.backward and not self.blank:
            size = self.number(root_mean_square([w.grad or 0.0 for w in weights]))
            lines.append(f"typical size of ∂ {size}")
            if idle := sum((unit.sum or unit.output).grad is None for unit in layer.units):
                lines.append(f"{idle:,} of {len(layer.units):,} units pass no ∂")
        if not self.blank and (marked := sum(map(bool, corners))):
            lines.append(f"▲ {marked:,} at a kink or jump")
        return [ink(line, QUIET) for line in lines]

    def _strength(self, reading: Reading) -> float | None:
        return reading.grad if self.backward else reading.value

    # Where it goes

    def _column(
        self,
        boxes: dict[int, tuple[Reading, list[list[str]]]],
        left: float,
        least_height: float,
        heading: list[str],
    ) -> None:
        texts = [[text for half in halves for text in half] for _, halves in boxes.values()]
        width = room(*chain(*texts)) + 14
        height = max(least_height + 6, max(map(len, texts)) * (LINE + 1) * self.spacing + 14)
        pitch = max(height + GAP, 64.0 if self.ports else min(130.0, 400 / len(boxes)))
        slots: list[int] = []  # a unit's number, or minus the count of those left out there
        for before, index in pairwise([-1, *boxes]):
            slots += [before + 1 - index, index] if index > before + 1 else [index]
        self.ports, self.right = [], left + width
        self.height = max(self.height, (len(slots) - 1) * pitch + height)
        for slot, index in enumerate(slots):
            centre = (left + width / 2, ((len(slots) - 1) / 2 - slot) * pitch)
            if index < 0:
                more = [ink(text, QUIET) for text in ("⋮", f"{-index:,} more")]
                self._note(centre[0], centre[1] + LINE, more)
                continue
            reading, halves = boxes[index]
            faded = self.backward and not self.blank and reading.grad is None
            look = {"color": style.DEAD, "fillcolor": style.FADED} if faded else {}
            label = style.stack(*halves, padding=6 if self.blank else 1)
            style.put(self.picture, label, centre, **style.size(width, height), **look)
            self.ports.append(Port(index, (self.right, centre[1]), reading))
        title, *rest = heading
        lines = [ink(title, bold=True), *(ink(line, QUIET) for line in rest)]
        self.headings.append((left + width / 2, lines))

    def _wire(
        self, places: Sequence[Point], reading: Reading, widest: float = 4.5, scale: float = 0.0
    ) -> None:
        """A smooth line through `places`, level at each of them."""
        curve = [places[0]]
        for (x0, y0), (x1, y1) in pairwise(places):
            bend = 0.45 * (x1 - x0)
            curve += [(x0 + bend, y0), (x1 - bend, y1), (x1, y1)]
        strength = self._strength(reading)
        self.any_dashed |= self.backward and not self.blank and not strength
        stroke = style.THIN if self.blank else style.stroke(strength, scale or self.scale, widest)
        head = HEAD if widest > 3 else 0.0
        style.add(self.picture, *self.anchors, **stroke, **style.route(curve, head))

    def _write(self, text: str, left: float, y: float) -> None:
        style.write(self.picture, [text], (left + room(text) / 2, y))

    def _note(self, x: float, top: float, lines: list[str]) -> None:
        style.write(self.picture, lines, (x, top - len(lines) * LINE / 2))


def _shown(size: int, most: int) -> list[int]:
    """The units that are drawn: all, or the first few and the last."""
    return list(range(size)) if size <= most else [*range(max(1, most - 2)), size - 1]
