"""A plan as LLVM functions.

The work area is an array of slots, each of `tile` floats: one for each row that is computed at a
time. A vector holds the same quantity for several rows, so scalar code needs no rearranging.
"""

import math
from collections import deque
from collections.abc import Sequence
from typing import Any

from autograd.compiler.codegen import kernels, machine
from autograd.compiler.codegen.ir import Module, Writer
from autograd.compiler.codegen.kernels import Product, add_product
from autograd.compiler.codegen.lowering import Lanes, call, choose, lower, register, truth
from autograd.compiler.plan.layout import Matrix
from autograd.compiler.plan.nodes import Node
from autograd.compiler.plan.planner import FAULTS, Plan
from autograd.compiler.plan.steps import Block, Dense, Map, Outer, PlanStep, is_cheap
from autograd.compiler.trace.lines import GUARDS


def emit(module: Module, plan: Plan, tile: int, but: Sequence[PlanStep] = ()) -> None:
    """Define ``@steps(work, shared, grads, cases)``. Only the first `cases` rows are real."""
    width = plan.layout.width if plan.rows else 1
    parameters = "ptr %work, ptr %shared, ptr %grads, i64 %cases"
    with module.function("steps", parameters, width) as w:
        for number, step in enumerate(plan.steps):
            if isinstance(step, Block):
                name, pointers = f"block.{number}", "ptr noalias %work, ptr noalias %shared"
                with module.function(name, pointers, width) as inner, inner.loop(tile, width) as at:
                    _Block(inner, plan, inner.at("%work", at.index), tile).write(step.nodes)
                w.call(name, "ptr %work", "ptr %shared")
            elif isinstance(step, Map):
                _map(w, step, tile, plan.layout.width)
            elif isinstance(step, Dense):
                _dense(w, step, tile, plan.layout.width)
            elif step not in but:
                _outer(w, step, tile, plan.layout.width)


class _Block:
    """Writes a block's nodes as instructions, for the vector of rows whose slots are at `work`."""

    def __init__(self, w: Writer, plan: Plan, work: str, tile: int) -> None:
        self.w, self.plan, self.work, self.tile = w, plan, work, tile
        self.values: dict[Node, Lanes] = {}
        # 0 while all checks and guards hold, and else NaN. They take turns with four sums, so that
        # each need not wait for the one before.
        self.faults = deque([w.load(work, FAULTS * tile), *[w.constant(-0.0)] * 3], maxlen=4)

    def write(self, nodes: Sequence[Node]) -> None:
        w, plan, tile = self.w, self.plan, self.tile
        for node in nodes:
            if plan.is_computed_in_block(node):
                self._compute(node)
            if node in plan.checked:  # 0 * x is 0, or NaN if x is not finite
                self.faults.append(add_product(w, self.faults[0], self._name(node), w.constant(0)))
            for slot in plan.copies(node):
                w.store(self._name(node), self.work, slot * tile)
        w.store(w.total([*self.faults]), self.work, FAULTS * tile)

    def _compute(self, node: Node) -> None:
        w, exact, (first, *others) = self.w, node in self.plan.exact, node.operands
        if node.op in GUARDS:
            outcomes = self.faults[0], w.constant(math.nan)
            good, bad = outcomes if node.op == "require" else outcomes[::-1]
            self.faults.append(choose(w, truth(w, self._value(first)), good, bad))
        elif node.op == "outer":
            for weight, x in zip(node.weights, others):
                place = self.plan.sums[weight] * self.tile  # one vector serves all the tile's rows
                total = add_product(w, w.load("%work", place), self._name(first), self._name(x))
                w.store(total, "%work", place)
        elif node.op == "dot":
            total = self._name(first)
            for weight, x in zip(node.weights, others):
                total = add_product(w, total, self._name(weight), self._name(x), exact)
            self.values[node] = Lanes(w, total)
        elif is_cheap(node) or w.width == 1:
            self.values[node] = lower(w, node.op, [*map(self._value, node.operands)], exact)
        else:
            self.values[node] = Lanes(w, call(w, node.op, [*map(self._name, node.operands)], exact))

    def _value(self, node: Node) -> Any:
        w, plan = self.w, self.plan
        if node.op == "constant":
            return node.number
        if node not in self.values:
            if node.op == "shared":
                name = w.spread(w.load("%shared", plan.layout.places[node], "double"))
            else:
                name = w.load(self.work, plan.homes[node][0] * self.tile)
            self.values[node] = Lanes(w, name)
        return self.values[node]

    def _name(self, node: Node) -> str:
        return register(self.w, self._value(node))


