"""Reading a graph: what each node remembers, its edges, and the gradients that flow along them.

Outside the engine and its neighbours, a graph is read through this file alone.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from operator import mul
from typing import Any, NamedTuple, NoReturn, TypeAlias

from autograd.errors import UndefinedDerivative
from autograd.operation import Op, add_up, as_number, is_finite, plain
from autograd.ops import DOT
from autograd.storage.node import Node, holds

Value: TypeAlias = Any  # the engine imports this file, so this one cannot name that class
new_tuple = tuple.__new__


def refuse_closure(*_: object) -> NoReturn:
    raise TypeError(
        "This needs the formula of an operation that has only a `_backward` closure, or slopes "
        "that were given as numbers. Define it with autograd.primitive(name, forward, *partials)."
    )


CUSTOM = Op("custom", refuse_closure, gradient=refuse_closure)  # the rule of a node made by hand


class Record(NamedTuple):
    """What a node remembers: `operands` (None for a constant) held `numbers`, and gave `result`."""

    op: Op
    operands: Sequence[Value | None]
    numbers: Sequence[Any]
    result: Any


class Many(Record):
    """The rule of a node with more operands than a left and a right. It keeps them itself."""

    __slots__ = ()


def many(op: Op, operands: Sequence[Any]) -> Many:
    """`op` applied to Values and plain numbers."""
    values = [v if isinstance(v, Node) else None for v in operands]
    numbers = [as_number(x, op) if v is None else v.data for v, x in zip(values, operands)]
    result = op(*numbers)
    op.report_corner(values, numbers)
    return new_tuple(Many, (op, values, numbers, result))


def dot(ws: Sequence[Any], xs: Sequence[Any], bias: Any) -> Many:
    """A network is made of these, so the usual case goes round `many`, for speed."""
    b, result = (bias, bias.data) if isinstance(bias, Node) else (None, bias)
    offset = result
    try:
        weights = [w.data for w in ws]
        if type(weights[0]) is float:
            if isinstance(xs[0], Node):
                inputs, operands = [x.data for x in xs], (*ws, *xs, b)
            else:
                inputs, operands = [x * 1.0 for x in xs], (*ws, *[None] * len(xs), b)
            if type(inputs[0]) is float:
                result = add_up(map(mul, weights, inputs), offset)
                if type(result) is float:
                    return new_tuple(Many, (DOT, operands, (*weights, *inputs, offset), result))
    except (AttributeError, TypeError):
        pass  # Values and plain numbers are mixed
    return many(DOT, (*ws, *xs, bias))


def set_rule(node: Value, op: Op, operands: Sequence[Value]) -> None:
    """For a node that is made by hand."""
    node._rule = new_tuple(Many, (op, operands, [x.data for x in operands], node.data))
    node._left = node._right = None
    holds(node, (*operands, node.data))


def unlisted(rule: Many, mark: object) -> list[Value]:
    """Its operands that lack the `mark`, last first."""
    return [v for v in reversed(rule.operands) if v is not None and v._mark is not mark]


def pass_back(node: Value) -> None:
    """The chain rule for a Many. Its slopes are found only now, since many never get this far."""
    op, operands, numbers, result = node._rule
    grad = node.grad
    if op is CUSTOM:
        run_closure(node)
    elif not (type(grad) is float and grad == 0 and op.gradient and is_finite(result)):
        for operand, slope in zip(operands, op.lenient_slopes(numbers, result, operands)):
            if operand is not None:
                operand.grad += grad * slope


def no_closure() -> None:
    """The `_backward` of a node made by hand, until it is given one."""


def run_closure(node: Value) -> None:
    """Call the `_backward` of a node made by hand. If that fails, its slopes are infinite."""
    if (closure := node._backward) is no_closure:
        raise TypeError(
            f"{node.label or node._op or 'A Value'} was made with children but no rule, so no "
            "gradient can reach them. Give their slopes, as in Value(data, (x,), (slope,)), or "
            "assign its _backward. To stop the gradient there, leave the children out."
        )
    try:
        closure()
    except (ZeroDivisionError, OverflowError):
        for operand in operands(node):
            operand.grad = math.inf


# A leaf has no rule. In its place stands None; or one of these, if it takes no gradient, is an
# input of a function that grad is calling, or was left behind by such a call.
FROZEN, INPUT, SPENT = "frozen", "input", "spent"
RULES_OF_LEAVES = None, FROZEN, INPUT, SPENT


def spend(nodes: Iterable[Value], barred_from: object = None) -> None:
    """Make plain numbers of them, which keep no graph alive.

    To one scope they may be no constants, though their slopes are unknown: see `is_barred`.
    """
    for node in nodes:
        node._rule, node._left, node._right, node._left_data = SPENT, None, None, barred_from
        if type(node.data) is not float:
            node.data = plain(node.data)


def is_barred(leaf: Value, scope: object) -> bool:
    return leaf._rule is SPENT and getattr(leaf, "_left_data", None) is scope


def is_leaf(node: Value) -> bool:
    return node._left is None and node._right is None and type(node._rule) is not Many


class Edge(NamedTuple):
    """From a node to one operand. A `dead` edge carries no influence, as on relu's flat side."""

    operand: Value
    slope: float
    dead: bool


