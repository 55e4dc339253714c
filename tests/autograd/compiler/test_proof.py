"""The call that traces also runs f, and a variant is kept only if it foretold what f did."""

import math
import subprocess
import sys
import warnings
from textwrap import dedent

import numpy as np
import pytest

from autograd import Value, grad, jit, vmap
from autograd.compiler.codegen import lowering
from autograd.compiler.trace import layouts
from tests.compiling import Counted, count_eager_calls, transcript

MUST_COMPILE = {
    "NumPy's not": """
        f = jit(lambda lp: -1e10 if ~np.isfinite(lp) else lp)
        g = jit(lambda x: np.where(~(np.sqrt(x) > 2), x, 0))
        h = jit(grad(lambda x: -1e10 * x if ~np.isfinite(x) else x * x))
        for x in 1.0, 9.0, 2.0, np.float64(5), np.float64(3):
            show(f(x), g(x), h(x), ~np.isnan(x))
        show(g(np.array([1.0, 9.0])), g(np.array([16.0, 2.0])))
    """,
    "two attributes on a weight": """
        ws = [Value(0.5), Value(-1.0, label="b")]
        for p in ws:
            p.m = p.v = 0.0
        @jit
        def step(x):
            (ws[0] * x + ws[1]).tanh().backward()
            for p in ws:
                p.m = 0.9 * p.m + 0.1 * p.grad
                p.v = 0.99 * p.v + 0.01 * p.grad**2
                p.data -= 0.1 * p.m / (p.v**0.5 + 1e-8)
                p.grad = 0
        for x in 1.0, 2.0, 3.0:
            show(step(x), ws, [vars(p) for p in ws])
    """,
    "adding to an array of floats": """
        def swing(k):
            y, dt = np.array([1.0, 0.0]), 0.1
            for _ in range(5):
                y += dt * np.array([y[1], -k * y[0]])
            return y[0]
        slope = jit(grad(swing))
        show(slope(2.0), slope(3.0))
    """,
    "a Value that uses no weight": """
        f = jit(lambda x: (Value(0.0) + x, Value(x), [Value(2.0) * x]))
        for x in 1.0, 2.0, 3.0:
            (y := f(x))[0].backward()
            show(y, y[0].data, y[1].is_leaf)
    """,
    "max of an int and a float": """
        def relus(xs):
            ys = [max(0, x) for x in xs]
            return ys, sum(ys), -ys[0] * 2, ys[1] / 2, ys[0] ** 2, min(1, ys[1]), np.array(ys)
        f = jit(relus)
        for xs in [1.5, 0.5], [-1.0, 2.0], [2.0, -1.0], [-1.0, -2.0]:
            show(f(xs), f(np.array(xs)))
        g = jit(lambda x: (type(y := max(0, x)) is int, y > 1, [5, 6][y] if x < 0 else 0))
        show(g(2.0), g(-1.0), jit(take)([1, 2.5], 0))
    """,
    "float64 stays float64": """
        w = Value(1.0)
        @jit
        def f(x, rate):
            w.grad = 0.0
            (loss := (w * x - 1) ** 2).backward()
            w.data -= rate * w.grad
            return loss.data, np.exp(x), np.tanh(rate) * x, math.hypot(rate, 1), round(rate, 2)
        for n in range(4):
            show(f(0.5, np.cos(n) / 10), w)
        slope = grad(lambda v: (v**2).sum())
        g = jit(lambda v: (slope(v) @ slope(v), slope(v)[0], math.fsum(x for x in v), v.tolist()))
        show(g(np.ones(2)), g(np.arange(2.0)))
    """,
    "a copy of an object": """
        @dataclass
        class Settings:
            lr: float = 0.1
        for cfg in Settings(), SimpleNamespace(lr=0.1):
            f = jit(lambda x: copy.copy(cfg).lr * x + copy.deepcopy(cfg).lr)
            for cfg.lr in 0.1, 0.5:
                show(f(2.0))
    """,
    "a class that is a value": """
        f = jit(lambda xs: ([*map(float, xs)], np.zeros(2, float), isinstance(xs[0], int | float)))
        show(f([1, 2]), f([3, 4]))
    """,
}

