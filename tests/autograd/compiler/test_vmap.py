import math
import pickle
import random
import subprocess
import sys
import warnings
from types import SimpleNamespace

import llvmlite.binding as llvm
import numpy as np
import pytest

import autograd
from autograd import DomainError, UndefinedDerivative, Value, grad, value_and_grad, vmap, where
from autograd.compiler import mapping
from autograd.compiler.codegen import machine
from autograd.compiler.plan.steps import Dense, Map
from autograd.compiler.runtime import rows
from tests.compiling import Counted, each_width  # noqa: F401

pytestmark = pytest.mark.filterwarnings("error")

rng = np.random.default_rng(0)


@pytest.mark.usefixtures("each_width")
@pytest.mark.parametrize("columns", [1, 2, 3, 8, 19, 67])
def test_any_number_of_rows_and_columns(columns):
    f = Counted(lambda x, y: (x[::-1] * y, x.sum()))
    compiled = vmap(f)
    for count in 1, 0, 2, 7, 128, 129, 1000:
        X, y = rng.normal(size=(count, columns)), rng.normal(size=count)
        products, sums = compiled(X, y)
        np.testing.assert_array_equal(products, X[:, ::-1] * y[:, None])
        np.testing.assert_allclose(sums, X.sum(axis=1), atol=1e-14)
    assert f.calls == 1


def test_rows_are_shared_out_among_threads_and_calls(monkeypatch):
    monkeypatch.setattr(rows, "MOST_IN_PIECE", 2000)
    monkeypatch.setattr(rows, "cores", lambda: 3)
    xs = rng.normal(size=10_001)
    xs[[5, 7000, -1]] = 0
    identity = vmap(value_and_grad(lambda x: x.relu() - (-x).relu()))
    np.testing.assert_array_equal(identity(xs), [xs, np.ones_like(xs)])


def test_arrays_of_any_type_and_layout():
    compiled, X = vmap(lambda x: x[0] - 2 * x[1]), np.arange(12.0).reshape(6, 2)
    others = [X.astype(dtype) for dtype in (int, np.int8, ">f8", bool)]
    for other in (
        *others,
        X[::-2],
        np.asfortranarray(X),
        X.tolist(),
        ((1, 2), (3, 4)),
        np.broadcast_to(X[1], (9, 2)),
    ):
        np.testing.assert_array_equal(compiled(other), np.array(other, float) @ [1, -2])


def test_axes_keywords_and_containers():
    X, c = rng.normal(size=(3, 5)), rng.normal(size=3)
    np.testing.assert_allclose(vmap(lambda x, c, k: k * x @ c, (1, None))(X, c, k=2), 2 * c @ X)
    found = vmap(
        lambda row: {"sum": row["a"] + row["b"][1], "sign": row["a"] > 1, "both": [1, row["a"]]}
    )({"a": [1, 2], "b": (c[:2], np.array([10, 20]))})
    assert found["sum"].tolist() == [11, 22] and found["both"].tolist() == [[1, 1], [1, 2]]
    assert found["sign"].dtype == bool and found["sign"].tolist() == [False, True]


@pytest.mark.parametrize(
    ("args", "in_axes", "message"),
    [
        (([1, 2], [1, 2, 3]), 0, r"\[2, 3\]"),
        (([1, 2], 3.0), 0, "put None in its place"),
        (([1, 2], [1, 2]), (0,), "1 entries"),
        (([1, 2], [1, 2]), None, "one or more"),
        (([[1], [1, 2]], [1, 2]), 0, "equally long"),
        ((np.ma.masked_equal([1, 2], 1), [1, 2]), 0, "masked"),
    ],
)
def test_bad_arguments(args, in_axes, message):
    with pytest.raises(ValueError, match=message):
        vmap(lambda x, y: x + y, in_axes)(*args)


def test_only_the_rows_that_fail_go_to_the_engine():
    f = Counted(lambda x: autograd.tanh(x * x))
    assert vmap(f)([1e200, 0.0, 1.0, -1e200]) == pytest.approx([1, 0, np.tanh(1), 1])
    assert f.calls == 1 + 2
    with pytest.raises(DomainError, match=r"log\(-2\)"):
        vmap(autograd.log)([1, -2, -3])
    with pytest.raises(UndefinedDerivative):
        vmap(grad(abs))([1, 0])


