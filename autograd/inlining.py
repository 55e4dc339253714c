"""Quick forms of Value's commonest methods, written out from their rows of the table.

Each does on floats just what the engine's `_unary` or `_binary` does, with no call for each rule.
"""

from collections.abc import Sequence
from functools import update_wrapper
from typing import Any, NoReturn

from autograd import engine, operators  # noqa: F401
from autograd.arithmetic import Arithmetic
from autograd.context import tie_listener
from autograd.operation import TABLE, Op

COMMONEST = """__radd__ __sub__ __rsub__ __rmul__ __truediv__ __rtruediv__ __pow__ __neg__
exp log sqrt tanh relu"""

_OF_ONE = """
def method(self):
    x, node = self.data, next(blanks)
    if type(x) is not float:
        return general(self)
    try:
        node.data = out = {out}
        node._left_slope = {slopes[0]}
    except Exception:
        return general(self)
    if {corner}:
        op.report_corner((self,), (x,))
    node.grad, node._rule, node._mark = 0.0, op, None
    node._left, node._left_data, node._right = self, x, None
    return node
"""
_OF_TWO = """
def method({ours}, other):
    if type(other) is Value:
        {theirs}, {their_data} = other, other.data
    elif type(other) is float or type(other) is int:
        {theirs}, {their_data} = None, float(other)
    else:
        return general({ours}, other)
    {our_data}, node = {ours}.data, next(blanks)
    if type(x) is not float or type(y) is not float:
        return general({ours}, other)
    try:
        node.data = out = {out}
        node._left_slope = 0.0 if left is None else {slopes[0]}
        node._right_slope = 0.0 if right is None else {slopes[1]}
    except Exception:
        return general({ours}, other)
    if {corner}:
        op.report_corner((left, right), (x, y))
    node.grad, node._rule, node._mark = 0.0, op, None
    node._left, node._left_data = left, x
    node._right, node._right_data = right, y
    return node
"""


class Source(Arithmetic):
    """A kind of number that is the Python text which computes it."""

    def __init__(self, text: str) -> None:
        self.text = text

    def _apply(self, op: Op, operands: Sequence[Any]) -> Any:
        texts = [*map(repr, operands)]
        if op.symbol and len(texts) == 2:
            return Source(f"({texts[0]} {op.symbol} {texts[1]})")
        return Source(f"({op.symbol or op.name}({', '.join(texts)}))")

    def __bool__(self) -> NoReturn:
        raise TypeError

    def __repr__(self) -> str:
        return self.text


def inlined(general: Any) -> Any:
    """The quick form of the method `general`, which it calls for anything but floats that work."""
    op, reflected = general.__defaults__ or (general.__kwdefaults__["op"], False)
    xs, out = [Source("x"), Source("y")][: op.arity], Source("out")
    try:
        result = op.forward(*xs)
    except TypeError:  # it branches, or calls math
        result = f"{op.name}({', '.join(map(repr, xs))})"
    slopes = [rule(*xs, out) for rule in op.partials]
    if op.saturates:
        slopes[0] = f"{op.textbook[0](*xs, out)} if -0.99 < out < 0.99 else {slopes[0]}"
    sides = ("right", "y", "left", "x") if reflected else ("left", "x", "right", "y")
    text = (_OF_ONE if op.arity == 1 else _OF_TWO).format(
        **dict(zip(("ours", "our_data", "theirs", "their_data"), sides)),
        out=result,
        slopes=slopes,
        corner=op.corner and f"{op.corner(*xs)} and tie_listener.get()",
    )
    names = vars(engine) | {name: row.forward for name, row in TABLE.items()}
    names |= {"general": general, "op": op, "tie_listener": tie_listener}
    exec(compile(text, f"{__file__}:{op.name}", "exec"), names)
    return update_wrapper(names["method"], general)


for name in COMMONEST.split():
    setattr(engine.Value, name, inlined(getattr(engine.Value, name)))
