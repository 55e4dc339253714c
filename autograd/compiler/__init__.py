"""Scalar Python, compiled to machine code. It needs the extra ``[fast]``.

Each stage is a folder, and imports only those before it: trace, plan, codegen, runtime. On them
stand jit (calls, fallback) and vmap (mapping, batch). Other packages import from here alone.
"""

from collections.abc import Sequence
from functools import update_wrapper
from typing import Any

from autograd.errors import require
from autograd.lazy import lazy_names
from autograd.operation import Function

_FOR_NN = {
    "trace.tape": "BadExample CannotCompile Line Tape",
    "trace.capture": "culprit trace_with_leaves",
    "trace.backward": "trace_backward",
    "codegen.rule": "WEIGHTS Rule",
    "runtime.rows": "Plan RowProgram machine",
    "runtime.descent": "Descent",
}
__getattr__ = lazy_names(__name__, _FOR_NN)


def jit(f: Function) -> Any:
    """`f`, compiled. It takes and returns numbers, arrays, and lists, tuples and dicts of them.

    For a pure `f` the result agrees with the engine's to rounding, or the same error is raised.
    Python's ``if`` and ``while`` work. Values that `f` closes over are read at each call; any
    other outside state is fixed when `f` is traced. The results are plain numbers, so no gradient
    reaches those Values: differentiate inside. ``.plan(*args)`` shows what the code does.

    >>> from autograd import value_and_grad
    >>> jit(value_and_grad(lambda x: x**3 if x > 0 else -x))(2.0)
    (8.0, 12.0)
    """
    return _wrap("jit", f, require(f"{__name__}.calls", "fast").Jit(f))


def vmap(f: Function, in_axes: int | Sequence[int | None] = 0) -> Any:
    """`f`, compiled to run on each row of its arguments. The results are stacked into arrays.

    `in_axes` is the axis that holds the rows, or one such for each positional argument; None
    gives all rows the whole argument, as happens to keywords. The contract is that of `jit`,
    but a Python branch on a row's numbers cannot be compiled: use `where`. Here too the results
    are plain numbers, with no graph behind them.

    >>> from autograd import grad
    >>> vmap(grad(lambda x, c: c * x**2), in_axes=(0, None))([1, 2, 3], 10)
    array([20., 40., 60.])
    """
    return _wrap("vmap", f, require(f"{__name__}.mapping", "fast").Vmap(f, in_axes))


def _wrap(name: str, f: Function, compiler: Any) -> Any:
    if not callable(f):
        raise TypeError(
            f"{name}() takes a function, not {type(f).__name__}. "
            f"Write {name}(f)(x), not {name}(f(x))."
        )
    function: Any = update_wrapper(compiler.function(), f, updated=())
    function.plan = compiler.plan
    return function
