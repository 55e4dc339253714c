"""The slopes of a compiled call's results, which are traced only if a gradient comes to need them.

Such a result is one node. Its operation is `Compiled`, and its numbers are `Recorded`.
"""

import math
from collections.abc import Sequence
from contextvars import Context
from functools import partial
from threading import Lock
from typing import Any

import numpy as np

from autograd import graph
from autograd.compiler.plan.planner import FAULTS
from autograd.compiler.runtime.programs import Program
from autograd.compiler.trace.lines import Line
from autograd.compiler.trace.symbols import Symbol
from autograd.compiler.trace.tape import Tape
from autograd.engine import Value, topological_order
from autograd.operation import Op


class Recorded(tuple[Any, Any, Any]):
    """A function that finds the slopes; the call's inputs, which it takes; and the operands.

    As a sequence it is the operands' data, for pictures.
    """

    __slots__ = ()

    def slopes(self, _: Any = None) -> list[float]:
        find, inputs, _ = tuple.__iter__(self)
        return find(inputs)  # type: ignore[no-any-return]

    def __iter__(self) -> Any:
        return (operand.data for operand in tuple.__getitem__(self, 2))

    def __len__(self) -> int:
        return len(tuple.__getitem__(self, 2))

    def __getitem__(self, index: Any) -> Any:
        return [*self][index]

    def __reduce__(self) -> Any:
        return Recorded, ((list, self.slopes(), tuple.__getitem__(self, 2)),)


class Compiled(Op):
    def __init__(self, name: str) -> None:
        super().__init__(name, graph.refuse_closure, gradient=Recorded.slopes)

    def spell(self, operands: Sequence[Any]) -> str:
        return f"{self.name}(...)"

    def __reduce_ex__(self, protocol: Any) -> Any:
        return Compiled, (self.name,)


class Slopes:
    """Those of one trace, whose `inputs` each result keeps."""

    recorded = Recorded

    def __init__(self, name: str, tape: Tape, inputs: list[Line]) -> None:
        self.op, self.tape, self.inputs = Compiled(name), tape, inputs
        self.results: dict[Value, int] = {}
        self.operands: dict[Value, int] = {}
        self._program: Program | None = None
        self._lock = Lock()

    def finder(self, result: Value, operands: Sequence[Value]) -> Any:
        """The function from a call's inputs to the slope of `result` for each of `operands`."""
        self.results[result] = len(self.results)
        places = [self.operands.setdefault(operand, len(self.operands)) for operand in operands]
        return partial(self._find, result, places)

    def _find(self, result: Value, places: list[int], inputs: Any) -> list[float]:
        with self._lock:
            self._program = self._program or Context().run(self._compile)
        seeds = [float(other is result) for other in self.results]
        found = _run(self._program, np.append(inputs, seeds), len(self.operands))
        return [*map((found or self._carefully(result, inputs)).__getitem__, places)]

    def _compile(self) -> Program:
        """One sweep serves all the results, since each has a seed. No gradient passes through one
        of them here: the engine will take it on from there."""
        tape, mark, self._forward = self.tape, object(), self.tape.frozen()
        with tape.record():
            seeds = dict(zip(self.results, tape.symbols("input", [1.0] * len(self.results))))
            nodes = [x for result in self.results for x in topological_order(result, mark)[0]]
            grads: dict[Value, Any] = {}
            for node in reversed(nodes):
                if node in seeds or (node in grads and node not in self.operands):
                    grad = seeds[node] if node in seeds else grads[node]
                    for operand, slope, dead in graph.edges(node):
                        if not dead:
                            term = grad * slope
                            grads[operand] = grads[operand] + term if operand in grads else term
            outputs = tape.lines_of([grads.get(operand, 0.0) for operand in self.operands])
        return Program(tape, [*self.inputs, *tape.lines_of(seeds.values())], outputs)

    def _carefully(self, result: Value, inputs: Any) -> list[float]:
        """Some slope is not finite. So go through the graph on floats, passing dead edges by."""
        nodes = [x for x in topological_order(result)[0] if x is result or x not in self.operands]
        records = {node: graph.record(node) for node in nodes}
        numbers = [x for record in records.values() for x in (*record.numbers, record.result)]
        lines = [x.line for x in numbers if isinstance(x, Symbol)]
        found = dict(
            zip(lines, _run(Program(self._forward, self.inputs, lines), inputs, len(lines)))
        )

        def live(node: Value, _: float) -> Any:
            op, operands, xs, out = records[node]
            *xs, out = (found[x.line] if isinstance(x, Symbol) else x for x in (*xs, out))
            return [edge[:2] for edge in graph.edges_of(op, operands, xs, out) if not edge.dead]

        grads = graph.gradients(result, nodes, live)
        return [grads.get(operand, 0.0) for operand in self.operands]


def _run(program: Program, inputs: Any, count: int) -> list[float]:
    """Its `count` outputs; or none, if it fails."""
    work, _ = program.run(inputs)
    return [] if math.isnan(work[FAULTS]) else work[program.outputs :][:count].tolist()
