"""A traced array has the dtype that NumPy gives it, and so the same numbers and errors."""

import warnings

import numpy as np
import pytest

from autograd import jit
from tests.compiling import picture

# Each makes an array `o`, which is then written to. These compile for ints and for floats.
PROGRAMS = """
o = np.zeros_like(a)
o = np.full_like(a, 2.5)
o = np.full(2, a[0])
o = np.zeros(2); o[1] = a[1]
o = a * 1; o += 2
o = a > 1; o[0] = 5; o = o + 0
o = a.copy(); o.fill(2.5)
o = a.copy(); np.put(o, 1, 2.5)
o = a.astype(float)
o = np.float64(a * 1)
o = np.clip(a, 0, 2)
o = a.clip(0, 2.5)
o = np.maximum(a, 2)
o = np.maximum.accumulate(a)
o = np.round(a)
o = np.cumsum(a)
o = np.sign(a)
o = a // 2 + a % 2
o = np.concatenate([a, [0.5]])
o = np.concatenate([a, [1]])
o = np.where(a > 1, a, 0.5)
o = np.where(a > 1, 1, 0)
o = np.outer(a, a).mean(axis=0)
o = np.outer(a, a).var(axis=0)
o = np.outer(a, a).max(axis=1)
o = a[0] * np.array([1, 2])
o = np.array([a.max(), a.sum(), a @ a, np.minimum(a[0], 2)])
o = np.array([np.median(a), a.mean(), a.std()])
o = np.diff(a)
o = np.sort(a)
""".strip().splitlines()
MAY_NOT_COMPILE = """
o = a * 1; o += 0.5
o = a.copy(); np.add.at(o, [1], 0.5)
o = a.round()
o = np.round(a * 7, -1)
o = np.sqrt(a)
o = a.astype(np.int8) * 100
o = (a * 100).astype(np.uint8)
o = np.zeros_like(a, np.float32) + 0.1
o = np.gradient(a)
o = np.average(np.outer(a, a), axis=0, weights=a)
o = np.array([np.linalg.norm(a), np.dot(a, a), np.count_nonzero(a), np.ptp(a)])
o = np.cumsum(a, dtype=int)
o = np.reciprocal(a + 1)
o = np.floor(a)
o = ~a
o = a - a[::-1]
""".strip().splitlines()


def outcome(f, a):
    try:
        return picture(f(a))
    except TypeError as error:
        return str(error)


@pytest.mark.parametrize("program", PROGRAMS + MAY_NOT_COMPILE)
def test_an_array_has_the_dtype_that_numpy_gives_it(program):
    exec(f"def f(a): {program}; o[-1] = 1.7 * a[1]; return o", names := {"np": np})
    for dtype in int, float, np.uint8, bool, np.float32:
        compiled, must_compile = jit(names["f"]), dtype in (int, float) and program in PROGRAMS
        with warnings.catch_warnings(action="error" if must_compile else "ignore"):
            for a in np.array([[1, 3, 2], [0, 1, 3]], dtype):
                assert outcome(compiled, a) == outcome(names["f"], a), dtype
