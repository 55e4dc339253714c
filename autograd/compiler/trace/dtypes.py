"""In a trace, an array of objects stands for one of floats, ints or truths, and must act as that.

NumPy has the last word. Each of its calls is made on the examples first; then on the symbols, by
the substitute that `grad` uses; and this result takes on the types of that one.
"""

from collections.abc import Callable, Iterator
from functools import partial
from types import GeneratorType
from typing import Any

import numpy as np

from autograd.compiler.trace.kinds import FLOATS
from autograd.compiler.trace.lines import TAKEN, recording, refuse
from autograd.compiler.trace.mixed import LADDER, Mixed, highest
from autograd.compiler.trace.symbols import Symbol, kind_of
from autograd.context import current_pretence
from autograd.engine import Value
from autograd.floats import passes
from autograd.foreign import number_array
from autograd.foreign.ufuncs import is_of_objects
from autograd.operation import Function, is_number, plain
from autograd.structure import take

# A symbol may be stored in what these make.
_MAKERS = {"array", "eye", "identity", "zeros", "ones", "empty", "full"}
_MAKERS |= {"zeros_like", "ones_like", "empty_like", "full_like"}
_SETTINGS = float, int, np.generic, str, type, np.dtype, slice, range, type(None), type(...)


class _NoExample(Exception):
    """It is a true array of objects, or a function that must not be called twice."""


def follow(real: Function, ours: Function, /, *args: Any, **options: Any) -> Any:
    """What `ours` gives, with the types and the errors of `real`."""
    recording.get().take_stock()
    given = _mapped(lambda x: x, [args, options])  # with each generator run through
    parts = [*_parts(given)]
    arrays = [x for x in parts if is_of_objects(x)]
    if not arrays and not any(isinstance(x, Symbol | Value) for x in parts):
        made = real(*given[0], **given[1])
        has_room = getattr(real, "__name__", "") in _MAKERS and made.dtype == float
        return array_of(as_kind(np.float64, made)) if has_room else as_traced(made)
    try:
        examples, expected = _rehearse(real, given, [x for x in parts if type(x) is Mixed])
    except _NoExample:
        args, options = _mapped(partial(_lent, False), given)
        return as_traced(ours(*args, **options))
    counts = np.asarray(next(_parts(expected), 0)).dtype.kind in "iuf"  # truths are then 0 and 1
    kinds = [*map(kind_in, arrays)]
    args, options = _mapped(partial(_lent, counts), given)
    result = ours(*args, **options)
    for array, kind in zip(arrays, kinds):  # it may have written to one
        if not _holds_only(kind, array):
            np.asarray(array)[...] = as_kind(kind, array)
    pairs = zip(parts, _parts(examples))
    same = [x for x, example in pairs if example is expected and isinstance(x, np.ndarray)]
    return same[0] if same else _like(expected, result)


def _rehearse(real: Function, given: Any, mixed: list[Mixed]) -> tuple[Any, Any]:
    """The examples, and NumPy's result. If it matters that all may be ints, this branches."""

    def on_examples(rung: str) -> tuple[Any, Any]:
        examples = _mapped(partial(_example, rung), given)
        with np.errstate(all="ignore"):
            return examples, real(*examples[0], **examples[1])

    found = on_examples("high")
    if mixed and np.asarray((other := on_examples("low"))[1]).dtype != np.asarray(found[1]).dtype:
        return found if highest([x.rung for x in mixed]) else other
    return found


def _mapped(function: Callable[[Any], Any], tree: Any) -> Any:
    if isinstance(tree, list | tuple | GeneratorType):
        return (tuple if isinstance(tree, tuple) else list)([_mapped(function, x) for x in tree])
    if type(tree) is dict:
        return {key: _mapped(function, x) for key, x in tree.items()}
    return function(tree)


def _parts(tree: Any) -> Iterator[Any]:
    if type(tree) in (list, tuple, dict):
        for item in tree.values() if type(tree) is dict else tree:
            yield from _parts(item)
    else:
        yield tree


def _lent(counts: bool, x: Any) -> Any:
    """As the substitutes expect it."""
    if not is_of_objects(x):
        return x
    return number_array(as_kind(np.intp, x) if counts and kind_in(x) is np.bool_ else x)


def _example(rung: str, x: Any) -> Any:
    if isinstance(x := plain(x) if isinstance(x, Value) else x, Symbol):
        return (LADDER[getattr(x, rung)] if type(x) is Mixed else x.kind)(x.number)
    if not isinstance(x, np.ndarray):
        if not isinstance(x, _SETTINGS) and x is not np._NoValue:
            raise _NoExample
        return x
    if x.dtype != object:
        return x.copy("K")
    if not issubclass(kind := kind_in(x), np.number | np.bool_) or not _holds_only(kind, x):
        raise _NoExample
    numbers = [y.number if isinstance(y, Symbol) else y for y in map(plain, x.flat)]
    return np.array(numbers, kind).reshape(x.shape)


