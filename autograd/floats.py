"""A Value where Python expects a float.

As a rule that is an error, since float() would cut the graph. But while grad calls a function,
whatever that computes *passes for* the float that it would have been. When the call is over, those
Values are *spent*, and are just their numbers.
"""

import sys
from collections.abc import Iterable, Sequence
from opcode import opmap
from typing import Any

from autograd import graph, ops
from autograd.context import current_pretence, current_scope, tie_listener
from autograd.errors import calling_frame, lost_gradient, refusal
from autograd.graph import INPUT, SPENT, Value
from autograd.operation import TABLE, Number, as_number, plain
from autograd.storage.node import Node, holds

FINE = 1e5  # so many steps from 0, they are a way to take a number apart or to tidy it
running: set[object] = set()  # the calls of grad, in all threads


class Pretence:
    """What is known while grad calls a function. It shares some of that with an `outer` call."""

    def __init__(self, as_array: Any, outer: Any = None) -> None:
        self.as_array = as_array  # makes an array of Values pass for one of floats
        self.refusal: Exception | None = None  # the first one stands, even if it is caught
        self.inside_numpy = 0  # how many of its functions are running
        self.keys: dict[Any, Value] = {}  # those that were hashed, by their numbers
        # By id: what stands for an np.float64, and what does not. And the arrays of Values, weakly.
        self.numpys: dict[int, Any] = outer.numpys if outer else {}
        self.pythons: dict[int, Any] = outer.pythons if outer else {}
        self.arrays: list[Any] = outer.arrays if outer else []

    def mark(self, numpys: Iterable[Any]) -> None:
        self.numpys.update([(id(x), x) for x in numpys])

    def is_numpys(self, value: Any) -> bool:
        """Would it have been an np.float64? An operator's result is, if either operand is."""
        path = [value] if self.numpys else []
        while path:
            if id(last := path[-1]) in self.numpys:
                self.mark(path)
                return True
            for part in () if id(last) in self.pythons else _parts(last):
                if id(part) not in self.pythons:
                    path.append(part)
                    break
            else:
                self.pythons[id(last)] = path.pop()
        return False

    def truth(self, found: Any, value: Value, other: Any) -> Any:
        """The outcome of a comparison. To ``~`` and ``+``, NumPy's booleans are not Python's."""
        if not (self.is_numpys(value) or self.is_numpys(other)):
            return found
        kind = sys.modules["numpy"].bool_
        return found.as_kind(kind) if isinstance(found, Number) else kind(found)  # if traced

    def as_kind(self, value: Value, numpys: bool) -> Value:
        """The same number, as NumPy's or as Python's."""
        if self.is_numpys(value) is not numpys:
            value = +value
            (self.numpys if numpys else self.pythons)[id(value)] = value
        return value


def _parts(node: Any) -> Sequence[Any]:
    """The operands of an operator, constants too. A function such as math.exp has none."""
    if not issubclass(type(node), Node) or (node._left is None and node._right is None):
        return ()
    if not node._rule.symbol and node._rule.name != "absolute":
        return ()
    left = node._left_data if node._left is None else node._left
    return left, node._right_data if node._right is None else node._right


def constant(number: Any) -> Any:
    """An operand that is no Python float, as one."""
    converted = as_number(number, "Value")
    if (pretence := current_pretence.get()) and hasattr(number, "dtype"):
        pretence.numpys[id(converted)] = converted
    return converted


def _rules_of_leaves(value: Value) -> Iterable[Any]:
    waiting, seen = [value], {id(value)}
    while waiting:
        if graph.is_leaf(node := waiting.pop()):
            yield node._rule
        for operand in graph.operands(node):
            if id(operand) not in seen:
                seen.add(id(operand))
                waiting.append(operand)


def passes(value: Value) -> bool:
    """Does it stand for a float just now? A weight from outside stays a Value."""
    if graph.is_leaf(value):
        return value._rule is INPUT
    if current_pretence.get() is not None:
        return True
    is_stray = running and not current_scope.get()  # f may have started this thread
    return bool(is_stray) and INPUT in _rules_of_leaves(value)


def is_spent(value: Value) -> bool:
    if value._rule is not SPENT and all(rule is SPENT for rule in _rules_of_leaves(value)):
        graph.spend([value])
    return value._rule is SPENT


def seen_as(value: Value) -> type:
    """Its ``__class__``, which isinstance asks for when the real one is not what was wanted."""
    if not passes(value):
        return float if value._rule is SPENT else type(value)
    pretence = current_pretence.get()
    return sys.modules["numpy"].float64 if pretence and pretence.is_numpys(value) else float


def set_class(value: Value, kind: type) -> None:
    vars(object)["__class__"].__set__(value, kind)


def as_data(leaf: Value, number: Any) -> Any:
    """For ``Value(number)``. If that passes for a float, the new Value has its gradient."""
    if not isinstance(number, Node):
        holds(leaf, [data := as_number(number, "Value")])
        return data
    if passes(number):
        leaf._rule, leaf._left = TABLE["positive"], number
        leaf._left_data, leaf._left_slope = number.data, 1.0
    elif not is_spent(number):
        raise TypeError("That is a Value already. Use it as it is, or call its detach().")
    return number.data


