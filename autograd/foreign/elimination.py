"""Linear equations in any kind of number, for `find_root` and for `numpy.linalg`."""

from typing import Any

from autograd.operation import Function, plain

Rows = list[list[Any]]


def eliminate(rows: Rows, sides: Rows, dot: Function) -> Rows | None:
    """The X of ``rows @ X = sides``, or None if a pivot is 0.

    This is Crout's method, in which each entry is one ``dot(ws, xs, bias)``.
    """
    size = len(rows)
    rows = [row + side for row, side in zip(rows, sides)]
    for k in range(size):
        above = [-row[k] for row in rows[:k]]
        for row in rows[k:]:
            row[k] = dot(row[:k], above, row[k])
        best = max(range(k, size), key=lambda i: abs(plain(rows[i][k])))
        rows[k], rows[best] = rows[best], rows[k]
        if plain((top := rows[k])[k]) == 0:
            return None
        left = [-x for x in top[:k]]
        for j in range(k + 1, len(top)):
            top[j] = dot(left, [row[j] for row in rows[:k]], top[j]) / top[k]
    for k in reversed(range(size)):
        right = [-x for x in rows[k][k + 1 : size]]
        for j in range(size, len(rows[k])):
            rows[k][j] = dot(right, [row[j] for row in rows[k + 1 :]], rows[k][j])
    return [row[size:] for row in rows]
