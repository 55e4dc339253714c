"""What stands in for each function that needs bare floats. On plain numbers it is the original."""

import copyreg
import math
import sys
from collections.abc import Iterable
from copy import copy
from functools import cache, partial, wraps
from types import BuiltinFunctionType, FunctionType, MethodType, ModuleType
from typing import Any

import autograd.math
from autograd import floats, ops
from autograd.context import current_pretence
from autograd.foreign import formulas
from autograd.foreign.ufuncs import holds_numbers
from autograd.operation import Function, Number
from autograd.storage.node import Node

# By module and name, a function of SciPy's solver and its arguments. The name "" stands for
# all others. calculus/ fills this in.
SOLVERS: dict[tuple[str, str], Function] = {}

_MATH = {getattr(math, name) for name in autograd.math.FORMULAS.keys() & dir(math)}
_HOMES = "math", "statistics", "_statistics", "numpy", "scipy"
_CACHED = type(cache(len))


def substitute(thing: Any) -> Any:
    """What takes any kind of number in place of `thing`; failing that, `thing` itself."""
    kind = type(thing)
    if kind is FunctionType and not str(thing.__module__).startswith(_HOMES):
        return thing
    if kind is ModuleType:
        package, _, rest = thing.__name__.partition(".")
        is_replaced = thing is math or (package in ("numpy", "scipy") and rest[:6] != "random")
        return _proxy(thing) if is_replaced else thing
    if kind is partial and (inner := substitute(thing.func)) is not thing.func:
        return partial(inner, *thing.args, **thing.keywords)
    if kind is _CACHED:
        return Substitute.of(thing, partial(_past_the_cache, thing))
    if kind is type:
        return _float64(thing) if thing.__name__ == "float64" else _SHADOWED.get(thing, thing)
    owner = thing.__self__ if kind is MethodType else thing
    if type(owner).__module__ == "numpy.ma.core" and callable(thing):  # its ufuncs are objects
        return _checked(thing)
    is_numpys = kind.__name__ in ("ufunc", "_ArrayFunctionDispatcher")
    return _function(thing) if is_numpys or kind in (FunctionType, BuiltinFunctionType) else thing


def _function(thing: Any) -> Any:
    home = "numpy" if type(thing).__name__ == "ufunc" else home_of(thing)
    return _known(thing, home, thing.__name__) if home.partition(".")[0] in _HOMES else thing


def home_of(function: Any) -> str:
    """The module from which users import it, such as scipy.optimize."""
    return ".".join(str(function.__module__).split(".")[:2])


@cache
def _known(thing: Any, home: str, name: str) -> Any:
    if thing in _MATH:
        return Substitute.of(thing, getattr(autograd.math, name))
    if home.endswith("statistics") and name in _STATISTICS:
        return Substitute.of(thing, partial(_statistic, thing))
    module = str(getattr(thing, "__module__", None) or home).partition("._")[0]
    is_public = name[0] != "_" and getattr(sys.modules.get(module), name, None) is thing
    if is_public and (solver := SOLVERS.get((home, name)) or SOLVERS.get((home, ""))):
        return Substitute.of(thing, partial(solver, thing))
    is_followed = is_public and home.startswith(("numpy", "scipy")) and home != "numpy.random"
    return _checked(thing) if is_followed or type(thing).__name__ == "ufunc" else thing


@cache
def _checked(thing: Any) -> Any:
    from autograd.foreign import arrays  # which imports NumPy

    return Substitute.of(thing, partial(arrays.call, thing))


class Substitute(partial[Any]):
    """To call it is to call `function`. In all else it is the `original`."""

    original: Any

    @classmethod
    def of(cls, original: Any, function: Function) -> "Substitute":
        made = cls(function)
        made.original = original
        return made

    def __getattr__(self, name: str) -> Any:
        found = getattr(self.original, name)
        is_method = name in ("reduce", "accumulate", "outer")  # of a ufunc
        return partial(self.func, found) if is_method else found

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        binds = instance is not None and hasattr(type(self.original), "__get__")
        return partial(self, instance) if binds else self

    def __eq__(self, other: object) -> bool:
        return other is self or other is self.original

    def __hash__(self) -> int:
        return hash(self.original)

    def __reduce__(self) -> Any:
        return copy, (self.original,)


class _Proxy(ModuleType):
    """A module as it would be with its functions replaced. The real one is left alone."""

    __wrapped__: ModuleType

    def __getattr__(self, name: str) -> Any:
        found = getattr(self.__wrapped__, name)
        if (replacement := substitute(found)) is not found or type(found) in (float, type):
            vars(self)[name] = replacement  # not so a mock, which goes away again
        return replacement

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self.__wrapped__, name, value)


@cache
def _proxy(module: ModuleType) -> ModuleType:
    proxy = _Proxy(module.__name__, module.__doc__)
    vars(proxy)["__wrapped__"] = module
    return proxy


def is_proxy(module: Any) -> bool:
    return type(module) is _Proxy


@cache
def importer(original: Function) -> Function:
    """`__import__`, for statements inside functions, which pass no `locals`."""

    def load(name: str, globals: Any = None, locals: Any = None, *rest: Any, **more: Any) -> Any:
        module = original(name, globals, locals, *rest, **more)
        is_inside = globals is not None and locals is None and current_pretence.get()
        is_ours = is_inside and str(globals.get("__name__")).startswith(("autograd", "numpy"))
        return substitute(module) if is_inside and not is_ours else module

    return load


