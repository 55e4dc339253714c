"""`take`, compiled, against a plain subscript."""

import copy
import math

import numpy as np
import pytest

from autograd import Value, grad, jit, take, vmap
from tests.compiling import Counted

pytestmark = pytest.mark.filterwarnings("error")

TABLES = [
    [1.5, -2.0, 4.0],
    (3, 1, 2),
    [True, False, True],
    [0.0, -math.inf, 1.0],
    [[1.0, 2.0], [3.0, 4.0], [5.0, 6.0]],
    [([1.0], 7), ([2.0], 8), ([3.0], 9)],
    np.arange(6.0).reshape(3, 2),
    np.arange(12.0).reshape(3, 2, 2),
    [1, 2.5, True],
    ["a", "b", "c"],
    [[1.0], [], [2.0, 3.0]],
]


@pytest.mark.parametrize("table", TABLES)
def test_it_is_a_subscript(table):
    compiled = jit(lambda table, index: copy.deepcopy(take(table, index)))
    for index in 0, 2, -1, 1, -3, np.int64(1), 2.0, True:
        assert repr(compiled(table, index)) == repr(take(table, index)) == repr(table[int(index)])
    for index, error in (3, IndexError), (-4, IndexError), (0.5, TypeError), (math.nan, TypeError):
        with pytest.raises(error):
            compiled(table, index)


def test_a_row_that_is_returned_is_the_very_row():
    table, compiled = [[1.0], [2.0]], jit(take)
    with pytest.warns(RuntimeWarning, match="a copy"):
        assert all(compiled(table, index) is table[index] for index in (0, 1, 0))


def test_one_trace_serves_every_index_and_only_that_row_learns():
    table = [[Value(row + 0.25 * column) for column in range(3)] for row in range(20)]

    def step(token):
        loss = sum(v * v for v in take(table, token))
        loss.backward()
        return loss.data

    compiled = jit(f := Counted(step))
    assert [compiled(token) for token in (1, 7, 7)] == [4.8125, 157.8125, 157.8125]
    assert f.calls == 1
    for row, values in enumerate(table):
        assert [v.grad for v in values] == [{1: 2, 7: 4}.get(row, 0) * v.data for v in values]


def test_each_row_has_its_own_index():
    table, tokens = (
        np.arange(200.0).reshape(100, 2),
        np.random.default_rng(0).integers(100, size=99),
    )
    slope = grad(lambda x, token: x * x * take(table, token)[1])
    np.testing.assert_array_equal(vmap(slope)(np.ones(99), tokens), 2 * table[tokens, 1])


def test_several_indices_give_several_items():
    compiled = jit(f := Counted(lambda table, indices: np.array(take(table, indices))))
    table = np.arange(20.0).reshape(10, 2)
    for indices in [3, 1, 3], [9, 0, -2]:
        np.testing.assert_array_equal(compiled(table, np.array(indices)), table[indices])
        np.testing.assert_array_equal(compiled(table.tolist(), indices), table[indices])
    assert f.calls == 2


def move(rows, token):
    take(rows, token)[0].data += 1


def replace(rows, token):
    take(rows, token)[1] = Value(5.0)


def read_grad(rows, token):
    return take(rows, token)[0].grad


def move_original(rows, token):
    row = take(rows, token)
    rows[1][0].data += 1
    return row[0].data


def replace_original(rows, token):
    row = take(rows, token)
    rows[1][1] = Value(5.0)
    return row[1].data


@pytest.mark.parametrize("f", [move, replace, read_grad, move_original, replace_original])
def test_what_it_gives_is_the_very_item(f):
    def run(f):
        rows = [[Value(n), Value(-n)] for n in range(3)]
        rows[1][0].grad = 0.5
        return repr(([f(rows, token) for token in (1, 2, 1)], rows))

    with pytest.warns(RuntimeWarning, match="plain subscript"):
        assert run(jit(f)) == run(f)
