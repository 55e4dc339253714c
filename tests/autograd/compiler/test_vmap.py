import subprocess
import sys

import llvmlite.binding as llvm
import numpy as np
import pytest

import autograd
from autograd import DomainError, UndefinedDerivative, Value, grad, value_and_grad, vmap, where
from autograd.compiler.codegen import machine
from autograd.compiler.runtime import rows, threads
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
    monkeypatch.setattr(rows, "PIECE", 10)
    monkeypatch.setattr(rows, "WORK_PER_THREAD", 10)
    monkeypatch.setattr(rows, "WORK_PER_CALL", 20_000)
    monkeypatch.setattr(threads, "cores", lambda: 3)
    xs = rng.normal(size=10_001)
    xs[[5, 7000, -1]] = 0
    identity = vmap(value_and_grad(lambda x: x.relu() - (-x).relu()))
    np.testing.assert_array_equal(identity(xs), [xs, np.ones_like(xs)])


def test_arrays_of_any_type_and_layout():
    compiled, X = vmap(lambda x: x[0] - 2 * x[1]), np.arange(12.0).reshape(6, 2)
    others = [X.astype(dtype) for dtype in (np.float32, np.int8, ">f8", bool)]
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


def test_a_branch_on_a_row_runs_eagerly_after_one_warning():
    compiled = vmap(grad(lambda x: x * x if x > 0 else -x))
    with pytest.warns(RuntimeWarning, match=r"test_vmap.py, line \d+ .*x \* x if.*where") as caught:
        assert compiled([3, -1]).tolist() == compiled([3, -2]).tolist() == [6, -1]
    assert len(caught) == 1
    assert vmap(grad(lambda x: where(x > 0, x * x, -x)))([3, -1]).tolist() == [6, -1]


def test_a_branch_on_what_is_shared_compiles():
    w = Value(1.0)
    compiled = vmap(lambda x, c: w * x if c > w else x + w, (0, None))
    assert compiled([1, 2], 2).tolist() == [1, 2] and compiled([1, 2], 0).tolist() == [2, 3]
    w.data = 3.0
    assert compiled([1, 2], 2).tolist() == [4, 5] and compiled([1, 2], 4).tolist() == [3, 6]


def test_a_long_chain_is_not_a_loop_for_each_link():
    def chain(x):
        for _ in range(100):
            x = np.sin(x) + 0.1
        return np.floor(1000 * x) + x

    compiled, xs = vmap(chain), rng.normal(size=50)
    np.testing.assert_allclose(compiled(xs), chain(xs), 1e-14)
    assert "map" not in str(compiled.plan(xs))


def test_it_nests():
    X = rng.normal(size=(4, 3))
    np.testing.assert_array_equal(vmap(vmap(lambda x: 2 * x))(X), 2 * X)
    assert grad(lambda c: vmap(lambda x: c * x)([1, 2, 3]).sum())(1.0) == 6


@pytest.mark.usefixtures("each_width")
@pytest.mark.parametrize("shape", [(4, 6), (9, 17), (37, 5), (1, 600)])
def test_dense_layers_are_found_in_any_function(shape):
    def f(x, W, b):
        hidden = [autograd.dot(row, x, bias).tanh() for row, bias in zip(W, b)]
        return [autograd.dot(hidden, column, x[0]) for column in W.T[:7]]

    X, W, b = rng.normal(size=(21, shape[1])), rng.normal(size=shape), rng.normal(size=shape[0])
    compiled = vmap(f, (0, None, None))
    assert "dense" in str(compiled.plan(X, W, b))
    np.testing.assert_allclose(compiled(X, W, b), np.tanh(X @ W.T + b) @ W[:, :7] + X[:, :1], 1e-10)


def test_the_same_text_compiles_for_arm(monkeypatch):
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    texts = []
    monkeypatch.setattr(machine, "target", machine.target._replace(width=2, registers=32))
    monkeypatch.setattr(machine, "Code", lambda text, *_: texts.append(text))
    plan = vmap(lambda x, W: [autograd.gelu(autograd.dot(row, x)) for row in W], (0, None)).plan
    plan(np.ones((1, 8)), np.ones((8, 8)))
    arm = llvm.Target.from_triple("aarch64-unknown-linux-gnu").create_target_machine()
    assert "fmla\tv" in arm.emit_assembly(llvm.parse_assembly(texts[0], machine.new_context()))


def test_without_the_extra_one_line_says_how_to_get_it():
    script = "import sys; sys.modules['llvmlite'] = None; from autograd import *; jit(abs)"
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.stderr.splitlines()[-1].endswith('pip install ".[fast]"')
