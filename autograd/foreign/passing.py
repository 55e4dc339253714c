"""How a Value passes for a float, in the code that grad calls: by type, in a set, to NumPy."""

import copyreg
import sys
from copy import copy
from itertools import count
from types import CodeType, FrameType
from typing import Any

from autograd import graph
from autograd.context import current_attempt, current_scope
from autograd.engine import Value
from autograd.errors import is_ours
from autograd.foreign.rebinding import Place, lend
from autograd.foreign.ufuncs import holds_numbers
from autograd.operation import Function, Number, plain


def passing_for(original: type, call: Function) -> type:
    """A class that is `original` to isinstance, to == and to NumPy; but to call it is to `call`."""

    class Substitute(type):
        def __new__(cls, name: str, bases: Any, members: Any, **options: Any) -> Any:
            """A class that somebody derives from it meanwhile derives from the original."""
            bases = tuple(original if type(base) is cls else base for base in bases)
            return type(name, bases, members, **options)

        def __getattribute__(cls, name: str) -> Any:
            is_dtype = name == "dtype" and "numpy" in sys.modules
            return sys.modules["numpy"].dtype(original) if is_dtype else getattr(original, name)

        def __instancecheck__(cls, x: Any) -> bool:
            return isinstance(x, original) or issubclass(_kind(x, sys._getframe(1)), original)

        def __subclasscheck__(cls, kind: type) -> bool:
            return issubclass(kind, original)

        def __eq__(cls, other: object) -> bool:
            return other is cls or other is original

        def __hash__(cls) -> int:
            return hash(original)

        def __repr__(cls) -> str:
            return repr(original)

        def __getitem__(cls, item: Any) -> Any:
            return original[item]  # type: ignore[index]

        __call__ = staticmethod(call)

    copyreg.pickle(Substitute, lambda cls: (copy, (original,)))
    return type.__new__(Substitute, original.__name__, (original,), {})


def expects_floats(code: CodeType) -> bool:
    """Code that names the class Value knows the difference, and is told the truth."""
    return "Value" not in code.co_names and not is_ours(code)


def _kind(x: Any, frame: FrameType) -> Any:
    attempt = current_attempt.get()
    return attempt.seen_as(x, frame) if attempt else type(x)


def _type(*args: Any, **options: Any) -> Any:
    kind = _kind(args[0], sys._getframe(1)) if len(args) == 1 else type(*args, **options)
    return SHADOWS[kind.__name__] if kind is float or kind is type else kind


def _float(x: Any = 0.0, /) -> Any:
    if type(x) is float:
        return x
    if isinstance(x, Number) and current_scope.get():
        return attempt.as_float(x) if (attempt := current_attempt.get()) else x
    return _float(x.item()) if getattr(x, "shape", None) == () and holds_numbers(x) else float(x)


# These two hide the builtins together, so that `type(x) is float` stays true of a float.
SHADOWS = {"float": passing_for(float, _float), "type": passing_for(type, _type)}


def _hash_as_number(value: Value) -> int:
    """``sign(x) in {1}`` must find the 1. A weight may be a key already, so it keeps its hash."""
    attempt = current_attempt.get()
    scope = attempt and attempt.reach.keys and current_scope.get()
    if scope and not is_ours(sys._getframe(1).f_code):
        is_new = not value.is_leaf or id(value) in scope.leaves or scope.varies(value)
        if is_new and (_is_flat(value) or attempt.may_be_a_key(value)):
            return hash(plain(value))
    return _hash_by_identity(value)


# That hash is slower, so Value has it only while some code needs it.
_hash_by_identity, _loans_of_hash = object.__hash__, count()
HASH = Place(Value, "__hash__", _hash_by_identity, _hash_as_number)


def count_a_loan_of_hash() -> None:
    """From 3.13 on, CPython stops optimising a class that was changed 1,000 times.

    That would cost more than the slower hash, which gives the usual answers to all other code.
    """
    if sys.version_info >= (3, 13) and next(_loans_of_hash) == 300:
        lend({HASH.address: HASH}, borrower=HASH)


def _is_flat(value: Value) -> bool:
    """Does it stay the same when the inputs move a little? Only a small graph is searched."""
    waiting = [value]
    for _ in range(50):
        if not waiting or waiting[-1].is_leaf:
            break
        waiting += [edge.operand for edge in graph.edges(waiting.pop()) if not edge.dead]
    return not waiting


class _OfNumPy:
    """An attribute that NumPy's scalars have. A Value has it only for code that needs it."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __get__(self, value: Any, kind: type) -> Any:
        attempt = current_attempt.get()
        if value is None or not attempt or not attempt.reach.needs_methods:
            raise AttributeError(f"'Value' object has no attribute '{self.name}'")
        return getattr(attempt.as_array(value), self.name)


for _name in "dtype shape ndim size item astype reshape ravel squeeze copy tolist".split():
    setattr(Value, _name, _OfNumPy(_name))
