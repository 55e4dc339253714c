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

from ast import AST
from collections.abc import Iterable, Iterator
from itertools import repeat, starmap
from typing import Any

from autograd import careful
from autograd.context import current_scope, one_at_a_time
from autograd.graph import Many
from autograd.operation import Number, Op, as_number, is_number
from autograd.ops import ADD, MULTIPLY

# 1. Recording the graph


# No syntax tree is involved: AST is the cheapest base that lets users add attributes of their own.
# Number only marks a Value as something that can be calculated with.
class Value(AST, Number):
    """A number, ``data``, that remembers how it was computed; and its derivative, ``grad``.

    ``label`` is its name in pictures. A leaf with ``requires_grad = False`` is frozen: `backward`
    and the optimisers leave it alone.
    """

    data: float
    grad: float
    _rule: Any  # what made it: an Op, as for `exp`; a Many, as for `total`; None for a leaf
    _left: Value | None  # its operands. None for a constant, which needs no node
    _right: Value | None
    _left_slope: float  # how fast this node changes with each operand
    _right_slope: float
    _left_data: float  # the numbers that they held then, for pictures and messages
    _right_data: float
    _mark: object  # the tag of the latest search that visited it
    __slots__ = (
        "_left", "_left_data", "_left_slope", "_mark", "_right", "_right_data", "_right_slope",
        "_rule", "data", "grad",
    )  # fmt: skip
    label = ""
    requires_grad = True

    def __init__(
        self, data: Any, _children: Iterable[Value] = (), _op: str = "", label: str = ""
    ) -> None:
        if type(data) is not float:
            if isinstance(data, Value):
                raise TypeError("That is a Value already. Use it as it is, or call its detach().")
            data = as_number(data, "Value")
        self.data, self.grad, self._mark = data, 0.0, None
        self._rule = self._left = self._right = None
        if label:
            self.label = label
        if _children or _op:  # a node made by hand, whose slopes the user will supply
            self._prev, self._op = _children, _op
        if scope := current_scope.get():  # inside grad(f), which must know f's own leaves
            scope.leaves.add(id(self))

    # Each operation takes an empty Value from `blanks`, and fills it in. Sums and products are most
    # of any graph, so they are written out; a test holds them to their rules in ops.py.

    def __add__(self, other: Any) -> Value:
        if type(other) is Value:
            y = other.data
        elif type(other) is float or type(other) is int:
            y, other = float(other), None
        else:
            return self._binary(other, ADD)
        x, node = self.data, next(blanks)
        node.data, node.grad = x + y, 0.0
        node._rule, node._mark = ADD, None
        node._left, node._left_data, node._left_slope = self, x, 1.0
        node._right, node._right_data, node._right_slope = other, y, 1.0
        return node

    def __mul__(self, other: Any) -> Value:
        if type(other) is Value:
            y = other.data
        elif type(other) is float or type(other) is int:
            y, other = float(other), None
        else:
            return self._binary(other, MULTIPLY)
        x, node = self.data, next(blanks)
        node.data, node.grad = x * y, 0.0
        node._rule, node._mark = MULTIPLY, None
        node._left, node._left_data, node._left_slope = self, x, y
        node._right, node._right_data, node._right_slope = other, y, x
        return node

    # Every other operation is an Op: a row of the table in ops.py, with its formula and its slopes.
    # operators.py gives Value a method for each, so that x.exp() is x._unary(the Op of exp), and
    # 2 * x is x._binary(2, the Op of multiply, reflected=True).

    def _unary(self, op: Op) -> Value:
        x, node = self.data, next(blanks)
        node.data, node._left_slope = op.evaluate(self, x)
        node.grad, node._rule, node._mark = 0.0, op, None
        node._left, node._left_data, node._right = self, x, None
        return node

    def _binary(self, other: Any, op: Op, reflected: bool = False) -> Value:
        if type(other) is float or type(other) is int:
            right, y = None, float(other)
        elif isinstance(other, Value):
            right, y = other, other.data
        elif is_number(other):
            right, y = None, as_number(other, op)
        else:
            return NotImplemented  # type: ignore[no-any-return]
        left: Value | None = self
        x, node = self.data, next(blanks)
        if reflected:
            left, right, x, y = right, left, y, x
        node.data, node._left_slope, node._right_slope = op.evaluate(left, x, right, y)
        node.grad, node._rule, node._mark = 0.0, op, None
        node._left, node._left_data = left, x
        node._right, node._right_data = right, y
        return node

    @staticmethod
    def _of_many(many: Many) -> Value:
        """A node such as the `total` of a list, whose operands do not fit in a left and a right."""
        node = next(blanks)
        node.data, node.grad, node._rule = many.result, 0.0, many
        node._left = node._right = node._mark = None
        return node

    @property
    def is_leaf(self) -> bool:
        """Was it given, and not computed from other Values?"""
        return self._rule is None

    def detach(self) -> Value:
        """A new leaf with the same data. No gradient flows back through it."""
        return Value(self.data)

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
                if not careful.all_finite(self, leaves):
                    # 0 times infinity is NaN, so go again without the paths that have no influence.
                    careful.propagate(self, nodes, leaves)
                careful.add_earlier_gradients(leaves, before)
            except BaseException:
                for leaf, earlier in zip(leaves, before):
                    leaf.grad = earlier
                raise


# An endless supply of Values with nothing filled in. Taking one is quicker than calling Value().
blanks: Iterator[Value] = starmap(Value.__new__, repeat((Value,)))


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
            elif node._rule is None:
                node._mark = mark
                leaves.append(node)
            elif unlisted := node._rule.operands_without(mark):  # a Many keeps its own operands
                waiting += node, *reversed(unlisted)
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
            node._rule.pass_back(node)  # the same, in a loop over its operands
