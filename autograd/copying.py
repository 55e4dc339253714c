"""Pickling and copying graphs of any depth.

Left alone, `pickle` and `copy` recurse from a node into its operands. So a node's state begins
with a list of its ancestors, operands first: by the time that a node's own turn comes, its
operands have been stored, and nothing recurses.
"""

from __future__ import annotations

import threading
import weakref
from copy import deepcopy
from copyreg import _slotnames  # type: ignore[attr-defined]
from typing import Any

from autograd import graph
from autograd.context import current_scope
from autograd.graph import Value
from autograd.storage.node import Node

_thread = threading.local()


class _Job:
    """One run of pickle or deepcopy, whose memo keeps it alive and reduces it just once.

    The nodes that it has listed carry its mark, so no node is listed twice.
    """

    mark = object()

    def __reduce__(self) -> tuple[Any, ...]:
        self.mark = object()
        return tuple, ()

    @staticmethod
    def current() -> _Job:
        job: _Job | None = _thread.job() if hasattr(_thread, "job") else None
        if job is None:
            job = _Job()
            _thread.job = weakref.ref(job)
        return job


class _Ancestors:
    def __init__(self, node: Value, job: _Job) -> None:
        self.node, self.job = node, job

    def __reduce__(self) -> tuple[Any, ...]:
        return len, (self.node._order(self.job.mark),)


def copy(value: Value) -> Value:
    if current_scope.get():
        return _same_number(value)
    twin = _blank(type(value))
    twin.__setstate__(value.__getstate__())
    return twin


def deep_copy(value: Value, memo: dict[int, Any]) -> Value:
    """Inside grad, jit or vmap it is the same number, unless it is a weight of a model."""
    if scope := current_scope.get():
        of_a_model = hasattr(type(next(iter(memo.values()), None)), "parameters")
        if not (of_a_model and value.is_leaf) or scope.varies(value):
            return _same_number(value)
    twin = memo[id(value)] = _blank(type(value))
    twin.__setstate__(deepcopy(value.__getstate__(), memo))
    return twin


def reduce(value: Value) -> tuple[Any, ...]:
    if (scope := current_scope.get()) and scope.varies(value):
        raise TypeError(
            "Pickling would cut this Value off from the input that is being differentiated. "
            "To copy it, use copy.deepcopy; to record its number, pickle its .data."
        )
    return _blank, (type(value),), value.__getstate__()


# The state is a released format. Its last five items are, by the kind of node:
#
#   a leaf        None  None  None   unused              None
#   exp(a)        op    a     None   a's number          the result
#   a * b         op    a     b      a's number          b's number
#   total(many)   op    None  None   (numbers, result)   the operands


def state(node: Value) -> tuple[Any, ...]:
    if graph.is_by_hand(node):
        graph.refuse_closure()  # its copy would go on feeding gradients to the original
    job, rule = _Job.current(), None if node.is_leaf else node._rule
    ancestors = None if rule is None or node._mark is job.mark else _Ancestors(node, job)
    extras = vars(node) if node.requires_grad else vars(node) | {"requires_grad": False}
    if type(node).__base__ is not Node:  # a subclass, which may have slots of its own
        slots = [name for name in _slotnames(type(node)) if not hasattr(Node, name)]
        extras = extras | {name: getattr(node, name) for name in slots if hasattr(node, name)}
    origin: tuple[Any, ...]
    if rule is None:
        origin = (None,) * 5
    elif type(rule) is graph.Many:
        origin = rule.op, None, None, (rule.numbers, rule.result), rule.operands
    else:
        last = node._right_data if rule.arity == 2 else node.data
        origin = rule, node._left, node._right, node._left_data, last
    return job, ancestors, extras or None, node.data, node.grad, *origin


def set_state(node: Value, state: tuple[Any, ...]) -> None:
    extras, data, grad, op, left, right, x, y = state[2:]
    node.data, node.grad, node._mark = data, grad, None
    node._rule, node._left, node._right = op, left, right
    if op is None:
        if scope := current_scope.get():
            scope.leaves.add(id(node))
    elif left is None and right is None:
        node._rule = graph.Many(op, y, *x)
    elif op.arity == 1:
        node._left_data, node._left_slope = x, op.evaluate(left, x)[1]
    else:
        node._left_data, node._right_data = x, y
        _, node._left_slope, node._right_slope = op.evaluate(left, x, right, y)
    for name, attribute in extras.items() if extras else ():
        setattr(node, name, attribute)


def _blank(kind: Any) -> Value:
    """Pickles name this function, so it must stay."""
    return kind.__new__(kind)


def _same_number(value: Value) -> Value:
    """Another Value, so that setting its data leaves the first alone, with the same gradient."""
    twin = +value
    vars(twin).update(vars(value))
    return twin