ONLY_RIGHT = {
    "the item that max chose": """
        ws = [Value(0.5), Value(-0.3), Value(0.1)]
        def margin(scores, top):
            return sum((1 + s - top).relu() for s in scores if s is not top).data
        def its_grad(scores, top):
            (top * sum(scores)).backward()
            return top.grad
        def as_a_key(scores, top):
            return {s: n for n, s in enumerate(scores)}[top]
        for use in margin, its_grad, as_a_key:
            f = jit(lambda x: use(scores := [w * x for w in ws], max(scores)))
            show([f(x) for x in (1.0, -2.0, 3.0, -1.0)])
    """,
    "max that gives no Value": """
        w = Value(2.0)
        for xs in [1.0, -1.0, 2.0], [-1.0, 1.0, -2.0]:
            f = jit(lambda x: 2 * max(0, w * x) + max(0.0, w * x - 9))
            show([*map(f, xs)])
    """,
    "del of a cached property": """
        class Square:
            side = 1.0
            area = functools.cached_property(lambda self: self.side**2)
            @jit
            def grow(self):
                self.side += 1
                try:
                    del self.area
                except AttributeError:
                    pass
        for first in "square.area", "pass":
            exec("square = Square();" + first)
            show([(square.grow(), square.grow(), square.area) for _ in range(3)])
    """,
    "an entry that moves to the end": """
        d = {"a": 1.0, "b": 2.0}
        @jit
        def use(k):
            d[k] = d.pop(k)
        show([(use(k), [*d]) for k in "bababa"])
    """,
    "a new shape": """
        @jit
        def f(a):
            a.shape = (2, 2)
        show([(f(a := np.arange(4.0)), a.shape) for _ in range(3)])
    """,
    "the bytes of an array": """
        Q = {}
        f = jit(lambda state: Q.get(state.tobytes(), 0.0))
        show(f(state := np.ones(2)))
        Q[state.tobytes()] = 5.0
        show(f(state))
    """,
    "a copy of a defaultdict": """
        d = defaultdict(float, a=1.0)
        for f in jit(lambda: d.copy()), jit(lambda: copy.copy(d)):
            show(f(), f(), f()["b"])
    """,
    "a view of a new array": """
        f = jit(lambda x: (a := np.array([x, 2 * x]), a[:1]))
        for x in 1.0, 2.0, 3.0:
            whole, part = f(x)
            part[0] = 7.0
            show(whole)
    """,
    "a view of an array from outside": """
        A = np.zeros((2, 3))
        f = jit(lambda: A[::-1, 1:].T)
        for _ in range(3):
            f()[0, 1] += 1
    """,
    "a ravel that is a copy": """
        @jit
        def f(A):
            A.ravel()[1] += 1
        for index in np.s_[::-1], np.s_[:, ::2], np.s_[:, 1]:
            for order in "CCFF":
                show(f((A := np.arange(12.0).reshape(3, 4).copy(order))[index]), A)
    """,
    "what grad refuses": """
        import scipy.optimize
        refused = [
            lambda x: scipy.optimize.brentq(lambda t: t * t - x, 0, 9),
            lambda x: x * float(complex(x).real),
            lambda x: x * float("%.3f" % x),
            lambda x: round(math.exp(x), 8),
            lambda x: np.fft.fft([x, 1.0])[0].real,
        ]
        for f in map(jit, map(grad, refused)):
            for x in 1.0, 2.0, 3.0:
                try:
                    show(f(x))
                except (TypeError, ArithmeticError) as error:
                    show(type(error).__name__)
    """,
    "a history under grad": """
        history = []
        def f(x):
            history.append(float(y := x * x))
            return y
        show([*map(jit(grad(f)), [1.0, 2.0, 3.0])], history)
    """,
    "is True": """
        for xs in [0.0, 3.0, 0.0], [3.0, 0.0, 3.0]:
            show([*map(jit(lambda x: (x > 1) is True), xs)])
    """,
    "the sum of floats": """
        f = jit(lambda xs: (sum(xs), sum(max(-1, x) for x in xs)))
        show(f([1.0, 2.0, 3.0]), f([1e16, 1.0, -1e16]), f([0.1] * 3))
    """,
    "a method of Values on a float": """
        for f in jit(lambda x: x.exp()), jit(lambda x: x.data):
            for x in 1.0, Value(1.0), 2.0:
                try:
                    show(f(x))
                except AttributeError as error:
                    show(str(error))
    """,
    "defaults that are added": """
        def scale(x, k=2.0):
            return k * x
        f = jit(lambda x: scale(x))
        show(f(1.0), f(1.0))
        scale.__defaults__ = (3.0,)
        show(f(1.0))
    """,
}


def as_python(program):
    return transcript(dedent(program), lambda f: f)


@pytest.mark.parametrize("name", MUST_COMPILE)
def test_it_compiles(name, monkeypatch):
    eager = count_eager_calls(monkeypatch)
    found = transcript(dedent(MUST_COMPILE[name]), lambda f: jit(f, strict=True))
    assert found == as_python(MUST_COMPILE[name]) and not eager


@pytest.mark.parametrize("name", ONLY_RIGHT)
def test_it_is_right(name):
    with warnings.catch_warnings(action="ignore"):
        assert transcript(dedent(ONLY_RIGHT[name]), jit) == as_python(ONLY_RIGHT[name])


def test_the_first_call_gives_the_very_result_of_f_and_writes_once():
    w, log = Value(2.0), []
    compiled = jit(f := Counted(lambda x: log.append(x) or (w * x).tanh()))
    assert [compiled(x)._op for x in (1.0, 2.0)] == ["tanh", "jit(Counted)"]
    assert log == [1, 2] and (f.traces, f.eager) == (1, 1)


