"""What a trace may use as it is, what it must refuse, and the built-ins that it replaces."""

from __future__ import annotations

import builtins
import dis
import operator
import random
import re
import sys
import types
from collections import namedtuple
from collections.abc import Callable
from enum import Enum, EnumType
from functools import lru_cache, partial
from typing import Any

import numpy as np

from autograd import bytecode
from autograd.compiler.trace.arrays import array_of, in_full, laid_out
from autograd.compiler.trace.draws import Generator
from autograd.compiler.trace.dtypes import as_kind
from autograd.compiler.trace.stand_ins import Opaque, refuse
from autograd.compiler.trace.symbols import Short, Symbol, Whole, kind_of
from autograd.context import current_scope
from autograd.engine import Value
from autograd.foreign import number_array, substitute
from autograd.operation import Number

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
    *(
        types.CodeType,
        re.Pattern,
        type(sys.float_info),
        type(sys.version_info),
        types.GenericAlias,
        types.UnionType,
    ),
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


def is_pure_module(x: Any) -> bool:
    return type(x) is types.ModuleType and x.__name__.partition(".")[0] in _PURE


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


@lru_cache(maxsize=4096)
def hidden_test(code: types.CodeType) -> str:
    """Why this code could tell a symbol from a number unnoticed, or "" if it could not."""
    inner = [hidden_test(x) for x in code.co_consts if type(x) is types.CodeType]
    names = {*code.co_names}
    if ("__class__" in names and "float" in (*names, *code.co_consts)) or names >= {
        "AttributeError",
        "data",
    }:
        return f"{code.co_name}() may test the type of a number. Use isinstance() for that."
    if not (bytecode.has(code, "IS_OP", "MATCH_CLASS") or "dtype" in names):
        return max(inner, default="")
    steps = [*dis.get_instructions(code)]
    for first, second, step in zip(steps, steps[1:], steps[2:]):
        line = f"Line {step.positions and step.positions.lineno} of {code.co_name}()"
        if step.opname == "IS_OP" and any(
            type(truth.argval) is bool and other.opname not in _LOADS_FROM_OUTSIDE
            for truth, other in [(first, second), (second, first)]
        ):
            return f"{line} has `is True` or `is False`. Test the condition itself."
        if step.opname == "MATCH_CLASS" and first.argval in ("float", "int", "bool"):
            return f"{line} matches a number by its class. Use isinstance()."
        if "dtype" in (first.argval, second.argval) and step.opname in _LOOKS:
            return f"{line} looks at a dtype, which a trace does not keep. Leave that out."
    return max(inner, default="")


_LOADS_FROM_OUTSIDE = "LOAD_ATTR", "LOAD_GLOBAL"
_LOOKS = "LOAD_ATTR", "COMPARE_OP", "IS_OP", "CONTAINS_OP", "RETURN_VALUE"


# The built-ins below answer for a symbol or a stand-in as they would for the real thing.


def _example(x: Any) -> Any:
    if type(x) is Whole:
        x.tape.whole_uses.add(x.line)
    return x.kind(x.number) if issubclass(type(x), Symbol) else x


def _passes_for_a_float(x: Any) -> bool:
    """As a Value does under grad."""
    scope = current_scope.get()
    return issubclass(type(x), Value) and scope is not None and scope.outer is not None


def type_of(x: Any, *rest: Any) -> Any:
    if _passes_for_a_float(x):
        return float
    if rest or type(x) is Opaque:
        refuse("It makes a class, or asks for the class of something that cannot be followed.")
    if issubclass(type(x), np.ndarray):
        return np.ndarray
    if type(x) is Generator:
        return x.stands_for
    return vars(kind := type(_example(x))).get("stands_for", kind)


def _is_instance(x: Any, kinds: Any) -> bool:
    kinds = type if kinds is type_of else kinds
    if kinds is Number:  # only chalkgrad's own code asks this, and it means to know
        return isinstance(x, kinds)
    return isinstance(_example(x), kinds) or issubclass(type_of(x), kinds)


def _get_attribute(x: Any, name: str, *default: Any) -> Any:
    return default[0] if default and not hasattr(_example(x), name) else getattr(x, name)


def _converter(kind: type) -> Callable[..., Any]:
    def convert(*args: Any, **keywords: Any) -> Any:
        if len(args) == 1 and isinstance(args[0], Symbol):
            return args[0].as_kind(kind)
        if kind is float and args and _passes_for_a_float(args[0]):
            return args[0]
        return kind(*args, **keywords)

    return convert


def _array_maker(make: Callable[..., Any]) -> Callable[..., Any]:
    """NumPy gives all the numbers of an array one type. Symbols must do likewise."""

    def array(items: Any, dtype: Any = None, **options: Any) -> Any:
        wanted = dtype is None or np.dtype(dtype) == float
        found = make(items := in_full(items), None if wanted else dtype, **options)
        if not wanted or found.dtype != object:
            return found if dtype is None else found.astype(dtype, copy=False)
        numbers = [*found.flat]
        if any(isinstance(x, Value) for x in numbers):
            return substitute(make)(items, dtype, **options)
        if not all(isinstance(x, Symbol | float | int | np.number | np.bool_) for x in numbers):
            return make(items, dtype, **options)
        kind = np.result_type(*{*map(kind_of, numbers)}, *[float] * (dtype is not None)).type
        is_view = isinstance(items, np.ndarray) and np.may_share_memory(found, np.asarray(items))
        if is_view and all(np.dtype(kind_of(x)) == kind for x in numbers):
            return items if found.shape == items.shape else number_array(found)
        return laid_out(array_of([as_kind(kind, x) for x in numbers], found.shape), found.copy("K"))

    return array


def _extreme(original: Callable[..., Any]) -> Callable[..., Any]:
    """`max` or `min`, with no branch; unless it must give a Value from outside, or a float32."""

    def extreme(*args: Any, **options: Any) -> Any:
        args = ([*args[0]],) if len(args) == 1 else args
        items = args[0] if len(args) == 1 else args
        is_outside = any(getattr(type(x), "stands_for", None) is Value for x in items)
        must_branch = is_outside or Short in map(type, items)
        return (original if must_branch else substitute(original))(*args, **options)

    return extreme


def _seeded(make: Callable[..., Any]) -> Callable[..., Any]:
    """A generator that is made anew at each call draws the same numbers, if it has a seed."""

    def generator(seed: Any = None) -> Any:
        if seed is None:
            refuse("It makes a random generator with no seed. Make that outside the function.")
        return make(seed.pin() if isinstance(seed, Symbol) else seed)

    return generator


# These are classes too, so they are replaced only where they are called.
CONVERTERS = {kind.__name__: _converter(kind) for kind in (float, int, bool)}
_REPLACEMENTS: dict[int, Any] = {
    id(builtins.type): type_of,
    id(isinstance): _is_instance,
    id(getattr): _get_attribute,
    id(hasattr): lambda x, name: hasattr(_example(x), name),
    id(max): _extreme(max),
    id(min): _extreme(min),
    id(np.isscalar): lambda x: np.isscalar(_example(x)),
    id(np.array): _array_maker(np.array),
    id(np.asarray): _array_maker(np.asarray),
}


def replacement(x: Any) -> Any:
    """What a trace calls in place of `x`, or `x` itself."""
    modern: Any = getattr(sys.modules.get("numpy.random"), "default_rng", random.Random)
    if x is random.Random or x is modern:
        return _seeded(x)
    is_function = callable(x) and type(x) is not partial
    return _REPLACEMENTS.get(id(x)) or (substitute(x) if is_function else x)
