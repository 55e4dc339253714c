"""An optimiser's rule: traced on one weight, and written for a vector of them."""

from collections.abc import Callable, Sequence
from typing import Any

from autograd.compiler.codegen.emit import Evaluator
from autograd.compiler.codegen.ir import Writer
from autograd.compiler.plan.nodes import EFFECTS, Graph, Node
from autograd.compiler.plan.safety import to_check
from autograd.compiler.trace.tape import Tape

WEIGHTS, TRAINED, STATE = range(3)  # columns: a weight, 0 if it is frozen, and what is remembered


class Rule:
    """``rule(step, *settings)`` gives a function from a weight's gradient and its `columns`
    to new columns.

    Its code reads the step's number and the settings from the start of an array of ``numbers``.
    If it `measures`, each step first replaces the last setting by the gradient's squared norm.
    """

    def __init__(
        self, rule: Callable[..., Any], settings: Sequence[float], columns: int, measures: bool
    ) -> None:
        self.norm_place = len(settings) if measures else None
        self.columns, tape = columns, Tape(rows=True)
        with tape.record():
            shared = [tape.symbol("shared", number) for number in (1.0, *settings)]
            grad, *old = [tape.symbol("input", 1.0) for _ in range(1 + columns)]
            new = tape.lines_of(rule(*shared)(grad, *old))
        graph = Graph(tape, [*tape.lines_of(shared), *new])
        self._grad, self._old = graph[grad.line], graph.nodes_of(tape.lines_of(old))
        self._new, self._nodes, self.numbers = graph.nodes_of(new), graph.nodes, len(graph.nodes)
        self._settings = graph.shared
        self._varying = {node for node in graph.nodes if tape.varies(node.line)}

    def prepare(self, w: Writer) -> None:
        """Write the part that is the same for all the weights. It goes to ``%numbers``."""
        values = Evaluator(w, lambda node: w.load("%numbers", node.index), set(), "0.0")
        for node in self._nodes:
            if node.operands and node not in self._varying and node.op not in EFFECTS:
                values.compute(node)
                w.store(values.name(node), "%numbers", node.index)

    def apply(self, w: Writer, grad: str, weights: str, stride: int) -> str:
        """Write the update of a vector of `weights`, and give its faults.

        `weights` points into the first column of a table, whose columns are `stride` apart.
        """

        def fetch(node: Node) -> str:
            if node not in self._varying:
                return w.spread(w.load("%numbers", node.index, "double"))
            return grad if node is self._grad else w.load(weights, self._old.index(node) * stride)

        checked = to_check(self._nodes).difference(self._old, self._settings)
        values = Evaluator(w, fetch, set(), w.constant(0.0))
        for node in self._nodes:
            if node.operands and (node in self._varying or node.op in EFFECTS):
                values.compute(node)
            if node in checked:
                values.check(node)
        for column, name in enumerate([*map(values.name, self._new)]):
            if self._new[column] is not self._old[column]:
                w.store(name, weights, column * stride)
        return values.faults()
