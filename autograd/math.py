"""Python's `math`, for Values too. On plain numbers each function is the original.

>>> from autograd import Value, math
>>> x = Value(8.0)
>>> math.log(x, 2).backward()
>>> round(x.grad, 4), math.log(8, 2)
(0.1803, 3.0)
"""

import math
from typing import TYPE_CHECKING, Any

from autograd.formulas import MATH
from autograd.operation import TABLE, Function, Number


def _extended(name: str) -> Function:
    original, ours, row = getattr(math, name), MATH[name], TABLE.get(name)

    def of_one(x: Any, /) -> Any:
        if type(x) is not float and isinstance(x, Number):
            return x._unary(row)  # type: ignore[arg-type]
        return original(x)

    def logarithm(x: Any, /, *base: Any) -> Any:
        if base:
            return of_any(x, *base)
        return x._unary(row) if isinstance(x, Number) else original(x)  # type: ignore[arg-type]

    def of_any(*xs: Any, **options: Any) -> Any:
        for x in xs:
            if isinstance(x, Number):
                return ours(*xs, **options)
        return original(*xs, **options)

    def of_iterables(*iterables: Any) -> Any:
        lists = [*map(list, iterables)]
        return (ours if any(isinstance(x, Number) for xs in lists for x in xs) else original)(
            *lists
        )

    special: dict[str, Function] = {"log": logarithm, "fsum": of_iterables, "dist": of_iterables}
    function = special.get(name, of_one if row and row.arity == 1 else of_any)
    function.__name__ = function.__qualname__ = name
    function.__doc__ = original.__doc__
    return function


__all__ = [name for name in vars(math) if name[0] != "_"]
globals().update({n: _extended(n) if n in MATH else getattr(math, n) for n in __all__})

if TYPE_CHECKING:

    def __getattr__(name: str) -> Any: ...
