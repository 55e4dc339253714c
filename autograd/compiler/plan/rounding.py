"""Where the last bit matters.

The vector forms of exp and its kin round differently from Python's. That is harmless, unless the
number goes on to a *close call*: a comparison, a jump, or the edge of a domain. There are two
remedies. Either everything ahead of the call is computed as Python does it, which is slow; or
its error is bounded, and a guard fails in the rare row where the error could tip the call.
"""

from collections.abc import Iterator, Sequence
from math import inf
from typing import Any

from autograd.arithmetic import COMPARISONS
from autograd.compiler.plan.nodes import Graph, Node
from autograd.compiler.plan.steps import is_same_as_python
from autograd.compiler.trace.lines import CONDITIONS, OPS
from autograd.compiler.trace.symbols import symbol
from autograd.compiler.trace.tape import Tape
from autograd.operation import TABLE

Call = tuple[Node, Node | float | None]  # a number and a threshold; None for too many to list

ERROR = 2.0**-42  # far more than the relative error of any one operation
MOST_BOUNDED = 1000  # operations; bounds triple the code, and grow useless along a long chain


def close_calls(graph: Graph) -> list[Call]:
    """Those of a graph. Many settle themselves: ``1 + exp(x)`` is never 0, and ``2 * tanh(x)``
    has the sign of x."""
    lows: dict[Node, float] = {}
    for node in graph.nodes:
        lows[node] = _low(node, [lows[operand] for operand in node.operands[:2]])
    waiting = [call for node in graph.nodes if node not in graph.inner for call in _calls_of(node)]
    seen: set[Call] = set()
    found = []
    while waiting:
        node, threshold = call = waiting.pop()
        if call in seen or (isinstance(threshold, float) and threshold < lows[node]):
            continue
        seen.add(call)
        if threshold == 0 and _keeps_signs(node, lows):
            waiting += [(operand, 0.0) for operand in node.operands]
        elif threshold != 0 or node.op not in CONDITIONS:
            found.append(call)
    return found


def ahead_of(calls: Sequence[Call]) -> set[Node]:
    """The nodes that `calls` depend on."""
    found: set[Node] = set()
    waiting = [x for call in calls for x in call if isinstance(x, Node)]
    while waiting:
        if (node := waiting.pop()) not in found and node.op not in CONDITIONS:
            found.add(node)
            waiting += node.operands
    return found


def add_margins(tape: Tape, graph: Graph) -> bool:
    """Record a guard for each close call, that it is not too close. False if that is not done.

    An error travels as a small change does, so the table's slopes give the bound.
    """
    nodes = sorted(ahead_of(calls := close_calls(graph)), key=lambda node: node.index)
    has_stairs = any(threshold is None for _, threshold in calls)
    if has_stairs or len(nodes) > MOST_BOUNDED or any(node.weights for node in nodes):
        return False
    errors: dict[Node | float | None, Any] = {}  # in units of ERROR
    with tape.record():

        def number(x: Any) -> Any:
            if type(x) is float:
                return x
            return x.number if x.op == "constant" else symbol(tape, x.line, 1.0)

        for node in nodes:
            inexact = [x if x in errors else None for x in node.operands]
            if any(inexact) or (node.operands and not is_same_as_python(node.op)):
                op, xs = TABLE[node.op], [*map(number, node.operands)]
                # Beside a kink, the slope of the other side may be the one that counts.
                slopes = [1.0] * len(xs) if op.piecewise else op.slopes(xs, number(node), inexact)
                terms = [abs(slope) * errors[x] for slope, x in zip(slopes, inexact) if x]
                errors[node] = sum(terms, abs(number(node)))
        for a, b in calls:
            if terms := [errors[x] for x in (a, b) if x in errors]:
                (abs(number(a) - number(b)) < ERROR * sum(terms[1:], terms[0]))._rarely()
    return bool(errors)


def _calls_of(node: Node) -> Iterator[Call]:
    op, xs = node.op, node.operands
    if op in COMPARISONS:
        a, b = xs[::-1] if xs[0].op == "constant" else xs
        yield a, b.number if b.op == "constant" else b
    elif op == "divide":
        yield xs[1], 0.0
    elif op == "power":
        if not (node.exponent > 0 and node.exponent.is_integer()):
            yield xs[0], 0.0
    elif (row := TABLE.get(op)) and row.ends:
        yield from ((x, float(end)) for x in xs for end in row.ends)
    elif row and (row.jump or row.edge or row.domain != TABLE["add"].domain) and not row.kink:
        yield from ((x, None) for x in xs)


def _keeps_signs(node: Node, lows: dict[Node, float]) -> bool:
    if node.op == "add":
        return all(lows[operand] >= 0 for operand in node.operands)
    return node.exponent != 0 or (node.op in TABLE and TABLE[node.op].keeps_sign)


def _low(node: Node, lows: list[float]) -> float:
    """A bound below a node's number, from those of its operands."""
    if node.op in ("constant", "add"):
        return sum(lows, node.number)
    is_square = node.op == "multiply" and node.operands[0] is node.operands[1]
    is_even = node.exponent != 0 and node.exponent % 2 == 0
    if is_square or is_even or (node.op in ("multiply", "divide", "power") and min(lows) >= 0):
        return 0.0
    return OPS[node.op].bounds[0] if node.op in OPS else -inf
