"""A plan as LLVM functions.

The work area is an array of slots, each of `tile` floats: one for each row that is computed at a
time. A vector holds the same quantity for several rows, so scalar code needs no rearranging.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from typing import Any

from autograd.compiler.codegen import kernels, machine
from autograd.compiler.codegen.ir import Module, Writer
from autograd.compiler.codegen.kernels import Product
from autograd.compiler.codegen.lowering import Lanes, call, choose, lower, register, truth
from autograd.compiler.plan.layout import Matrix
from autograd.compiler.plan.nodes import Node
from autograd.compiler.plan.planner import FAULTS, Plan
from autograd.compiler.plan.steps import Block, Dense, Map, Outer, PlanStep, is_cheap

POLISHED = 10_000  # operations; past these, compiling quickly counts for more than running quickly


def emit(module: Module, plan: Plan, tile: int, but: Sequence[PlanStep] = ()) -> None:
    """Define ``@steps(work, shared, grads, cases)``. Only the first `cases` rows are real."""
    width, written = plan.layout.width if plan.rows else 1, 0
    parameters = "ptr %work, ptr %shared, ptr %grads, i64 %cases"
    with module.function("steps", parameters, width) as w:
        for number, step in enumerate(plan.steps):
            if isinstance(step, Block):
                pointers = "ptr noalias %work, ptr noalias %shared"
                with module.function(
                    f"block.{number}", pointers, width, hasty=written > POLISHED
                ) as inner:
                    _block(inner, plan, step, tile)
                written += len(step.nodes)
                w.call(f"block.{number}", "ptr %work", "ptr %shared")
            elif isinstance(step, Map):
                _map(w, step, tile, plan.layout.width)
            elif isinstance(step, Dense):
                _dense(w, step, tile, plan.layout.width)
            elif step not in but:
                _outer(w, step, tile, plan.layout.width)


class Evaluator:
    """Writes nodes as instructions. `fetch` gives the register of one that it has not computed."""

    def __init__(
        self, w: Writer, fetch: Callable[[Node], str], exact: set[Node], faults: str
    ) -> None:
        self.w, self.fetch, self.exact = w, fetch, exact
        self.values: dict[Node, Lanes] = {}
        self._faults = [faults]

    def __getitem__(self, node: Node) -> Any:
        if node.op == "constant":
            return node.number
        if node not in self.values:
            self.values[node] = Lanes(self.w, self.fetch(node))
        return self.values[node]

    def name(self, node: Node) -> str:
        return register(self.w, self[node])

    def compute(self, node: Node) -> None:
        w, exact = self.w, node in self.exact
        if node.op in ("require", "forbid"):
            outcomes = self._faults[0], w.constant(math.nan)
            good, bad = outcomes if node.op == "require" else outcomes[::-1]
            self._note(choose(w, truth(w, self[node.operands[0]]), good, bad))
        elif node.op == "dot":
            self.values[node] = Lanes(w, self._dot(node, exact))
        elif is_cheap(node) or w.width == 1:
            self.values[node] = lower(w, node.op, [self[x] for x in node.operands], exact)
        else:
            self.values[node] = Lanes(w, call(w, node.op, [*map(self.name, node.operands)], exact))

    def _dot(self, node: Node, exact: bool) -> str:
        total = self.name(node.operands[0])
        for weight, x in zip(node.weights, node.operands[1:]):
            total = kernels.add_product(self.w, total, self.name(weight), self.name(x), exact)
        return total

    def check(self, node: Node) -> None:
        """``0 * x`` is 0, or NaN if x is not finite."""
        self._note(
            kernels.add_product(self.w, self._faults[0], self.name(node), self.w.constant(0))
        )

    def faults(self) -> str:
        """0 where all checks and guards have held, and NaN elsewhere."""
        return self.w.total([x for x in self._faults if x != self.w.constant(0.0)] or self._faults)

    def _note(self, faults: str) -> None:
        """Checks take turns with four sums, so that each need not wait for the one before."""
        self._faults = [*(self._faults[1:] or [self.w.constant(0.0)] * 3), faults]


def _block(w: Writer, plan: Plan, block: Block, tile: int) -> None:
    def fetch(node: Node) -> str:
        if node.op == "shared":
            return w.spread(w.load("%shared", plan.layout.places[node], "double"))
        return w.load(work, plan.homes[node][0] * tile)

    def accumulate(weight: Node, grad: Node, x: Node | None = None) -> None:
        place = plan.sums[weight] * tile  # one vector serves all the rows of the tile
        total, term = w.load("%work", place), values.name(grad)
        total = kernels.add_product(w, total, term, values.name(x)) if x else w.total([total, term])
        w.store(total, "%work", place)

    with w.loop(tile, w.width) as loop:
        work = w.at("%work", loop.index)
        values = Evaluator(w, fetch, plan.exact, faults := w.load(work, FAULTS * tile))
        for node in block.nodes:
            if node.op == "accumulate":
                accumulate(node.weights[0], node.operands[0])
            elif node.op == "outer":
                for weight, x in zip(node.weights, node.operands[1:]):
                    accumulate(weight, node.operands[0], x)
            elif plan.is_computed_in_block(node):
                values.compute(node)
            if node in plan.checked:
                values.check(node)
            for first, count in _runs(plan.copies(node)):  # a Jacobian may be mostly one 0
                name = values.name(node)
                with w.loop(count) as copy:
                    w.store(name, w.at(w.at(work, first * tile), copy.index, tile))
        if values.faults() != faults:
            w.store(values.faults(), work, FAULTS * tile)


def _runs(slots: Sequence[int]) -> Iterator[tuple[int, int]]:
    """The start and the length of each run of consecutive slots."""
    for _, run in groupby(enumerate(slots), lambda pair: pair[1] - pair[0]):
        (_, first), *others = run
        yield first, 1 + len(others)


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
    turned = w.at("%work", step.scratch * tile)
    w.call(kernels.turn(w.module, width, tile, step.units), f"ptr {deltas}", f"ptr {turned}")
    return turned
