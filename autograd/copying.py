"""Pickling and copying graphs of any depth.

Left alone, `pickle` and `copy` recurse from a node into its operands. So a node's state begins
with a list of its ancestors, operands first: by the time that a node's own turn comes, its
operands have been stored, and nothing recurses.
"""

from __future__ import annotations

import threading
import weakref
from copy import deepcopy
from typing import Any

from autograd import graph
from autograd.context import current_scope
from autograd.engine import Value, topological_order
from autograd.operators import extend_value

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
        return len, (topological_order(self.node, self.job.mark)[0],)


@extend_value
class _Copying:
    def __copy__(self: Any) -> Any:
        if current_scope.get():
            return _same_number(self)
        twin = _blank(type(self))
        twin.__setstate__(self.__getstate__())
        return twin

    def __deepcopy__(self: Any, memo: dict[int, Any]) -> Any:
        """Inside grad, jit or vmap it is the same number, unless it is a weight of a model."""
        if scope := current_scope.get():
            of_a_model = hasattr(type(next(iter(memo.values()), None)), "parameters")
            if not (of_a_model and self.is_leaf) or scope.varies(self):
                return _same_number(self)
        twin = memo[id(self)] = _blank(type(self))
        twin.__setstate__(deepcopy(self.__getstate__(), memo))
        return twin

    def __reduce__(self: Any) -> tuple[Any, ...]:
        if (scope := current_scope.get()) and scope.varies(self):
            raise TypeError(
                "Pickling would cut this Value off from the input that is being differentiated. "
                "To copy it, use copy.deepcopy; to record its number, pickle its .data."
            )
        return _blank, (type(self),), self.__getstate__()

    # The state is a released format. Its last five items are, by the kind of node:
    #
    #   a leaf        None  None  None   unused              None
    #   exp(a)        op    a     None   a's number          the result
    #   a * b         op    a     b      a's number          b's number
    #   total(many)   op    None  None   (numbers, result)   the operands

    def __getstate__(self: Any) -> tuple[Any, ...]:
        if graph.is_by_hand(self):
            graph.refuse_closure()  # its copy would go on feeding gradients to the original
        job, rule = _Job.current(), self._rule
        ancestors = None if rule is None or self._mark is job.mark else _Ancestors(self, job)
        extras = vars(self) or None
        if type(self).__slots__ is not Value.__slots__:  # a subclass with slots of its own
            slots = object.__getstate__(self)[1]  # type: ignore[index]
            extras = vars(self) | {k: x for k, x in slots.items() if k not in Value.__slots__}
        origin: tuple[Any, ...]
        if rule is None:
            origin = (None,) * 5
        elif type(rule) is graph.Many:
            origin = rule.op, None, None, (rule.numbers, rule.result), rule.operands
        else:
            last = self._right_data if rule.arity == 2 else self.data
            origin = rule, self._left, self._right, self._left_data, last
        return job, ancestors, extras, self.data, self.grad, *origin

    def __setstate__(self: Any, state: tuple[Any, ...]) -> None:
        extras, data, grad, op, left, right, x, y = state[2:]
        for name, attribute in extras.items() if extras else ():
            setattr(self, name, attribute)
        self.data, self.grad, self._mark = data, grad, None
        self._rule, self._left, self._right = op, left, right
        if op is None:
            if scope := current_scope.get():
                scope.leaves.add(id(self))
        elif left is None and right is None:
            self._rule = graph.Many(op, y, *x)
        elif op.arity == 1:
            self._left_data, self._left_slope = x, op.evaluate(left, x)[1]
        else:
            self._left_data, self._right_data = x, y
            _, self._left_slope, self._right_slope = op.evaluate(left, x, right, y)


def _blank(kind: type[Value]) -> Value:
    """Pickles name this function, so it must stay."""
    return Value.__new__(kind)


def _same_number(value: Value) -> Value:
    """Another Value, so that setting its data leaves the first alone, with the same gradient."""
    twin = +value
    vars(twin).update(vars(value))
    return twin