def record(node: Value, as_computed: bool = True) -> Record:
    """The record of a node that is not a leaf. Its data may have been set since it was computed."""
    rule = node._rule
    if type(rule) is Many:
        return rule
    if rule.arity == 1:
        operands, numbers = [node._left], [node._left_data]
    else:
        operands, numbers = [node._left, node._right], [node._left_data, node._right_data]
    redo = as_computed and type(node.data) is float
    return Record(rule, operands, numbers, rule(*numbers) if redo else node.data)


def operands(node: Value) -> Sequence[Value]:
    """Those that are Values."""
    found = node._rule.operands if type(node._rule) is Many else (node._left, node._right)
    return [operand for operand in found if operand is not None]


def size_of_terms(node: Value) -> float:
    """That of the numbers which may have cancelled in a sum. 0 if it is no sum of floats."""
    rule = node._rule
    if is_leaf(node):
        return abs(node.data)  # type: ignore[no-any-return]
    if type(rule) is not Many:
        is_sum = rule.arity == 2 and rule.symbol in ("+", "-")
        return 2 * min(abs(node._left_data), abs(node._right_data)) if is_sum else 0.0
    op, operands, numbers, result = rule
    slopes = op.slopes(numbers, result, operands) if op.name in ("dot", "total") else ()
    return sum(map(abs, map(mul, slopes, numbers)), 0.0)


def may_jump(node: Value, or_its_slope: bool) -> bool:
    op = node._rule.op if type(node._rule) is Many else node._rule
    return bool(op.jump or (or_its_slope and op.kink))


def is_by_hand(node: Value) -> bool:
    """Is its rule a closure, as in micrograd?"""
    return type(node._rule) is Many and node._rule.op is CUSTOM


def edges(node: Value) -> list[Edge]:
    """The edges to the operands that are Values."""
    return [] if node.is_leaf else edges_of(*record(node))


def edges_of(
    op: Op, operands: Sequence[Value | None], numbers: Sequence[Any], result: Any
) -> list[Edge]:
    """The edges of a `Record`."""
    found = []
    for operand, slope in zip(operands, op.lenient_slopes(numbers, result, operands)):
        if operand is not None:
            flat = op.piecewise and type(slope) is float and slope == 0
            # At a kink, a slope of 0 is only a convention: the operand does have influence.
            found.append(Edge(operand, slope, flat and not (op.kink and op.kink(*numbers))))
    return found


def describe(node: Value) -> str:
    """The node for an error message: ``sqrt(0)``, or ``r = sqrt(0)`` if it has a label."""
    if node.is_leaf:
        return f"{node.label or 'the input'} = {node.data:g}"
    op, _, numbers, _ = record(node)
    return f"{node.label} = {op.spell(numbers)}" if node.label else op.spell(numbers)


def gradients(
    root: Value, nodes: Sequence[Value], slopes: Callable[[Value, Any], Iterable[tuple[Value, Any]]]
) -> dict[Value, Any]:
    """The chain rule on any kind of number, for each Value that it reaches. It sets no ``grad``.

    ``slopes(node, its gradient)`` gives (operand, slope) for the edges to follow.
    """
    grads: dict[int, Any] = {id(root): 1.0}  # an id is quicker to hash than a Value
    reached = [root]
    for node in reversed(nodes):
        if (upstream := grads.get(id(node))) is not None:
            for operand, slope in slopes(node, upstream):
                # Where the numbers are Values, nodes for `1 *` would multiply with each order.
                if type(slope) is float and slope == 1.0:
                    term = upstream
                elif type(upstream) is float and upstream == 1.0:
                    term = slope
                else:
                    term = upstream * slope
                if (earlier := grads.get(key := id(operand))) is None:
                    reached.append(operand)
                grads[key] = term if earlier is None else earlier + term
    return dict(zip(reached, grads.values()))


def replay(nodes: Sequence[Value], leaves: Sequence[Value], numbers: Sequence[Any]) -> None:
    """Mark each of the `nodes` with what it would hold if the `leaves` held those, or else NaN."""
    for leaf, number in zip(leaves, numbers):
        leaf._mark = number
    for node in nodes:
        op, left, right = node._rule, node._left, node._right
        try:
            if type(op) is Many:
                xs = [x if v is None else v._mark for v, x in zip(op.operands, op.numbers)]
                node._mark = (op.op.forward if type(node.data) is float else op.op)(*xs)
                continue
            x = node._left_data if left is None else left._mark
            y = node._right_data if right is None else right._mark
            function = op.forward if type(node.data) is float else op
            node._mark = function(x) if op.arity == 1 else function(x, y)
        except (ValueError, ArithmeticError):
            node._mark = math.nan