def test_a_function_whose_code_is_replaced_is_traced_again():
    def helper(x):
        return x + 1

    compiled = jit(lambda x: 2 * helper(x))
    assert [compiled(1.0), compiled(2.0)] == [4, 6]
    helper.__code__ = (lambda x: x - 1).__code__
    assert [compiled(1.0), compiled(2.0)] == [0, 2]


def test_a_fault_in_the_machine_code_is_caught(monkeypatch):
    monkeypatch.setitem(lowering._INSTRUCTIONS, "subtract", "fadd")
    with pytest.warns(RuntimeWarning, match="would not give Python's result"):
        assert [*map(jit(lambda x: x - 1), [5.0, 6.0])] == [4, 5]
    with pytest.warns(RuntimeWarning, match="would not give Python's result") as caught:
        compiled = vmap(lambda x: x - 1)
        assert compiled([5.0, 6.0]).tolist() == compiled([5.0, 6.0]).tolist() == [4, 5]
    assert len(caught) == 1


def test_after_one_failed_proof_no_luckier_point_is_sought():
    compiled = jit(lambda x: 2 * x if x.__class__ is float else 5 * x)
    with pytest.warns(RuntimeWarning):
        assert [compiled(x) for x in (1.0, 0.0, 0.0, 0.0, 3.0)] == [2, 0, 0, 0, 6]


@pytest.mark.filterwarnings("error")
def test_a_result_that_is_all_rounding_neither_proves_nor_disproves():
    compiled = jit(f := Counted(lambda x, c: np.sum(x) - c))
    x = np.random.default_rng(1).normal(size=99)
    assert sum(x) != np.sum(x) and compiled(x, np.sum(x)) == 0
    assert [compiled(x, np.float64(c)) for c in (1, 2)] == pytest.approx(np.sum(x) - [1, 2])
    assert (f.traces, f.eager) == (2, 2)


def test_vmap_keeps_nothing_of_a_variant_that_fails():
    with pytest.warns(RuntimeWarning):
        found = vmap(lambda x: [1, 2] if x.__class__ is float else 0.5)([1.0, 2.0])
    np.testing.assert_array_equal(found, np.array([[1, 2], [1, 2]]), strict=True)


def test_vmap_proves_each_path_and_loses_no_write():
    def f(x):
        if x > 1:
            order["a"] = order.pop("a")
        return x * len(next(iter(order)))

    order = {"a": 0, "bb": 0}
    with pytest.warns(RuntimeWarning, match="would not give"):
        assert vmap(f)([0.5, 2.0, 0.5, 3.0]).tolist() == [0.5, 4, 1, 6]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int32, np.float32])
@pytest.mark.parametrize("f", [lambda n: n * n + n, lambda n: n / 3, lambda n: n - 5, abs])
def test_vmap_keeps_short_types(f, dtype):
    for rows in np.array([[2, 100, 7], [100, 2, 7]], dtype):
        np.testing.assert_array_equal(vmap(f)(rows), np.array([*map(f, rows)]), strict=True)


@pytest.mark.filterwarnings("error")
def test_vmap_gives_the_types_of_a_loop():
    relu = vmap(f := Counted(lambda x: max(0, x)))
    for rows in [-1.0, -2.0], [-1.0, 2.5], [2.5, 1.5]:
        np.testing.assert_array_equal(relu(rows), np.array([*map(f.f, rows)]), strict=True)
    assert f.traces == 2
    assert [y.data for y in vmap(lambda x: Value(0.0) + x)([1.0, 2.0])] == [1, 2]
    assert vmap(grad(math.exp))(np.float32([0, 1])) == pytest.approx([1, math.e])


@pytest.mark.parametrize("name", ["SHAPE", "DATA", "LIST_ITEMS", "CONTENT", "FLAGS", "DIMENSIONS"])
def test_a_layout_that_differs_is_noticed(name, monkeypatch):
    assert layouts.are_as_expected()
    monkeypatch.setattr(layouts, name, layouts.STRIDES if name == "SHAPE" else layouts.TYPE)
    assert not layouts.are_as_expected()


def test_with_unknown_layouts_nothing_is_compiled():
    script = """
        import sys, numpy, llvmlite.binding, autograd, nn
        numpy.__version__ = "3.0.0"
        model = nn.MLP(1, [1])
        sgd = nn.SGD(model.parameters(), 0.1)
        history = nn.fit(model, [1], [1], loss=nn.mse, optimizer=sgd, epochs=2, compiled=True)
        print(autograd.jit(abs)(-2.0), autograd.vmap(abs)([-3.0]), history.compiled)
    """
    result = subprocess.run([sys.executable, "-c", dedent(script)], capture_output=True, text=True)
    assert result.stdout == "2.0 [3.] False\n" and "in an unknown way" in result.stderr
