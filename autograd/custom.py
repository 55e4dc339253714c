"""Operations that users define: as a `primitive`, or node by node as in micrograd and microgpt."""

from collections.abc import Callable, Iterable, Sequence
from functools import update_wrapper
from typing import Any

from autograd import graph
from autograd.graph import Value
from autograd.operation import TABLE, Function, Op, as_number, is_number
from autograd.storage.node import Node, holds


def primitive(
    name: str,
    forward: Function,
    *partials: Function,
    kinks: Function | Sequence[float] | float | None = None,
    jumps: Function | Sequence[float] | float | None = None,
) -> Function:
    """Add an operation of your own, and return its function.

    Give one partial derivative for each input; each takes the inputs and then the result.
    `kinks` and `jumps` say where the slope or the value changes abruptly: as points of the first
    input, or as a test of the inputs. Written with this package's functions, the operation can
    be differentiated to any order and compiled.

    >>> from autograd import Value, exp
    >>> bump = primitive("bump", lambda x: exp(-x * x), lambda x, out: -2 * x * out)
    >>> x = Value(0.5)
    >>> bump(x).backward()
    >>> round(x.grad, 4)
    -0.7788
    """
    if not isinstance(name, str) or not partials or not all(map(callable, (forward, *partials))):
        raise TypeError(
            "primitive() takes a name, the function, and one partial derivative for each input: "
            'primitive("cube", lambda x: x**3, lambda x, out: 3 * x**2)'
        )
    from inspect import signature  # slow to import, and needed only here

    for index, rule in enumerate(partials, 1):
        try:
            signature(rule).bind(*partials, None)
        except ValueError:  # a built-in function may not tell its signature
            pass
        except TypeError:
            raise TypeError(
                f"Partial {index} of {name} must take {len(partials) + 1} arguments: the inputs "
                "and then the result. Give one partial for each input."
            ) from None

    def checked(*xs: Any) -> Any:
        return as_number(forward(*xs), f"The result of {name}")

    op = Op(name, checked, *partials, kink=_as_test(kinks), jump=_as_test(jumps), domain="")

    def function(*operands: Any) -> Any:  # in plain Python, so that jit can see what `op` reads
        return op(*op.counted(operands))

    function.__name__ = function.__qualname__ = name
    return update_wrapper(function, forward, (), ())  # messages name its inputs as `forward` does


def _as_test(where: Any) -> Function | None:
    if where is None or callable(where):
        return where  # type: ignore[no-any-return]
    points = [as_number(point, "primitive") for point in ([where] if is_number(where) else where)]
    return lambda x, *others: sum(x == point for point in points) > 0


class GivenSlopes(Op):
    """The rule of ``Value(data, children, slopes)``. It knows those slopes, and nothing more."""

    name, symbol, arity, partials, piecewise = "custom", "", 0, (), False
    kink = jump = edge = corner = None
    forward = staticmethod(graph.refuse_closure)

    def __init__(self, given: Sequence[Any]) -> None:
        self.given = given

    def gradient(self, xs: Sequence[Any], out: Any) -> Sequence[Any]:
        if isinstance(out, Node):
            graph.refuse_closure()
        return self.given


def make_by_hand(node: Value, children: Iterable[Value], name_or_slopes: Any) -> None:
    set_children(node, children)
    (set_name if isinstance(name_or_slopes, str) else set_slopes)(node, name_or_slopes)


# A Value stores none of `_children`, `_local_grads`, `_prev`, `_op` and `_backward`. These work
# them out when they are read, and change the node's rule when they are assigned.


def children(node: Value) -> tuple[Value, ...]:
    found = tuple(graph.operands(node))
    holds(node, [found] if found else [])  # who walks a graph may link a child to its parent
    return found


def previous(node: Value) -> set[Value]:
    return {*children(node), *_constants(node)}


def set_children(node: Value, given: Iterable[Value]) -> None:
    given = list(given) if isinstance(given, Iterable) else [None]
    if not all(isinstance(child, Node) for child in given):
        raise TypeError(
            "The second argument of Value() is its children, a tuple of Values. "
            'To name a Value, write Value(2.0, label="a").'
        )
    if given and (node.is_leaf or set(given) != previous(node)):
        _set_rule(node, graph.CUSTOM, given)
    elif not given and not node.is_leaf:
        node._rule = node._left = node._right = None


def slopes(node: Value) -> tuple[Any, ...]:
    return tuple([edge.slope for edge in graph.edges(node)])


def set_slopes(node: Value, given: Iterable[Any] | None) -> None:
    operands, given = graph.operands(node), () if given is None else given
    numbers = [as_number(x, "Value") for x in given] if isinstance(given, Iterable) else None
    if numbers is None or (numbers and len(numbers) != len(operands)):
        raise TypeError(
            f"Give one slope for each of the {len(operands)} children, in a tuple: "
            "Value(data, (x,), (slope,))."
        )
    if numbers:
        numbers = [x.data if isinstance(x, Node) else x for x in numbers]
        _set_rule(node, GivenSlopes(numbers), operands)


def name(node: Value) -> str:
    if "_op_name" in vars(node) or node.is_leaf or graph.is_by_hand(node):
        return str(vars(node).get("_op_name", ""))
    op, _, numbers, _ = record = graph.record(node)
    if _has_constant_exponent(record):
        return f"**{numbers[1]:.15g}"
    return "ReLU" if op.name == "relu" else op.symbol or op.name


def set_name(node: Value, given: str) -> None:
    node._op_name = given


def closure(node: Value) -> Callable[[], None]:
    if (own := getattr(node, "_closure", None)) or graph.is_by_hand(node):
        return own or graph.no_closure
    edges = graph.edges(node)  # now, since a closure that wraps this one will replace the rule

    def by_the_table() -> None:
        for operand, slope, _ in edges:
            operand.grad += node.grad * slope
        _constants(node)

    return by_the_table


def set_closure(node: Value, given: Callable[[], None]) -> None:
    if not node.is_leaf and not graph.is_by_hand(node):  # it replaces a built-in rule
        set_name(node, name(node))  # its name outlives its rule
        _set_rule(node, graph.CUSTOM, graph.operands(node))
    node._closure = given


def _set_rule(node: Value, op: Op, operands: Sequence[Value]) -> None:
    node._rule = graph.Many(op, operands, [operand.data for operand in operands], node.data)
    node._left = node._right = None


def _has_constant_exponent(record: graph.Record) -> bool:
    return record.op is TABLE["power"] and record.operands[1] is None


def _constants(node: Value) -> list[Value]:
    """A leaf for each constant operand, the same one every time, with its gradient up to date."""
    if node.is_leaf or _has_constant_exponent(record := graph.record(node)):
        return []
    op, operands, numbers, result = record
    places = [place for place, operand in enumerate(operands) if operand is None]
    if not places:
        return []
    leaves: list[Value] = node.__dict__.setdefault("_constant_leaves", [])
    leaves += [node.detach() for _ in places[len(leaves) :]]
    found = op.lenient_slopes(numbers, result, numbers)
    for place, leaf in zip(places, leaves):
        leaf.data, leaf.grad = numbers[place], node.grad * found[place]
    return leaves
