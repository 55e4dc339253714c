"""Scalar Python, compiled to machine code. It needs the extra ``[fast]``.

Each stage is a folder, and imports only those before it: trace, plan, codegen, interpreter,
boundary, runtime. On them stand jit (calls, proof, budget) and vmap (mapping, batch). Other
packages import from here alone.
"""

from collections.abc import Sequence
from typing import Any

from autograd.lazy import lazy_names, require
from autograd.operation import Function
from autograd.transformed import Transformed

_FOR_NN = {
    "calls": "Jit warn",
    "proof": "Disproved Proof",
    "trace.lines": "BadExample Line",
    "trace.tape": "Tape",
    "trace.mirror": "Mirror",
    "trace.backward": "gradients",
    "codegen.updates": "STATE TRAINED WEIGHTS Rule",
    "runtime.routines": "Reader",
    "runtime.rows": "Plan RowProgram machine",
    "runtime.descent": "Descent",
}
__getattr__ = lazy_names(__name__, _FOR_NN)


def jit(f: Function, strict: bool = False) -> Any:
    """`f`, compiled. It does what `f` does: the same results, errors and changes, to rounding.

    What `f` reads is read at each call, and what it writes is written, so a whole training step
    compiles. What cannot be compiled, or does not repay it, runs eagerly after one warning. With
    `strict` it takes any time to compile, and raises a ValueError in place of the warning.
    ``.plan(*args)`` lists its operations.

    >>> from autograd import value_and_grad
    >>> jit(value_and_grad(lambda x: x**3 if x > 0 else -x))(2.0)
    (8.0, 12.0)
    """
    return _wrap(require(f"{__name__}.calls", "fast").Jit(f, "jit", strict), jit, f, strict)


def vmap(f: Function, in_axes: int | Sequence[int | None] = 0) -> Any:
    """`f`, compiled to run on each row of its arguments. The results are stacked into arrays.

    `in_axes` is the axis that holds the rows, or one such for each positional argument; None
    gives all rows the whole argument, as happens to keywords. The contract is that of `jit`:
    it does what a loop over the rows would do.

    >>> from autograd import grad
    >>> vmap(grad(lambda x, c: c * x**2), in_axes=(0, None))([1, 2, 3], 10)
    array([20., 40., 60.])
    """
    return _wrap(require(f"{__name__}.mapping", "fast").Vmap(f, in_axes), vmap, f, in_axes)


def _wrap(compiler: Any, transform: Function, f: Function, *options: Any) -> Any:
    compiled = Transformed.of(compiler.function(), transform, f, *options)
    compiled.plan = compiler.plan
    return compiled
