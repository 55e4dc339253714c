"""What the table tells the compiler about each operation, against the operation itself."""

from itertools import pairwise, product

import numpy as np
import pytest

from autograd.operation import TABLE
from tests.compiling import outcome

GRID = sorted({*np.arange(-4, 4.1, 0.25).tolist(), -30.0, -1e-9, 1e-9, 30.0})


@pytest.mark.parametrize("op", [op for op in TABLE.values() if op.arity in (1, 2)], ids=repr)
def test_bounds_signs_and_ends(op):
    results = {xs: outcome(op, *xs) for xs in product(GRID, repeat=op.arity)}
    defined = {xs: y for xs, y in results.items() if isinstance(y, float)}
    assert all(op.bounds[0] <= y <= op.bounds[1] for y in defined.values())
    if op.keeps_sign:
        signs = {(*np.sign(xs), np.sign(y)) for xs, y in defined.items()}
        assert len(signs) == len({each[:-1] for each in signs})
    if op.ends:
        assert all({*xs} & {*op.ends} for xs in results if op.jump and op.jump(*xs))
    if op.ends and op.arity == 1:
        for a, b in pairwise(GRID):
            assert ((a,) in defined) == ((b,) in defined) or {a, b} & {*op.ends}
