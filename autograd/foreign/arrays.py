"""Arrays of Values, and NumPy's and SciPy's functions on them. Plain numbers pass through."""

from collections import Counter
from functools import cache, partial
from itertools import repeat, starmap
from typing import Any
from weakref import ref

import numpy as np

from autograd import floats
from autograd.context import current_pretence
from autograd.errors import OWN_RULE, CannotFollow, refusal
from autograd.foreign import rooms
from autograd.foreign.array_rules import RULES
from autograd.foreign.checking import Bare, NoNumbers
from autograd.foreign.formulas import UFUNCS
from autograd.foreign.ufuncs import apply_ufunc, holds_numbers, is_of_objects, leniently
from autograd.operation import Function, Number, plain
from autograd.ops import total
from autograd.storage.node import Node

_get = np.ndarray.__getitem__
_SCALARS = float, int, np.float64
_ROWS = "divide power square exp expm1 log log1p sqrt sin cos tan tanh arctan absolute expit"
_SMOOTH = {name: UFUNCS[name] for name in _ROWS.split()}  # NumPy's, to the last bit or so
_EXACT = np.add, np.subtract, np.multiply, np.negative  # these give NumPy's very bits
_SUMS = np.sum, np.ndarray.sum
_OF_THE_SHAPE = np.shape, np.ndim, np.size, np.zeros_like, np.ones_like, np.empty_like


def call(real: Any, /, *args: Any, **options: Any) -> Any:
    """What `real`, a function or a ufunc, would give if the Values were floats."""
    if real is np.fromiter and args:
        args = list(args[0]), *args[1:]
    if not (_has_objects(args) or (options and _has_objects([*options.values()]))):
        return rooms.with_room(real(*args, **options), args)
    pretence = current_pretence.get()
    if pretence and not options and (result := _quickly(real, args, pretence)) is not None:
        return result
    args, options = rooms.live(args), {name: rooms.live(x) for name, x in options.items()}
    if isinstance(real, np.ufunc) and len(args) > real.nin:
        args, options["out"] = args[: real.nin], args[real.nin :]
    if options.get("out") is not None:
        return _into(options.pop("out"), real, args, options)
    try:
        return _checked(real, args, options)
    except NoNumbers:
        result = _follow(real, args, options)
        return _wrapped(result) if pretence or NumberArray in map(type, args) else result


def _has_objects(things: Any) -> bool:
    for x in things:
        if type(x) is float or type(x) is int:
            continue
        if isinstance(x, Number) or is_of_objects(x):
            return True
        if isinstance(x, list | tuple) and not {*map(type, x)} <= {float, int} and _has_objects(x):
            return True
    return False


def _quickly(real: Any, args: Any, pretence: Any) -> Any:
    """The commonest calls, with less ado. None for any other."""
    if type(real) is not np.ufunc:
        if len(args) == 1 and real in (np.array, np.asarray) and type(row := args[0]) is list:
            is_flat = all(type(x) is float or isinstance(x, Node) for x in row)
            return np.fromiter(row, object, len(row)).view(NumberArray) if is_flat else None
        is_sum = real in _SUMS and len(args) == 1 and type(args[0]) is NumberArray
        if is_sum and (numbers := _numbers(args[0])) is not None:
            return _as_numpy_has_it(
                total(_opened(args[0]).ravel().tolist()), numbers.sum(), pretence
            )
        return None
    if len(args) != real.nin or not all(map(_is_usual, args)):
        return None
    if real in _EXACT:
        result = real(*map(_as_objects, args))
        return result.view(NumberArray) if type(result) is np.ndarray else _item(result)
    function, numbers = _SMOOTH.get(real.__name__), [*map(_numbers, args)]
    if function is None or any(x is None for x in numbers):
        return None
    expected = real(*numbers)
    if type(expected) is not np.ndarray:
        return _as_numpy_has_it(leniently(real, function, *args), expected, pretence)
    items = starmap(partial(leniently, real, function), np.broadcast(*map(_as_objects, args)))
    results = map(_as_numpy_has_it, items, expected.ravel().tolist(), repeat(pretence))
    return np.fromiter(results, object, expected.size).reshape(expected.shape).view(NumberArray)


def _as_objects(x: Any) -> Any:
    return np.asarray(float(x) if type(x) is np.float64 else x, object)


def _numbers(x: Any) -> Any:
    """None, unless they are all floats."""
    if type(x) is not NumberArray:
        return (x.data if type(x.data) is float else None) if isinstance(x, Node) else _opened(x)
    numbers = [y.data if isinstance(y, Node) else y for y in _opened(x).ravel().tolist()]
    return np.array(numbers).reshape(x.shape) if {*map(type, numbers)} == {float} else None