@pytest.fixture(params=["side by side", "one by one"])
def each_way(request, monkeypatch):
    if request.param == "side by side":
        monkeypatch.setattr(mapping, "COMPILING", 0)
    else:
        monkeypatch.setattr(mapping, "SHORT", 0)


def one_by_one(f, *columns):
    return np.array([f(*row) for row in zip(*columns)])


def halvings(x):
    count = 0
    while x > 1:
        x, count = x / 2, count + 1
    return count


@pytest.mark.usefixtures("each_way", "each_width")
def test_rows_go_their_own_ways_at_a_branch():
    def bent(x):
        return x * x if x > 1 else 3 * x if x > -1 else autograd.log(-x)

    compiled = vmap(f := Counted(grad(bent)))
    for count in 1000, 1, 13:
        xs = rng.normal(size=count) * 2
        np.testing.assert_allclose(compiled(xs), np.select([xs > 1, xs > -1], [2 * xs, 3], 1 / xs))
    assert f.eager == 3
    with pytest.raises(UndefinedDerivative):
        compiled(np.array([0.0, 5.0, 1.0]))
    xs = rng.uniform(0, 100, 500)
    np.testing.assert_array_equal(vmap(halvings)(xs), one_by_one(halvings, xs), strict=True)


def test_too_many_paths_are_right_after_one_warning():
    compiled, rows = vmap(lambda t: [n * 0.5 for n in range(100)][t]), rng.permutation(100)
    with pytest.warns(RuntimeWarning, match=r"test_vmap.py.*take\(table, t\)") as caught:
        assert compiled(rows).tolist() == compiled(rows).tolist() == (rows / 2).tolist()
    assert len(caught) == 1