def _like(expected: Any, x: Any) -> Any:
    if type(x) in (list, tuple) and type(expected) is type(x):
        return type(x)(map(_like, expected, x))
    if not isinstance(expected, np.ndarray):
        is_typed = isinstance(expected, float | int | np.number | np.bool_)
        return as_kind(type(expected), x) if is_typed and is_number(x) else x
    if expected.dtype.kind not in "biuf" or isinstance(x, Value):
        return as_traced(x)
    if (x := np.asarray(x)).dtype != object and expected.dtype != float:
        return x.astype(expected.dtype, copy=False)
    kind = expected.dtype.type
    is_right = x.dtype == object and _holds_only(kind, x)
    return array_of(x if is_right else as_kind(kind, x))


def as_traced(x: Any) -> Any:
    """`x`, in which each array of objects that holds floats stands for one of float64."""
    if type(x) is tuple:
        return tuple(map(as_traced, x))
    if type(x) is list or type(x) is dict:
        for key in x if type(x) is dict else range(len(x)):
            x[key] = as_traced(x[key])
    if not is_of_objects(x) or isinstance(x, TracedArray):
        return x
    items = np.asarray(x)
    if items.flags.writeable and all(is_number(y) and kind_of(y) in FLOATS for y in items.flat):
        items[...] = as_kind(np.float64, x)
    return array_of(x)


def array_of(objects: Any) -> Any:
    return objects.view(TracedArray)


def kind_in(array: Any) -> type:
    """The type that the numbers of an array of objects stand for."""
    return _kind(next(np.asarray(array).flat, np.float64()))


def _kind(x: Any) -> type:
    if isinstance(x, Symbol) and type(x) is not Mixed:
        return x.kind
    return np.float64 if isinstance(x, Value) else type(x)


def _holds_only(kind: type, array: Any) -> bool:
    return {kind}.issuperset(map(_kind, np.asarray(array).flat))


def as_kind(kind: type, x: Any) -> Any:
    """A number or an array, as it would be in an array of that type. A Value stays a Value."""
    if isinstance(x, np.ndarray | list | tuple):
        x = np.asarray(x, object)
        return np.fromiter((as_kind(kind, y) for y in x.flat), object, x.size).reshape(x.shape)
    if not isinstance(x, Value):
        return x.as_kind(kind) if isinstance(x, Symbol) else kind(x)
    pretence = current_pretence.get()
    return pretence.as_kind(x, kind is not float) if pretence and passes(x) else x


def by_ufunc(ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
    def ours(*inputs: Any, **options: Any) -> Any:
        """A symbol goes in an array, so that it does not bring NumPy back here."""
        own = [number_array(np.array(x, object)) if isinstance(x, Symbol) else x for x in inputs]
        result = getattr(ufunc, method)(*own, **options)
        return result[()] if isinstance(result, np.ndarray) else result

    if "vectorized" in ufunc.__name__:  # it calls the user's function, which must run once
        return follow(_no_example, ours, *inputs, **options)
    return follow(getattr(ufunc, method), ours, *inputs, **options)


def _no_example(*_: Any, **__: Any) -> None:
    raise _NoExample


def _as_index(index: Any) -> Any:
    """An array of traced truths is a mask, and one of traced ints holds indices. These branch."""
    if type(index) is tuple:
        return tuple(map(_as_index, index))
    return np.asarray(index).astype(kind_in(index)) if is_of_objects(index) else index


class TracedArray(np.ndarray):
    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        return by_ufunc(ufunc, method, *inputs, **options)

    def __array_function__(self, function: Any, _: Any, args: Any, options: Any) -> Any:
        return follow(function, function, *args, **options)

    def __getitem__(self, index: Any) -> Any:
        first, *rest = index if type(index) is tuple and index else (index,)
        if self.ndim and all(type(x) in (int, slice) for x in rest):
            if isinstance(first, Symbol) and len(self) in TAKEN and first.kind in (int, np.intp):
                return first._take(super().__getitem__((slice(None), *rest)))
            if is_of_objects(first) and first.ndim == 1 and kind_in(first) is np.intp:
                rows = super().__getitem__((slice(None), *rest))
                return array_of(np.array([take(rows, x) for x in first], object))
        return super().__getitem__(_as_index(index))

    def __setitem__(self, index: Any, x: Any) -> None:
        kind = next((_kind(y) for y in np.asarray(self).flat), object)
        is_typed = issubclass(kind, np.number | np.bool_)
        super().__setitem__(_as_index(index), as_kind(kind, x) if is_typed else x)

    def fill(self, x: Any) -> None:
        self[...] = x

    def tolist(self) -> Any:
        return _mapped(_as_python, super().tolist())

    def tobytes(self, *_: Any) -> Any:
        refuse("It takes the bytes of an array. For a key, use a tuple of ints.")


def _as_python(x: Any) -> Any:
    return x.item() if issubclass(_kind(x), np.generic) and not isinstance(x, Value) else x


def _followed(name: str) -> Function:
    def method(array: Any, *args: Any, **options: Any) -> Any:
        return getattr(array, name)(*args, **options)

    return lambda *args, **options: follow(method, method, *args, **options)


for _name in "mean var std round put dot astype item".split():
    setattr(TracedArray, _name, _followed(_name))