def _map(w: Writer, step: Map, tile: int, width: int) -> None:
    """A costly function is a long chain in which each instruction waits for the one before. So
    this takes vectors of several registers, whose chains then run side by side."""
    count = step.count * tile
    sizes = [size for size in (2, 4, 8, 16, 32) if size <= min(count, machine.target.widest)]
    size = min(sizes, key=lambda size: -(-count // size) * (size + width))
    sources = [f"%x{index}" for index in range(len(step.sources))]
    results = [f"%y{index}" for index in range(len(step.results))]

    def define(name: str) -> None:
        parameters = ", ".join([*(f"ptr {p}" for p in sources + results), "i64 %count"])
        with w.module.function(name, parameters, size) as inner, inner.loop("%count", size) as loop:
            first = inner.least(loop.index, inner.add("%count", -size))  # the last one steps back
            xs = [Lanes(inner, inner.load(source, first)) for source in sources]
            for op, result in zip(step.ops, results):
                inner.store(lower(inner, op, xs, step.exact).name, result, first)

    pointers = [f"ptr {w.at('%work', slot * tile)}" for slot in step.sources + step.results]
    name = w.module.helper((".".join(["map", *step.ops]), step.exact, size), define)
    w.call(name, *pointers, f"i64 {count}")


def _dense(w: Writer, step: Dense, tile: int, width: int) -> None:
    """Vectors run along the tile's rows; or, if there is only one, along the units if they can."""
    place, unit_step, input_step = step.matrix
    weights = w.at("%shared", place)
    sources, results = w.at("%work", step.sources * tile), w.at("%work", step.results * tile)
    if isinstance(step.biases, Matrix):
        kind, start, stride = "column", w.at("%shared", step.biases.start), step.biases.unit_step
    elif step.biases is None:
        kind, start, stride = "zero", "null", 0
    else:
        kind, start, stride = "matrix", w.at("%work", step.biases * tile), tile
    if tile == unit_step == 1 and (kind == "zero" or stride == 1):
        kind, vectors = kind.replace("column", "matrix"), -(-step.units // width)
        shape = Product(1, vectors, width, (0, 1), input_step, 0, kind, 0, step.exact)
        kernels.multiply(w, shape, sources, weights, results, start, step.inputs)
    else:
        steps, vectors = (unit_step, input_step), tile // w.width
        shape = Product(step.units, vectors, w.width, steps, tile, tile, kind, stride, step.exact)
        kernels.multiply(w, shape, weights, sources, results, start, step.inputs)


def _outer(w: Writer, step: Outer, tile: int, width: int) -> None:
    vectors, stride = -(-step.units // width), step.matrix.input_step
    sources, grads = w.at("%work", step.sources * tile), w.at("%grads", step.matrix.start)
    shape = Product(
        step.inputs, vectors, width, (tile, 1), vectors * width, stride, "matrix", stride
    )
    kernels.multiply(w, shape, sources, turned_deltas(w, step, tile, width), grads, grads, "%cases")


def turned_deltas(w: Writer, step: Outer, tile: int, width: int) -> str:
    """An outer product sums over the cases, so its vectors run along the units: a row a case."""
    deltas = w.at("%work", step.deltas * tile)
    if tile == 1:
        return deltas
    turned, length = w.at("%work", step.scratch * tile), -(-step.units // width) * width
    with w.loop(tile, width) as case:
        rows = [w.at(w.at(turned, case.index, length), lane * length) for lane in range(width)]
        kernels.slots_to_rows(w, w.at(deltas, case.index), tile, step.units, rows, padded=True)
    return turned