class Flow:
    """The gradients of `root`, over the `nodes` and `leaves` that `topological_order` lists.

    ``grads`` holds the Values that have influence on the root; the gradient of any other is 0.
    ``fault`` is None, or the first node that made the root or a leaf's gradient not finite.
    """

    def __init__(
        self,
        root: Value,
        nodes: Sequence[Value],
        leaves: Sequence[Value],
        read: Callable[[Value, float], list[Edge]] = lambda node, grad: edges(node),
    ) -> None:
        def live(node: Value, grad: float) -> list[tuple[Value, float]]:
            return [(operand, slope) for operand, slope, dead in read(node, grad) if not dead]

        self.root = root
        self.fault: Value | None = None
        # Adding 0.0 turns a -0.0 into 0.0, as the engine's `+=` does.
        self.grads = grads = {v: x + 0.0 for v, x in gradients(root, nodes, live).items()}
        if not is_finite(root.data):
            self.fault = _source_of_infinity(root)
        elif spoiled := [leaf for leaf in leaves if not is_finite(grads.get(leaf))]:
            blame: dict[Value, Value] = {}
            sums: dict[Value, float] = {}
            for node in filter(grads.__contains__, reversed(nodes)):
                for operand, slope in live(node, grads[node]):
                    sums[operand] = sums.get(operand, 0.0) + grads[node] * slope
                    if not is_finite(sums[operand]):
                        blame.setdefault(operand, blame.get(node, node))
            self.fault = blame[spoiled[0]]

    def problem(self) -> str:
        """What is wrong at `fault`, and what to do about it."""
        place = describe(self.fault)
        if not is_finite(self.root.data):
            return (
                f"The result is {self.root.data}, so it has no derivative. The first number that "
                f"is not finite is {place}. Check the inputs, or scale them down."
            )
        if is_by_hand(self.fault) or not all(is_finite(e.slope) for e in edges(self.fault)):
            return (
                f"{place} has no finite slope. Keep its operands away from that point (add a small "
                "constant, say), or pass an operand that needs no gradient as a plain number."
            )
        return f"The gradient overflows at {place}. Scale the numbers down, or shorten the chain."


def _source_of_infinity(node: Value) -> Value:
    while not node.is_leaf:
        _, operands, numbers, _ = record(node)
        spoiled = [v for v, x in zip(operands, numbers) if v is not None and not is_finite(x)]
        if not spoiled:
            break
        node = spoiled[0]
    return node


# What backward() does about numbers that are not finite, and about gradients that were there.


def all_finite(root: Value, leaves: Sequence[Value]) -> bool:
    """The result and the leaves' gradients. Traced ones are checked when their code runs."""
    whole = root.data
    if type(whole) is not float:
        if hasattr(type(whole), "backward"):
            raise value_in_data(leaves)
        return is_finite(whole)
    for leaf in leaves:
        whole += leaf.grad
    return is_finite(whole)


def value_in_data(leaves: Sequence[Value]) -> TypeError:
    holder = next((leaf for leaf in leaves if hasattr(type(leaf.data), "backward")), None)
    return TypeError(
        f"A Value was stored in the .data of {getattr(holder, 'label', '') or 'another'}, where a "
        "plain number belongs. In an update such as `w.data -= rate * w.grad`, every part must "
        "be a plain number: write rate.data if rate is a Value."
    )


def propagate_carefully(root: Value, nodes: list[Value], leaves: list[Value]) -> None:
    """As the engine's `propagate`, but pass nothing along dead edges; or say what is at fault."""
    flow = Flow(root, nodes, [leaf for leaf in leaves if leaf.requires_grad], _read)
    for node in nodes + leaves:
        node.grad = flow.grads.get(node, 0.0)
    if flow.fault is not None:
        raise UndefinedDerivative(flow.problem())


def _read(node: Value, grad: float) -> list[Edge]:
    if not is_by_hand(node):
        return edges(node)
    # A closure shows its slopes only by running.
    node.grad = scale = grad if is_finite(grad) and grad else 1.0
    children = dict.fromkeys(operands(node))
    for child in children:
        child.grad = 0.0
    run_closure(node)
    return [Edge(child, child.grad / scale, False) for child in children]


def add_earlier_gradients(leaves: Sequence[Value], before: Sequence[Any]) -> None:
    """A frozen leaf keeps its earlier gradient alone, so that no update by hand moves it."""
    for leaf, earlier in zip(leaves, before):
        if not leaf.requires_grad:
            leaf.grad = earlier
        elif earlier is not None:  # PyTorch's users clear a grad with None
            leaf.grad = grad = leaf.grad + earlier
            if isinstance(grad, float) and not -math.inf < grad < math.inf:
                raise UndefinedDerivative(
                    f"Added to the earlier {earlier:g}, the gradient of "
                    f"{describe(leaf)} is not finite. Set its grad to 0 first."
                )