class OfFloats:
    """An attribute that floats or NumPy's have. A Value has it when it passes for one of those."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __get__(self, value: Value, kind: type) -> Any:
        if value is None or not hasattr(value.__class__, "hex"):
            raise AttributeError(f"'Value' object has no attribute '{self.name}'")
        if value._rule is SPENT:
            return getattr(plain(value), self.name)
        if hasattr(float, self.name):
            return lambda: to_float(value)  # it would take the number apart
        if not (pretence := current_pretence.get()) or not pretence.is_numpys(value):
            raise AttributeError(f"'float' object has no attribute '{self.name}'")
        found = getattr(pretence.as_array(sys.modules["numpy"].array(value, object)), self.name)
        return (lambda *args: found(*args)[()]) if self.name in _GIVE_SCALARS else found


class ForNumpy:
    """NumPy asks for ``__array__`` before it takes something for a mere object."""

    def __get__(self, value: Value, kind: type) -> Any:
        if value is None or value._rule is not SPENT:
            raise AttributeError("__array__")
        return lambda dtype=None, copy=None: sys.modules["numpy"].array(value.data, dtype)


class ForPandas:
    """pandas asks for this before it calculates with something. It would take a Value for text."""

    def __get__(self, thing: Any, kind: type) -> Any:
        if thing is not None and current_pretence.get():
            raise refuse_pandas()
        raise AttributeError("__pandas_priority__")


def refuse_pandas() -> Exception:
    return refusal("pandas may drop or misalign what has a gradient.", "Use .to_numpy() first.")


_OF_FLOATS = """hex as_integer_ratio dtype shape ndim size T item tolist astype reshape ravel
flatten squeeze copy sum mean min max clip any all"""
_GIVE_SCALARS = "astype", "copy", "squeeze"
MEMBERS = {name: OfFloats(name) for name in _OF_FLOATS.split()} | {"__array__": ForNumpy()}


def hashed(value: Value) -> int:
    """One that passes for a float finds that float in a set or a dict.

    Two of one number are refused: the code may be tracking numbers, or else nodes.
    """
    if not ((pretence := current_pretence.get()) and passes(value)):
        return id(value) >> 4
    if pretence.keys.setdefault(number := plain(value), value) is not value:
        raise refusal(
            "Two equal numbers with slopes of their own are keys of a set or a dict.",
            "Use a list; or for a key that needs no gradient, x.data.",
        )
    return hash(number)


def _operator() -> tuple[int, int]:
    """The instruction that is running, and its argument.

    Only here does a result depend on who is calling. Python asks a Value the same question
    for ``==`` as for a search of a list, and the same for ``"%.2f" % x`` as for ``math.exp(x)``.
    """
    frame = calling_frame()
    return frame.f_code.co_code[frame.f_lasti], frame.f_code.co_code[frame.f_lasti + 1]


def is_search(one: Value, other: Value) -> bool:
    """Is it a list that asks whether they are equal? It is looking for a node, as a set would."""
    if one is other or (one.data == other.data) is False:
        return False
    are_numbers = passes(one) or passes(other) or SPENT in (one._rule, other._rule)
    return not are_numbers and _operator()[0] != opmap["COMPARE_OP"]


def to_float(value: Value) -> float:
    if _operator() in _PERCENT or is_spent(value):
        return float(plain(value))
    raise lost_gradient()


_PERCENT = [(opmap["BINARY_OP"], kind) for kind in (6, 19)]  # % and %=


def step(result: Any) -> Any:
    """Under grad, what `floor` or its kin gave is a plain number."""
    if not (isinstance(result, Node) and current_pretence.get()):
        return result
    if listen := tie_listener.get():
        listen(result._rule, graph.operands(result), False)  # it leaves no other trace
        fine = abs(middle := plain(result)) > FINE
        if fine._rarely() if isinstance(fine, Number) else fine:
            # That is a staircase, as of a bisection. Comparing shows strict grad the next steps.
            _, operands, numbers, _ = graph.record(result)
            x, *divisor = [x if v is None else v for v, x in zip(operands, numbers)]
            x = x / divisor[0] if divisor else x
            _ = x >= middle - 1, x <= middle + 1
    return plain(result)


def round_to(x: Any, decimals: int = 0, out: None = None) -> Any:
    scale = 10.0 ** abs(decimals)
    whole = step(ops.rint(x * scale if decimals >= 0 else x / scale))
    return whole / scale if decimals >= 0 else whole * scale


def _whole(result: Value) -> Any:
    number = step(result)
    return int(number) if type(number) is float else number


def to_int(value: Value) -> int:
    return int(plain(step(ops.trunc(value))) if passes(value) else to_float(value))


def rounded(value: Value, digits: int | None = None) -> Any:
    if not passes(value):
        return round(to_float(value), digits)
    result = ops.rint(value) if digits is None else round_to(value, digits)
    if digits is None or type(value.data) is not float:
        return _whole(result) if digits is None else result
    return round(value.data, digits)


def floor(value: Value) -> Any:
    return _whole(ops.floor(value))


def ceil(value: Value) -> Any:
    return _whole(ops.ceil(value))


def trunc(value: Value) -> Any:
    return _whole(ops.trunc(value))


def formatted(value: Value, spec: str) -> str:
    return format(value.data, spec) if spec else str(value)