def _as_numpy_has_it(result: Any, number: Any, pretence: Any) -> Any:
    """A new node, of a rule that is NumPy's but for the last bit."""
    if not isinstance(result, Node):
        return number
    if result.data != number:
        result.data = float(number)
    pretence.numpys[id(result)] = result
    return result


def _is_usual(x: Any) -> bool:
    if type(x) is np.ndarray or type(x) is rooms.Room:
        return x.ndim > 0 and x.dtype.char in "dlq"
    return x.ndim > 0 if type(x) is NumberArray else type(x) in _SCALARS or isinstance(x, Node)


def _into(out: Any, real: Any, args: Any, options: dict[str, Any]) -> Any:
    (target,) = out if type(out) is tuple else (out,)
    options.pop("casting", None)
    if not isinstance(target, np.ndarray):  # NumPy's own code takes a scalar for an array of one
        return call(real, *args, **options)
    mask: Any = ...
    if isinstance(real, np.ufunc) and "where" in options:
        mask = np.broadcast_to(np.asarray(options.pop("where"), bool), target.shape)
        args = [np.broadcast_to(_opened(x), target.shape)[mask] for x in args]
    result = call(real, *args, **options)
    if target.dtype.kind in "iu" and not np.issubdtype(np.asarray(result).dtype, np.integer):
        raise refusal(f"{real.__name__}() cannot write floats to an array of ints.", "Use floats.")
    target[mask] = result
    return target


def _checked(real: Any, args: Any, options: dict[str, Any]) -> Any:
    """NumPy calculates on the bare numbers first. Its errors are ours, and so are its numbers."""
    pretence = current_pretence.get()
    bare = Bare(args, options, pretence, is_ours=NumberArray in map(type, args))
    if "vectorized" in getattr(real, "__name__", ""):  # it calls a function of the user's
        raise NoNumbers
    expected = real(*bare.args, **bare.options)
    if expected is None and args and type(args[0]) is rooms.Room:
        args[0].open()  # it writes to that array
    elif expected is not None and (real in _OF_THE_SHAPE or not bare.is_needed_for(expected)):
        return rooms.with_room(expected, ())
    try:
        result = _follow(real, args, options)
    except CannotFollow:
        raise
    except Exception as error:
        if not bare.is_exact:
            raise
        what = f"{real.__name__}() needs bare floats here ({str(error)[:200].strip()})."
        raise refusal(what, OWN_RULE) from error
    if expected is None and args:
        return bare.reconciled(real, bare.args[0], args[0], in_place=True)
    same = [x for x, y in zip(args, bare.args) if y is expected and type(x) is NumberArray]
    return same[0] if same else _wrapped(bare.reconciled(real, expected, result))


def _follow(real: Any, args: Any, options: dict[str, Any]) -> Any:
    """Calculate on the Values: by a rule of ours, or else by the function's own code."""
    pretence, ufunc = current_pretence.get(), getattr(real, "__self__", real)
    args = [object if _asks_for_floats(x) else x for x in args]
    options = {name: object if _asks_for_floats(x) else x for name, x in options.items()}
    home = str(getattr(real, "__module__", ""))
    is_numpys = not home.startswith("scipy") or ".linalg" in home  # which must see the true dtype
    if pretence:
        pretence.inside_numpy += is_numpys
    try:
        if isinstance(ufunc, np.ufunc):
            method = "__call__" if ufunc is real else real.__name__
            return apply_ufunc(ufunc, method, *map(_opened, args), **options)
        rule, names, most = _rule_for(real)
        if rule and len(args) <= most and names.issuperset(options):
            return rule(*map(_opened, args), **options)
        if real is np.asarray_chkfinite:
            real = np.asarray
        return getattr(real, "_implementation", real)(*map(_wrapped, args), **options)
    finally:
        if pretence:
            pretence.inside_numpy -= is_numpys


def _asks_for_floats(x: Any) -> bool:
    is_dtype = isinstance(x, type | np.dtype) or (type(x) is str and x in np.sctypeDict)
    return is_dtype and np.dtype(x) == float


@cache
def _rule_for(function: Any) -> tuple[Any, set[str], int]:
    """With the keywords that it knows, and the number of its other arguments."""
    home = ".".join((getattr(function, "__module__", None) or "numpy").split(".")[:2])
    if (rule := RULES.get(home, {}).get(function.__name__)) is None:
        return None, set(), 0
    code = rule.__code__
    return rule, {*code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]}, code.co_argcount


