"""`numpy.linalg` on Values. Pivots go by the bare numbers: any choice gives the same function."""

from collections.abc import Callable
from math import prod
from typing import Any

import numpy as np
from numpy.linalg import LinAlgError

from autograd import ops
from autograd.errors import refusal
from autograd.foreign.elimination import Rows, eliminate
from autograd.foreign.ufuncs import holds_numbers
from autograd.operation import plain


def _for_each(function: Callable[..., Any], a: Any, *others: Any) -> Any:
    """`function` of the rows of each square matrix in the stack `a`, and of each of `others`."""
    if (a := np.array(a, dtype=object)).ndim < 2 or a.shape[-1] != a.shape[-2]:
        raise LinAlgError(f"The matrix must be square, but its shape is {a.shape}.")
    stack = np.broadcast_shapes(*[x.shape[:-2] for x in (a, *others)])
    arrays = [np.broadcast_to(x, stack + x.shape[-2:]) for x in (a, *others)]
    found = np.array(
        [function(*[x[i].tolist() for x in arrays]) for i in np.ndindex(stack)], object
    )
    return found.reshape(stack + found.shape[1:])[()]


def _factors(rows: Rows) -> list[Any]:
    """Numbers whose product is the determinant, with its slopes even where it is singular."""
    factors, size = [], len(rows)
    while size > 3:
        i, j = max(np.ndindex(size, size), key=lambda at: abs(plain(rows[at[0]][at[1]])))
        if plain(rows[i][j]) == 0:
            break
        pivot = (top := rows.pop(i)).pop(j)
        ratios = [row.pop(j) / pivot for row in rows]
        rows = [[x - ratio * y for x, y in zip(row, top)] for ratio, row in zip(ratios, rows)]
        factors.append(-pivot if (i + j) % 2 else pivot)
        size -= 1
    # Past 6 rows of zeros, the first six derivatives are zero too.
    return [*factors, _by_minors(rows) if size <= 6 else 0.0]


def _by_minors(rows: Rows) -> Any:
    if len(rows) < 2:
        return rows[0][0] if rows else 1.0
    minors = [_by_minors([row[:j] + row[j + 1 :] for row in rows[1:]]) for j in range(len(rows))]
    return ops.dot(rows[0], [-minor if j % 2 else minor for j, minor in enumerate(minors)])


def _solve(rows: Rows, sides: Rows) -> Rows:
    if len(sides) != len(rows):
        raise ValueError(f"solve() has {len(rows)} equations, but {len(sides)} right-hand sides.")
    if (solution := eliminate(rows, sides, ops.dot)) is None:
        raise LinAlgError("Singular matrix")
    return solution


def _cholesky(rows: Rows) -> Rows:
    for i, row in enumerate(rows):
        for j in range(i + 1):
            rest = row[j] - ops.dot(row[:j], rows[j][:j])
            if i == j and not plain(rest) > 0:
                raise LinAlgError("Matrix is not positive definite")
            row[j] = ops.sqrt(rest) if i == j else rest / rows[j][j]
        row[i + 1 :] = [0.0] * (len(rows) - i - 1)
    return rows


def det(a: Any) -> Any:
    return _for_each(lambda rows: prod(_factors(rows)), a)


def slogdet(a: Any) -> Any:
    def both(rows: Rows) -> list[Any]:
        factors = _factors(rows)
        return [prod(map(ops.sign, factors)), ops.total(ops.log(abs(x)) for x in factors)]

    return type(np.linalg.slogdet([[1]]))(*np.moveaxis(_for_each(both, a), -1, 0))


def solve(a: Any, b: Any) -> Any:
    b = np.array(b, dtype=object)
    return _for_each(_solve, a, b[:, None])[..., 0] if b.ndim == 1 else _for_each(_solve, a, b)


def inv(a: Any) -> Any:
    return _for_each(lambda rows: _solve(rows, np.eye(len(rows)).tolist()), a)


def cholesky(a: Any) -> Any:
    return _for_each(_cholesky, a)


def lstsq(a: Any, b: Any, rcond: float | None = None) -> Any:
    if holds_numbers(a):
        raise refusal("lstsq() can be followed only in b.", "Use solve(a.T @ a, a.T @ b).")
    a, b = np.array(a, dtype=float), np.array(b, dtype=object)
    rcond = np.finfo(float).eps * max(a.shape) if rcond is None else rcond
    _, _, rank, singular_values = np.linalg.lstsq(a, np.zeros(len(a)), rcond)
    x = np.linalg.pinv(a, rcond) @ b
    squares = np.atleast_1d(((a @ x - b) ** 2).sum(axis=0))
    return x, squares if len(a) > rank == a.shape[1] else np.empty(0), rank, singular_values
