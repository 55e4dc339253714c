"""Reverse-mode differentiation, one number at a time.

Arithmetic on Values computes a result, and records how. Each result is a *node* that remembers its
operands and its *local slope* with respect to each, so a calculation leaves a graph behind it.

>>> x = Value(3.0)
>>> y = x * x + 2 * x

`backward()` puts the nodes in order, and applies the chain rule from the result down to the
inputs, its *leaves*. Each ``grad`` then tells how fast the result changes with that Value.

>>> y.backward()
>>> x.grad
8.0
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from autograd import copying, custom, floats, graph
from autograd.arithmetic import COMPARISONS, named_members
from autograd.context import current_pretence, current_scope, one_at_a_time, printable, tie_listener
from autograd.floats import running
from autograd.graph import FROZEN, SPENT, Many
from autograd.operation import TABLE, Function, Number, Op, as_number, is_number, plain
from autograd.ops import ADD, DIVIDE, MULTIPLY, NEGATIVE, POWER, SUBTRACT
from autograd.storage import node as storage
from autograd.storage.node import Node

LESS, LESS_EQUAL, GREATER, GREATER_EQUAL, EQUAL, NOT_EQUAL = COMPARISONS.values()

# 1. Recording the graph


class Value(Node, Number):
    """A number, ``data``, that remembers how it was computed; and its derivative, ``grad``.

    ``label`` is its name in pictures. ``Value(data, children, slopes)`` is the result of an
    operation of your own, with its local slope in each of the children.
    """

    # The fields, for which Node has room.
    data: float
    grad: float
    _rule: Any  # what made it: an Op, as for `exp`, a Many, as for `total`; None for a leaf
    _left: Value | None  # its operands. None for a constant
    _right: Value | None
    _left_slope: float  # how fast this node changes with each operand
    _right_slope: float
    _left_data: float  # the numbers that they held then, for pictures and messages
    _right_data: float
    _mark: object  # the tag of the latest search that visited it
    __slots__ = ()
    label = ""

    def __init__(
        self,
        data: Any,
        _children: Iterable[Value] = (),
        _op: str | Iterable[float] = "",
        label: str = "",
        *,
        children: Iterable[Value] = (),
        local_grads: Iterable[float] = (),
    ) -> None:
        self._rule = self._left = self._right = self._mark = None  # a leaf: nothing made it
        self.data = data if type(data) is float else floats.as_data(self, data)
        self.grad = 0.0
        if label:
            self.label = label
        if _children or children or _op != "":
            custom.make_by_hand(self, _children or children, local_grads or _op)
        if scope := current_scope.get():  # inside grad(f), which must know f's own leaves
            scope.leaves.add(id(self))

    # Each operator gives `record` its rule and its result. Then, for each operand: that operand,
    # its number, and the slope of the result in it.

    def __add__(self, other: Any) -> Value:
        if (y := number_in(other)) is None:
            return NotImplemented
        return record(ADD, self.data + y, self, self.data, 1.0, other, y, 1.0)

    def __sub__(self, other: Any) -> Value:
        if (y := number_in(other)) is None:
            return NotImplemented
        return record(SUBTRACT, self.data - y, self, self.data, 1.0, other, y, -1.0)

    def __mul__(self, other: Any) -> Value:
        if (y := number_in(other)) is None:
            return NotImplemented
        return record(MULTIPLY, self.data * y, self, self.data, y, other, y, self.data)

    def __neg__(self) -> Value:
        return record(NEGATIVE, -self.data, self, self.data, -1.0, None, None, None)

    # Python asks for these when the number comes first, as in 2 * x.

    def __radd__(self, other: Any) -> Value:
        if (x := number_in(other)) is None:
            return NotImplemented
        return record(ADD, x + self.data, other, x, 1.0, self, self.data, 1.0)

    def __rsub__(self, other: Any) -> Value:
        if (x := number_in(other)) is None:
            return NotImplemented
        return record(SUBTRACT, x - self.data, other, x, 1.0, self, self.data, -1.0)

    def __rmul__(self, other: Any) -> Value:
        if (x := number_in(other)) is None:
            return NotImplemented
        return record(MULTIPLY, x * self.data, other, x, self.data, self, self.data, x)

    # An operation that can fail, or has corners, takes its result and its slopes from its row of
    # the table in ops.py. So do x.exp(), x.tanh() and their kin: see the end of this section.

    def __truediv__(self, other: Any) -> Value:
        return of_two(DIVIDE, self, other)

    def __rtruediv__(self, other: Any) -> Value:
        return of_two(DIVIDE, other, self)

    def __pow__(self, other: Any) -> Value:
        return of_two(POWER, self, other)

    def __rpow__(self, other: Any) -> Value:
        return of_two(POWER, other, self)

    def __mod__(self, other: Any) -> Value:
        return of_two(TABLE["remainder"], self, other)

    def __rmod__(self, other: Any) -> Value:
        return of_two(TABLE["remainder"], other, self)

    def __floordiv__(self, other: Any) -> Any:
        return floats.step(of_two(TABLE["floor_divide"], self, other))

    def __rfloordiv__(self, other: Any) -> Any:
        return floats.step(of_two(TABLE["floor_divide"], other, self))

    def __abs__(self) -> Value:
        return of_one(TABLE["absolute"], self)

    def __pos__(self) -> Value:
        return of_one(TABLE["positive"], self)

    # Comparisons go by data and make no node, so `if` and `while` work as on floats: the graph
    # records only the branch that was taken. Sets, dicts and searches of a list go by identity.

    def __lt__(self, other: Any) -> Any:
        return compare(LESS, self, other)

    def __le__(self, other: Any) -> Any:
        return compare(LESS_EQUAL, self, other)

    def __gt__(self, other: Any) -> Any:
        return compare(GREATER, self, other)

    def __ge__(self, other: Any) -> Any:
        return compare(GREATER_EQUAL, self, other)

    def __ne__(self, other: Any) -> Any:
        return compare(NOT_EQUAL, self, other)

    def __eq__(self, other: Any) -> Any:
        if isinstance(other, Value) and floats.is_search(self, other):
            return self is other
        return compare(EQUAL, self, other)

    def __bool__(self) -> bool:
        return bool(compare(NOT_EQUAL, self, 0.0))

    def backward(self) -> None:
        """Find the derivative of this Value with respect to every Value that it came from.

        A leaf adds it to its ``grad``, so that several losses can contribute to one step. Any
        other node holds the derivative of this pass alone. If the result or a derivative is
        not finite, this raises `UndefinedDerivative` and leaves the leaves as they were.
        """
        with one_at_a_time:  # threads may share leaves, such as the weights of a model
            nodes, leaves = topological_order(self)
            before = [leaf.grad for leaf in leaves]  # to be added back
            try:
                propagate(self, nodes, leaves)
                if not graph.all_finite(self, leaves):
                    # 0 times infinity is NaN, so go again without the paths that have no influence.
                    graph.propagate_carefully(self, nodes, leaves)
                graph.add_earlier_gradients(leaves, before)
            except BaseException:
                for leaf, earlier in zip(leaves, before):
                    leaf.grad = earlier
                raise

    def detach(self) -> Value:
        """A new leaf with the same data. No gradient flows back through it."""
        return Value(self.data)

    def __repr__(self) -> str:
        if floats.is_spent(self):  # a call of grad left it behind, and it is now just a number
            return repr(self.data)
        label = printable(f", label={self.label!r}") if self.label else ""
        return f"Value(data={self.data}, grad={self.grad}{label})"

    @property
    def is_leaf(self) -> bool:
        """Was it given, and not computed from other Values?"""
        return graph.is_leaf(self)

    @property
    def requires_grad(self) -> bool:
        """Set it to False to freeze a leaf: `backward` and the optimisers then leave it alone."""
        return self._rule is not FROZEN and self._rule is not SPENT

    @requires_grad.setter
    def requires_grad(self, wanted: bool) -> None:
        if self.is_leaf:
            self._rule = None if wanted else FROZEN

    # That is the engine. The members below fit it into Python, and are at home in other files.
    # On a first reading, go on to `record`. Most serve grad(f), during which a Value passes for a
    # float, so that code which was written for floats runs unchanged: floats.py tells how.

    def __float__(self) -> float:
        return floats.to_float(self)

    def __hash__(self) -> int:
        return floats.hashed(self) if running else id(self) >> 4

    def __int__(self) -> int:
        return floats.to_int(self)

    def __divmod__(self, other: Any) -> Any:
        return self // other, self % other

    def __rdivmod__(self, other: Any) -> Any:
        return other // self, other % self

    __floor__, __ceil__, __trunc__ = floats.floor, floats.ceil, floats.trunc
    __class__, __pandas_priority__ = property(floats.seen_as, floats.set_class), floats.ForPandas()
    __round__, __format__ = floats.rounded, floats.formatted
    __copy__, __deepcopy__, __reduce__ = copying.copy, copying.deep_copy, copying.reduce
    __getstate__, __setstate__ = copying.state, copying.set_state

    # What programs written for micrograd and for microgpt read and assign.
    _prev = property(custom.previous, custom.set_children)
    _op = property(custom.name, custom.set_name)
    _backward = property(custom.closure, custom.set_closure)
    _children = property(custom.children, custom.set_children)
    _local_grads = property(custom.slopes, custom.set_slopes)

    # For the other files. By these the table's functions, such as exp(x), apply their rows.

    _rank = Number.TOP  # of several kinds of number among the operands, a Value does the work

    def _unary(self, op: Op) -> Value:
        return of_one(op, self)

    def _binary(self, other: Any, op: Op, reflected: bool = False) -> Value:
        return of_two(op, other, self) if reflected else of_two(op, self, other)

    def _apply(self, op: Op, operands: Sequence[Any]) -> Value:
        if op.arity == 2:
            return of_two(op, as_number(operands[0], op), as_number(operands[1], op))
        return of_one(op, self) if op.arity == 1 else of_many(graph.many(op, operands))

    def _dot(self, ws: Sequence[Any], xs: Sequence[Any], bias: Any) -> Value:
        return of_many(graph.dot(ws, xs, bias))

    def _order(self, mark: object) -> list[Value]:
        return topological_order(self, mark)[0]

    def _plain(self) -> Any:
        return plain(as_number(self.data, "Value"))


def record(
    rule: Any, result: Any, left: Any, x: Any, left_slope: Any, right: Any, y: Any, right_slope: Any
) -> Value:
    """A new node. It keeps `x` and `y`, the numbers that its operands held, for pictures."""
    node: Value = storage.blank(Value)
    node.data = result
    node.grad = 0.0
    node._rule = rule
    node._mark = None
    node._left = left if isinstance(left, Value) else None
    node._left_data = x
    node._left_slope = left_slope
    node._right = right if isinstance(right, Value) else None
    node._right_data = y
    node._right_slope = right_slope
    if storage.must_be_told:  # when compiled, for the garbage collector
        storage.filled(node)
    return node


def number_in(operand: Any) -> Any:
    """None for what is no number. It may be an array, which Python will then ask to do the work."""
    if type(operand) is float:
        return operand
    if isinstance(operand, Value):
        value: Value = operand
        return value.data
    if type(operand) is int:
        return float(operand)
    return floats.constant(operand) if is_number(operand) else None


def compare(op: Op, value: Value, other: Any) -> Any:
    if (y := number_in(other)) is None:
        return NotImplemented
    other = other if isinstance(other, Value) else y
    if listen := tie_listener.get():  # strict grad, which examines a branch that is a tie
        listen(op, (value, other), value.data == y)
    truth, pretence = op.forward(value.data, y), current_pretence.get()
    # Under grad, a Value may stand for one of NumPy's floats, which give NumPy's booleans.
    return pretence.truth(truth, value, other) if pretence and pretence.numpys else truth


def of_one(op: Op, value: Value) -> Value:
    result, slope = op.evaluate(value, value.data)
    return record(op, result, value, value.data, slope, None, None, None)


def of_two(op: Op, left: Any, right: Any) -> Value:
    if (x := number_in(left)) is None or (y := number_in(right)) is None:
        return NotImplemented  # type: ignore[no-any-return]
    left = left if isinstance(left, Value) else None
    right = right if isinstance(right, Value) else None
    result, left_slope, right_slope = op.evaluate(left, x, right, y)
    return record(op, result, left, x, left_slope, right, y, right_slope)


def of_many(many: Many) -> Value:
    """A node such as the `total` of a list, whose operands do not fit in a left and a right."""
    node = record(many, many.result, None, None, None, None, None, None)
    storage.holds(node, many.operands)
    return node


def method_for(op: Op) -> Function:
    def method(self: Value) -> Value:
        return of_one(op, self)

    method.__name__, method.__qualname__ = op.name, f"Value.{op.name}"
    return method


for name, member in (named_members(method_for) | floats.MEMBERS).items():
    setattr(Value, name, member)


# 2. The order. A node may pass its gradient on only when that gradient is complete, that is,
# after every node that used it has had its turn.


def topological_order(root: Value, mark: object = None) -> tuple[list[Value], list[Value]]:
    """The nodes that `root` came from, each after its operands; and, apart from them, the leaves.

    This is a depth-first search: a node waits until all of its operands are listed. It keeps its
    own stack, since Python's would overflow at a depth of a thousand. A listed node is tagged with
    `mark`, which is new for each search unless one is given, so no tag ever needs clearing.
    """
    mark = mark or object()
    nodes: list[Value] = []
    leaves: list[Value] = []
    waiting: list[Any] = [None]  # None marks the bottom of the stack
    node: Any = root
    with one_at_a_time:
        while node is not None:
            left = node._left
            if left is not None and left._mark is not mark:
                waiting.append(node)
                node = left
                continue
            right = node._right
            if right is not None and right._mark is not mark:
                waiting.append(node)
                node = right
                continue
            if node._mark is mark:
                pass  # a Many had queued it, and another path got to it first
            elif left is not None or right is not None:
                node._mark = mark
                nodes.append(node)
            elif type(node._rule) is not Many:
                node._mark = mark
                leaves.append(node)
            elif unlisted := graph.unlisted(node._rule, mark):  # a Many keeps its own operands
                waiting.append(node)
                waiting += unlisted
            else:
                node._mark = mark
                nodes.append(node)
            node = waiting.pop()
    return nodes, leaves


# 3. The chain rule, from the root down. Always `+=`: a Value that was used twice influences the
# root along two paths, and the two influences add up.


def propagate(root: Value, nodes: list[Any], leaves: list[Value]) -> None:
    """Set every ``grad`` to the derivative of `root`."""
    for node in nodes + leaves:
        node.grad = 0.0
    root.grad = 1.0
    for node in reversed(nodes):
        if node._left is not None:
            node._left.grad += node.grad * node._left_slope
        if node._right is not None:
            node._right.grad += node.grad * node._right_slope
        elif node._left is None:  # no left and no right: a Many
            graph.pass_back(node)  # the same, in a loop over its operands