class NumberArray(np.ndarray[Any, Any]):
    """An array of objects whose ufuncs, functions and methods are those of an array of floats."""

    holds_values = True
    __pandas_priority__ = floats.ForPandas()

    def __array_finalize__(self, _: Any) -> None:
        if not is_of_objects(self):  # NumPy has converted it, so it has nothing to pass for
            self.__class__ = rooms.Room  # type: ignore[assignment]
        elif pretence := current_pretence.get():
            pretence.arrays.append(ref(self))

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        return by_ufunc(ufunc, method, *inputs, **options)

    def __array_function__(self, function: Any, _: Any, args: Any, options: Any) -> Any:
        return call(function, *args, **options)

    @property
    def dtype(self) -> Any:
        """NumPy's own steps expect objects to stay so."""
        pretence = current_pretence.get()
        return np.dtype(float) if pretence and not pretence.inside_numpy else super().dtype

    real: Any = property(lambda self: self)  # for objects, NumPy 2.6 has ufuncs that floats lack
    imag: Any = property(lambda self: np.zeros(self.shape))

    def __getitem__(self, index: Any) -> Any:
        found = _get(self, index)
        is_ready = type(found) is NumberArray or not (pretence := current_pretence.get())
        return found if is_ready or id(found) in pretence.numpys else _item(found)

    def __iter__(self) -> Any:
        return map(_item, self.flat) if self.ndim == 1 else super().__iter__()

    def __setitem__(self, index: Any, x: Any) -> None:
        super().__setitem__(index, rooms.live(x))

    def copy(self, order: Any = "C") -> Any:
        return _opened(self).copy(order).view(NumberArray)

    def item(self, *index: Any) -> Any:
        return _item(super().item(*index), numpys=False)

    def tolist(self) -> Any:
        items = np.frompyfunc(partial(_item, numpys=False), 1, 1)(_opened(self)[None])
        return items.tolist()[0]


def _of_its_memory(name: str) -> property:
    """Code that believes the dtype, and asks for this, would hand pointers to C as floats."""

    def get(array: Any) -> Any:
        if array.dtype != object:
            raise refusal("Compiled code needs the bare floats of an array.", OWN_RULE)
        return getattr(np.ndarray, name).__get__(array)

    return property(get)


def _followed(name: str) -> Function:
    method = getattr(np.ndarray, name)
    return lambda self, *args, **options: call(method, self, *args, **options)


for _name in "sum mean var std argmax argmin argsort sort dot round astype tobytes".split():
    setattr(NumberArray, _name, _followed(_name))
for _name in "flags", "ctypes", "data":
    setattr(NumberArray, _name, _of_its_memory(_name))


def by_ufunc(ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
    return call(ufunc if method == "__call__" else getattr(ufunc, method), *inputs, **options)


def number_array(objects: Any) -> Any:
    return objects.view(NumberArray)


def _item(x: Any, numpys: bool = True) -> Any:
    """A number as it comes out of an array of floats."""
    pretence = current_pretence.get()
    if not pretence or (numpys and id(x) in pretence.numpys) or pretence.inside_numpy:
        return x
    if isinstance(x, Node):
        return pretence.as_kind(x, numpys) if floats.passes(x) else x
    return (np.float64 if numpys else float)(x) if type(x) in (float, int) else x


def _opened(x: Any) -> Any:
    return x.view(np.ndarray) if type(x) is NumberArray or type(x) is rooms.Room else x


def _wrapped(x: Any) -> Any:
    if type(x) is np.ndarray:
        return x.view(NumberArray) if x.dtype == object else x
    if isinstance(x, tuple) and any(type(part) is np.ndarray for part in x):
        return tuple.__new__(type(x), map(_wrapped, x))
    return [*map(_wrapped, x)] if type(x) is list and holds_numbers(x) else x


def release(references: list[Any]) -> None:
    """After a call, make the arrays that it left behind into arrays of floats."""
    arrays = [x for reference in references if type(x := reference()) is NumberArray]
    owners = Counter(id(rooms.owner_of(x)) for x in arrays)
    for array in arrays:  # two views of one must stay so
        if array.base is not None and owners[id(rooms.owner_of(array))] == 1:
            items = _opened(array).ravel().tolist()
            are_spent = all(floats.is_spent(x) for x in items if isinstance(x, Node))
            if are_spent and {*map(type, items := [*map(plain, items)])} <= {float}:
                numbers = np.array(items, float)
                rooms.refill(array, rooms.Room, numbers.dtype, numbers.tobytes())
