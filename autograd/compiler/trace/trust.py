"""What a trace may use as it is, what it may copy, and what it must refuse."""

import operator
import re
import sys
import types
from collections import namedtuple
from enum import Enum, EnumType
from typing import Any

import numpy as np

from autograd.compiler.trace.stand_ins import Opaque
from autograd.engine import Value

# The functions of these packages touch nothing but their arguments, with these exceptions.
_PURE = {
    *"""abc autograd bisect builtins cmath collections contextlib copy dataclasses decimal
    fractions functools itertools math numbers numpy operator types typing""".split()
}
_IMPURE = re.compile(
    r"""autograd\.(viz|tutor)\. | numpy\.random\.
    | contextlib\.(redirect|chdir) | decimal\.(?!Decimal$)
    | numpy\.(.*\.)?(load|save|genfromtxt|fromfile|memmap|set_|seterr)
    | builtins\.(print|input|open|exec|eval|globals|dir|breakpoint|help|__import__)$""",
    re.VERBOSE,
)
_SEALED = {*_PURE, *sys.stdlib_module_names, "jax", "matplotlib", "pandas", "torch"}
_SEALED -= {"argparse", "colorsys", "statistics"}  # plain Python, as a user might write it
_CALLABLES = (
    *(type, types.FunctionType, types.BuiltinFunctionType, type(np.sum), np.ufunc),
    type(Value.backward),  # Cython's functions, where the engine is compiled
    *(types.MethodDescriptorType, types.WrapperDescriptorType),
    *(operator.itemgetter, operator.attrgetter),
)
# Any that equals one of these serves as well.
EQUATABLE = {str, bytes, int, float, complex, range, np.str_, np.float64}
_UNCHANGING = (
    *(types.NoneType, types.EllipsisType, types.NotImplementedType, bool, Enum, EnumType, np.dtype),
    *(types.CodeType, types.GenericAlias, types.UnionType, re.Pattern),
    *(type(sys.float_info), type(sys.version_info)),
    type(vars(namedtuple("Sample", "item"))["item"]),
)


def home_of(x: Any) -> str:
    """The module that a function or a class is from."""
    if type(x) is types.FunctionType:
        return str(dict.get(x.__globals__, "__name__"))
    if isinstance(x, type) and x.__flags__ & 1 << 8 == 0 and x.__module__ == "builtins":
        return ""  # it was made by exec
    return str(getattr(x, "__module__", None) or type(x).__module__).lstrip("_")


def is_pure(x: Any) -> bool:
    """Is it a function or a class of a library that is known to keep no state?"""
    if not isinstance(x, _CALLABLES):
        return False
    home, name = home_of(x), getattr(x, "__name__", "")
    if type(x) is np.ufunc:
        return "vectorized" not in name  # that one would call Python
    return home.partition(".")[0] in _PURE and not _IMPURE.match(f"{home}.{name}")


def is_unchanging(x: Any) -> bool:
    if type(x) is slice:
        return all(part is None or type(part) is int for part in (x.start, x.stop, x.step))
    is_error = isinstance(x, type) and issubclass(x, BaseException)
    return isinstance(x, _UNCHANGING) or is_error or type(x) is object or home_of(x) == "typing"


def can_copy(x: Any) -> bool:
    """Is this function or class written in Python, and not by a library that reaches outside?"""
    if isinstance(x, type) and x.__flags__ & (1 << 8 | 1 << 9) != 1 << 9:  # mutable, on the heap
        return False
    return home_of(x).partition(".")[0] not in _SEALED


def opaque(x: Any) -> Opaque:
    is_named = isinstance(x, _CALLABLES)
    what = f"{getattr(x, '__name__', x)}()" if is_named else f"an outside {type(x).__name__}"
    return Opaque(
        f"It uses {what}, which machine code cannot follow. Do that outside the function: "
        "pass numbers in, and return them."
    )