@pytest.mark.usefixtures("each_way")
@pytest.mark.parametrize(
    ("f", "rows"),
    [
        (lambda x: where(~(x > 1), 10 * x, x), np.array([3.0, 0.5])),
        (lambda x: ~(x > 1), np.array([3.0, 0.5])),
        (lambda x: x + x, np.array([True, False])),
        (lambda x: x + x, [True, False]),
        (lambda x: x[0] + x[1], np.array([[True, True], [False, False]])),
        (lambda n: n // 2 - n % 3, np.arange(-5, 6)),
        (lambda n: 3**n % 10, [2, 33, 40]),
        (lambda n: 2**n, [3, -1]),
        (lambda n: 3**n + (-n) ** 3, np.arange(33)),
        (lambda n: n % 10, np.array([7, 2**53 + 1])),
        (lambda n: n * n, [3, 2**31 + 1]),
        (lambda x: 0 if x < 0 else x, [-1.5, 2.5]),
        (lambda x: round(x) + math.floor(x), [0.5, 1.5, -2.5, 2.6]),
        (lambda x: 2 * x if isinstance(x, float) else 5 * x, [3.0]),
        (len, ["one", "three"]),
    ],
)
def test_whole_numbers_stay_exact_and_truths_stay_truths(f, rows):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # some may run eagerly
        np.testing.assert_array_equal(vmap(f)(rows), one_by_one(f, rows), strict=True)


def test_what_is_outside_is_read_at_each_call():
    state, offsets = SimpleNamespace(scale=2.0, on=True), np.zeros(2)
    compiled = vmap(lambda x: x * state.scale + offsets[1] if state.on else x)
    assert compiled([1.0, 2.0]).tolist() == [2, 4]
    state.scale, offsets[1] = 3.0, 0.5
    assert compiled([1.0, 2.0]).tolist() == [3.5, 6.5]
    state.on = False
    assert compiled([1.0, 2.0]).tolist() == [1, 2]


def test_writes_and_draws_happen_for_each_row_in_turn():
    def make():
        state, draws = SimpleNamespace(total=0.0), random.Random(1)

        def seldom(x):
            if x > 2:
                state.total += x
            return x + state.total

        def doubling(row):
            row[0] *= 2
            return row[0]

        return state, [seldom, lambda x: x + draws.random(), doubling]

    (state, ours), (expected_state, theirs) = make(), make()
    for f, g, shape in zip(ours, theirs, [(6,), (6,), (3, 2)]):
        rows, same = (np.array([1.0, 2, 3, 1, 4, 0]).reshape(shape) for _ in "ab")
        with warnings.catch_warnings():
            warnings.simplefilter("ignore" if len(shape) > 1 else "error")
            for compiled in [vmap(f)] * 2:
                assert compiled(rows).tolist() == one_by_one(g, same).tolist()
        assert (rows == same).all()
    assert state == expected_state


def test_a_write_in_a_row_that_went_to_the_engine_reaches_the_later_rows():
    state = SimpleNamespace(failures=0.0)

    def f(x):
        try:
            return 1 / x + state.failures
        except ZeroDivisionError:
            state.failures += 1
            return 0.0

    assert vmap(f)([1.0, 0.0, 1.0, 0.0, 0.5]).tolist() == [1, 0, 2, 0, 4]


def test_gradients_flow_back_to_the_values_outside():
    w = Value(3.0)
    slopes = vmap(grad(lambda x: autograd.sin(w * x)))([0, 0.1])
    ((w - 1) ** 2 + sum((s - 1) ** 2 for s in slopes)).backward()
    assert w.grad == pytest.approx(11.234468)


def test_it_pickles():
    assert pickle.loads(pickle.dumps(vmap(halvings)))([5.0, 0.5]).tolist() == [3, 0]


@pytest.mark.usefixtures("each_way")
def test_a_long_simulation_for_each_row():
    def orbit(v):
        x = v[0]
        for _ in range(2000):
            x = x + 1e-3 * np.sin(x) * v[1]
        return x

    starts = rng.normal(size=(19, 2))
    np.testing.assert_allclose(vmap(f := Counted(orbit))(starts), orbit(starts.T), 1e-12)
    assert f.eager == 1


def test_a_branch_on_what_is_shared_compiles():
    w = Value(1.0)
    compiled = vmap(lambda x, c: w.data * x if c > w else x + w.data, (0, None))
    assert compiled([1, 2], 2).tolist() == [1, 2] and compiled([1, 2], 0).tolist() == [2, 3]
    w.data = 3.0
    assert compiled([1, 2], 2).tolist() == [4, 5] and compiled([1, 2], 4).tolist() == [3, 6]


def test_a_long_chain_is_not_a_loop_for_each_link(planned):
    def chain(x):
        for _ in range(100):
            x = np.sin(x) + 0.1
        return np.floor(1000 * x) + x

    compiled, xs = vmap(chain), rng.normal(size=50)
    np.testing.assert_allclose(compiled(xs), chain(xs), 1e-14)
    assert planned and Map not in map(type, planned)


def test_it_nests():
    X = rng.normal(size=(4, 3))
    np.testing.assert_array_equal(vmap(vmap(lambda x: 2 * x))(X), 2 * X)
    assert grad(lambda c: vmap(lambda x: c * x)([1, 2, 3]).sum())(1.0) == 6


@pytest.mark.usefixtures("each_width")
@pytest.mark.parametrize("shape", [(4, 6), (9, 17), (37, 5), (1, 600)])
def test_dense_layers_are_found_in_any_function(shape, planned):
    def f(x, W, b):
        hidden = [autograd.tanh(autograd.dot(row, x, bias)) for row, bias in zip(W, b)]
        return [autograd.dot(hidden, column, x[0]) for column in W.T[:7]]

    X, W, b = rng.normal(size=(21, shape[1])), rng.normal(size=shape), rng.normal(size=shape[0])
    compiled = vmap(f, (0, None, None))
    np.testing.assert_allclose(compiled(X, W, b), np.tanh(X @ W.T + b) @ W[:, :7] + X[:, :1], 1e-10)
    assert Dense in map(type, planned)


def test_the_same_text_compiles_for_arm(monkeypatch):
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    texts = []
    monkeypatch.setattr(machine, "target", machine.target._replace(width=2, registers=32))
    original = machine.Code
    monkeypatch.setattr(
        machine, "Code", lambda text, *rest: texts.append(text) or original(text, *rest)
    )
    layer = vmap(lambda x, W: [autograd.gelu(autograd.dot(row, x)) for row in W], (0, None))
    layer(np.ones((1, 8)), np.ones((8, 8)))
    arm = llvm.Target.from_triple("aarch64-unknown-linux-gnu").create_target_machine()
    assert "fmla\tv" in arm.emit_assembly(llvm.parse_assembly(texts[-1], machine.new_context()))


def test_without_the_extra_one_line_says_how_to_get_it():
    script = "import sys; sys.modules['llvmlite'] = None; from autograd import *; jit(abs)"
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.stderr.splitlines()[-1].endswith('pip install ".[fast]"')