def _past_the_cache(original: Any, *args: Any, **options: Any) -> Any:
    """A cached result would not follow the Values that it was computed from."""
    function = original.__wrapped__ if holds_numbers([*args, *options.values()]) else original
    return function(*args, **options)


def guards_for(package: str) -> list[tuple[type, str, Function]]:
    """pandas takes a Value for text, and passes over it. So none may get into a table."""
    if package != "pandas":
        return []
    pandas = sys.modules[package]
    ways_in = [(pandas.DataFrame, "__init__"), (pandas.DataFrame, "__setitem__")]
    return [(kind, name, _guarded) for kind, name in [*ways_in, (pandas.Series, "__init__")]]


@cache
def _guarded(method: Function) -> Function:
    @wraps(method)
    def guarded(self: Any, *args: Any, **options: Any) -> Any:
        given = [[*x.values()] if type(x) is dict else x for x in (*args, *options.values())]
        if current_pretence.get() and holds_numbers(given):
            raise floats.refuse_pandas()
        return method(self, *args, **options)

    return guarded


# The classes float, type and np.float64


def passing_for(original: type, call: Function) -> type:
    """A class that is `original` to isinstance, to == and to NumPy; but to call it is to `call`."""

    class Passing(type):
        def __new__(cls, name: str, bases: Any, members: Any, **options: Any) -> Any:
            """A class that somebody derives from it meanwhile derives from the original."""
            bases = tuple(original if type(base) is cls else base for base in bases)
            return type(name, bases, members, **options)

        def __getattribute__(cls, name: str) -> Any:
            is_dtype = name == "dtype" and "numpy" in sys.modules
            return sys.modules["numpy"].dtype(original) if is_dtype else getattr(original, name)

        def __instancecheck__(cls, x: Any) -> bool:
            return isinstance(x, original)

        def __subclasscheck__(cls, kind: type) -> bool:
            return kind is cls or issubclass(kind, original)

        def __eq__(cls, other: object) -> bool:
            return other is cls or other is original

        def __hash__(cls) -> int:
            return hash(original)

        def __repr__(cls) -> str:
            return repr(original)

        def __getitem__(cls, item: Any) -> Any:
            return original[item]  # type: ignore[index]

        __call__ = staticmethod(call)

    copyreg.pickle(Passing, lambda cls: (copy, (original,)))
    bases = () if original is bool else (original,)  # nothing may derive from bool
    return type.__new__(Passing, original.__name__, bases, {})


def _as_kind(kind: type, x: Any = 0.0, /, *more: Any) -> Any:
    if type(x) is kind and not more:
        return x
    if more:  # as in type(x)(data, children, slopes), where x only passes for a float
        return autograd.Value(x, *more)
    if not isinstance(x, Number) and hasattr(x, "shape") and holds_numbers(x):
        if x.shape and kind is not float:
            return x.astype(float)
        x = x if x.shape else x.item()
    if isinstance(x, Node) and (pretence := current_pretence.get()) and not floats.is_spent(x):
        return pretence.as_kind(x, numpys=kind is not float)
    return x if isinstance(x, Node) and floats.passes(x) else kind(x)


def _type(*args: Any, **options: Any) -> Any:
    kind = type(*args, **options)
    if len(args) == 1 and (
        isinstance(args[0], Node) or kind.__module__ == "autograd.foreign.arrays"
    ):
        kind = args[0].__class__ if isinstance(args[0], Node) else sys.modules["numpy"].ndarray
    return substitute(kind)


@cache
def _float64(original: type) -> type:
    return passing_for(original, partial(_as_kind, original))


SHADOWS = {
    "float": passing_for(float, partial(_as_kind, float)),
    "type": passing_for(type, _type),
}
_SHADOWED = {float: SHADOWS["float"], type: SHADOWS["type"]}


# The module `statistics` sums exact fractions, and has one function in C.


def _mean(xs: list[Any]) -> Any:
    return formulas.fsum(xs) / len(xs)


def _variance(xs: list[Any], centre: Any, lost: int) -> Any:
    centre = _mean(xs) if centre is None else centre
    gaps = [x - centre for x in xs]
    return ops.dot(gaps, gaps) / (len(xs) - lost)


def _harmonic_mean(xs: list[Any], weights: Iterable[Any] | None = None) -> Any:
    weights = [1.0] * len(xs) if weights is None else list(weights)
    return ops.total(weights) / ops.dot(weights, [1.0 / x for x in xs])


_STATISTICS: dict[str, Function] = {
    "mean": _mean,
    "harmonic_mean": _harmonic_mean,
    "variance": lambda xs, xbar=None: _variance(xs, xbar, 1),
    "pvariance": lambda xs, mu=None: _variance(xs, mu, 0),
    "stdev": lambda xs, xbar=None: ops.sqrt(_variance(xs, xbar, 1)),
    "pstdev": lambda xs, mu=None: ops.sqrt(_variance(xs, mu, 0)),
    "_mean_stdev": lambda xs: (_mean(xs), ops.sqrt(_variance(xs, None, 1))),
    "_normal_dist_inv_cdf": lambda p, mu, sigma: mu + sigma * formulas.ndtri(p),
}


def _statistic(original: Function, data: Any, *args: Any, **options: Any) -> Any:
    data = list(data) if isinstance(data, Iterable) else data
    ours = holds_numbers([data, *args, *options.values()])
    return (_STATISTICS[original.__name__] if ours else original)(data, *args, **options)
