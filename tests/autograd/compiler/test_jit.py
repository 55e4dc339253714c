import gc
import math
import random
import sys
import weakref
from collections import deque, namedtuple
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np
import pytest

import autograd
from autograd import DomainError, UndefinedDerivative, Value, grad, jit, value_and_grad, vmap
from autograd.compiler import calls, mapping
from autograd.compiler.codegen import machine
from autograd.compiler.plan.steps import Map
from autograd.compiler.trace import lines
from autograd.operation import TABLE, Op
from tests.compiling import Counted, each_width, outcome  # noqa: F401
from tests.programs import SMOOTH

pytestmark = pytest.mark.filterwarnings("error")

Pair = namedtuple("Pair", "a b")


def rosenbrock(x):
    return sum(100 * (b - a**2) ** 2 + (1 - a) ** 2 for a, b in pairwise(x))


def test_the_derivative_of_rosenbrock_by_its_formula():
    x = np.random.default_rng(0).normal(size=120)
    expected = np.zeros(120)
    expected[:-1] = -400 * x[:-1] * (x[1:] - x[:-1] ** 2) - 2 * (1 - x[:-1])
    expected[1:] += 200 * (x[1:] - x[:-1] ** 2)
    compiled = jit(value_and_grad(rosenbrock))
    for form in np.array, list, tuple:
        value, slopes = compiled(form(x))
        assert type(value) is float and type(slopes) is type(form(x))
        assert value == pytest.approx(rosenbrock(x))
        np.testing.assert_allclose(slopes, expected, 1e-12)


@pytest.mark.usefixtures("each_width")
@pytest.mark.parametrize("seed", range(3))
def test_random_smooth_programs(seed):
    rng, lines = random.Random(seed), ["def program(xs):", "v = [*xs]"]
    for n in range(12, 72):
        lines.append(f"a, b, c = [v[k] for k in {rng.choices(range(n), k=3)}]")
        lines.append(f"v.append({rng.choice(SMOOTH)})")
    exec("\n    ".join([*lines, "return sum(v[-5:])"]), names := {**autograd.arithmetic.FUNCTIONS})
    f, point = Counted(value_and_grad(names["program"])), [rng.uniform(-2, 2) for _ in range(12)]
    points = np.array(point) * np.linspace(0.5, 1, 11)[:, None]
    expected = [np.hstack(f.f(x)) for x in points]
    compiled = jit(f)
    np.testing.assert_allclose([np.hstack(compiled(x)) for x in points], expected, 1e-10, 1e-13)
    np.testing.assert_allclose(np.column_stack(vmap(f)(points)), expected, 1e-10, 1e-13)
    assert f.traces == 2


ROUGH = [
    "a + b",
    "a * b",
    "a - 1",
    "a / b",
    "a if a > b else b * c",
    "max(a, b, 0.5 * c)",
    "a * max(v.data for v in (b, c))",
    "relu(a) - abs(b)",
    "sqrt(a)",
    "log(a * a)",
    "exp(a * b)",
    "a % 1.5",
    "clip(a, -1, 1) + floor(b)",
    "where((a > 0) & (b < 1) | (c == 2), b, c)",
    "halved(a)",
]


def halved(x):
    for _ in range(8):
        if not abs(x) > 1:
            break
        x = x / 2
    return x


@pytest.mark.parametrize("seed", range(25))
def test_random_programs_with_branches_loops_ties_and_errors(seed):
    rng = random.Random(seed)
    lines = [(rng.choice(ROUGH), rng.choices(range(3 + n), k=3)) for n in range(5)]
    names = {name: getattr(autograd, name) for name in autograd.arithmetic.FUNCTIONS}
    steps = [(eval(f"lambda a, b, c: {x}", names | {"halved": halved}), ns) for x, ns in lines]

    def program(xs):
        values = [x + Value(0.0) for x in xs]
        for step, picks in steps:
            values.append(Value(0.0) + step(*[values[pick] for pick in picks]))
        return values[-1] + values[-2]

    eager = value_and_grad(program, strict=seed % 2 == 0)
    compiled = jit(eager)
    for _ in range(12):
        point = [rng.choice([0, 1, 2, -0.5, rng.uniform(0, 3), rng.uniform(-3, 3)]) for _ in "xyz"]
        found, expected = outcome(compiled, point), outcome(eager, point)
        if isinstance(expected[0], type):
            assert found == expected
        else:
            np.testing.assert_allclose(np.hstack(found), np.hstack(expected), 1e-12, 1e-15)


def test_each_path_is_traced_once():
    f = Counted(lambda x: autograd.exp(x) if x > 0 else -x)
    compiled = jit(f)
    assert [compiled(x) for x in (1.0, -2.0, 2.0, -3.0, 0.0)] == [math.e, 2, math.exp(2), 3, 0]
    assert f.calls == 2


def test_after_too_many_paths_the_engine_takes_over(monkeypatch):
    def steps(x):
        count = 0
        while x > 1:
            x, count = x / 2, count + 1
        return count

    monkeypatch.setattr(calls, "MAX_VARIANTS", 3)
    f = Counted(steps)
    compiled = jit(f)
    with pytest.warns(RuntimeWarning, match=r"`while x > 1:`.*another way") as caught:
        for _ in range(2):
            assert [compiled(2.0**n) for n in range(6)] == [0, 1, 2, 3, 4, 5]
    assert len(caught) == 1 and (f.traces, f.eager) == (3, 3 + 3 + 6)


def test_an_unused_or_absorbed_failure_still_raises():
    absorbed, unused = (
        jit(lambda x: autograd.tanh(autograd.exp(x))),
        jit(lambda x: (autograd.log(x), x)[1]),
    )
    assert absorbed(0.0) == math.tanh(1) and unused(1.0) == 1
    with pytest.raises(OverflowError):
        absorbed(1000.0)
    with pytest.raises(DomainError):
        unused(-1.0)
    with pytest.raises(UndefinedDerivative):
        jit(grad(lambda x: x * x))(1e200)


def test_a_caught_error_is_caught_whichever_call_comes_first():
    def inverse(x):
        try:
            return 1 / x
        except ZeroDivisionError:
            return 7.0

    for xs in [0, 2, 0], [2, 0, 2]:
        assert [*map(jit(inverse), xs)] == [*map(inverse, xs)]


def test_a_loop_on_a_failed_example_ends_with_the_engines_error():
    def f(x):
        x = autograd.log(x)
        while not x < 1:
            x = x / 2
        return x

    with pytest.raises(DomainError):
        jit(f)(-1.0)


def test_ties_are_settled_by_the_engine():
    identity = jit(grad(lambda x: x.relu() - (-x).relu()))
    assert [identity(x) for x in (0.0, 1.0, 0.0)] == [1, 1, 1]
    assert jit(grad(abs, strict=False))(0.0) == 0
    assert jit(grad(lambda x: (x.sqrt() - 1).relu(), strict=False))(0.0) == 0


@pytest.mark.parametrize(
    "make",
    [
        lambda w: lambda x: w * w * x,
        lambda w: lambda x: 1.0 if x + 2 > w else 0.0,
        lambda w: grad(lambda x: autograd.relu(x - w)),
        lambda w: grad(lambda x: x * x if x > w else x),
        lambda w: lambda x: w * x if w > 0 else w - x,
    ],
)
def test_closed_over_leaves_are_read_at_each_call(make):
    w = Value(-1.0)
    f = make(w)
    compiled = jit(f)
    for w.data in -1.0, 5.0, -2.0, 6.0:
        expected = f(0.5)
        assert compiled(0.5) == expected
        assert type(w.data) is float and w.grad == 0


def test_values_and_nested_transforms_go_through():
    cube = jit(lambda x: x**3)
    assert cube(2.0) == 8
    assert grad(cube)(2.0) == jit(grad(cube))(2.0) == 12
    assert isinstance(cube(Value(2.0)), Value)
    assert grad(lambda w: jit(lambda x: w * x)(3.0))(2.0) == 3


def test_structures_keep_their_forms():
    def f(pair, table, name, scale=1):
        grid = np.array([[pair.a, 1.0], [table["x"][1], scale]])
        return {name: Pair(pair.a * scale, pair.b > 0), "rest": (None, 3, [table["y"]["z"]])}, grid

    compiled = jit(counted := Counted(f))
    for b in 1.0, -1.0:
        arguments = Pair(2.0, b), {"x": [3, 4], "y": {"z": 5.0}, "w": 0}, "first"
        (found, grid), (expected, expected_grid) = (g(*arguments, scale=b) for g in (compiled, f))
        assert repr(found) == repr(expected) and (grid == expected_grid).all()
    assert counted.calls == 1
    assert "second" in compiled(*arguments[:2], "second")[0]


def test_the_order_of_a_dict_counts():
    first = jit(lambda table: next(iter(table.values())))
    assert (first({"a": 1, "b": 2}), first({"b": 2, "a": 1})) == (1, 2)
    nested = [{"a": {"x": n, "y": n + 1}, "b": {"x": n + 2, "y": n + 3}} for n in (0.0, 4.0)]
    assert jit(lambda tables: tables[::-1])(nested) == nested[::-1]


def test_whole_numbers_can_count_and_index():
    series = jit(lambda x, n: sum(x**k for k in range(n)))
    assert [series(2.0, n) for n in (3, 4, 3)] == [7, 15, 7]
    pick = jit(lambda xs, x: xs[int(x)])
    assert [pick([5, 6, 7], x) for x in (0.5, 2.9, -1.5)] == [5, 7, 7]
    assert jit(grad(lambda x, n: math.prod([x] * n)))(2.0, 3) == 12


def unaligned(x):
    array = np.zeros(8 * len(x) + 1, np.uint8)[1:].view(float)
    array[:] = x
    return array


def test_any_argument_after_a_first_call_is_read_rightly_or_refused():
    def f(x):
        return x[0] + 10 * x[1] + 100 * x[-1]

    compiled, x = jit(f), np.array([1.0, 2.0, 3.0])
    assert compiled(x) == compiled(x.tolist()) == 321
    arrays = [x.astype(dtype) for dtype in (int, np.uint16, ">f8")]
    arrays += [x[::-1], np.repeat(x, 2)[::2], unaligned(x), x[:2], np.arange(9.0), x[:, None]]
    arrays += [np.broadcast_to(2.0, 3), np.array([True, False, True]), np.eye(3)]
    for other in *arrays, [1, 2], [1, True, 0.5], [np.float64(1), np.int64(2), 3]:
        assert np.all(compiled(other) == f(np.array(other, float)))
    for bad in [], [1.0], x[:0], np.array(1.0), None, 1.0, [1, None, 3], [1, "2", 3], {}:
        with pytest.raises((TypeError, LookupError)):
            compiled(bad)
    with pytest.raises(OverflowError):
        compiled([1.0, 10**400, 3])
    with pytest.raises(TypeError):
        compiled(x, x)


@pytest.mark.parametrize(
    ("f", "argument", "expected", "advice"),
    [
        (lambda x: np.linalg.eigvals(x)[0], np.eye(2), 1.0, "eagerly"),
        (lambda x: {x > 0}, 1.0, {True}, "a new set"),
        (lambda xs: sum(xs), deque([1.0, 2.0]), 3.0, "an outside deque"),
        (lambda x: len(f"{x:.2f}"), 1.0, 4, r"test_jit.py, line \d+.*text"),
    ],
)
def test_what_cannot_be_traced_runs_eagerly_after_one_warning(f, argument, expected, advice):
    compiled = jit(f)
    with pytest.warns(RuntimeWarning, match=advice) as caught:
        assert compiled(argument) == compiled(argument) == expected
    assert [warning.filename for warning in caught] == [__file__]


def test_a_trace_that_is_too_large_runs_eagerly(monkeypatch):
    monkeypatch.setattr(lines, "MAX_OPERATIONS", 1000)
    with pytest.warns(RuntimeWarning, match="more than 1,000 operations"):
        assert jit(lambda x: sum(x + n for n in range(900)))(1.0) == 900 * 901 / 2


def test_a_sparse_hessian(monkeypatch):
    monkeypatch.setattr(mapping, "COMPILING", 0)
    x = np.linspace(-1, 2, 25)
    expected = autograd.hessian(rosenbrock)(x)
    np.testing.assert_allclose(jit(autograd.hessian(rosenbrock))(x), expected, 1e-12)
    np.testing.assert_allclose(vmap(autograd.hessian(rosenbrock))([x])[0], expected, 1e-12)


def test_a_row_of_the_table_that_cannot_be_lowered_runs_eagerly(monkeypatch):
    monkeypatch.setitem(TABLE, "odd", Op("odd", lambda x: math.gamma(x), lambda x, out: 0.0))
    with pytest.warns(RuntimeWarning, match="eagerly"):
        assert jit(TABLE["odd"])(4) == vmap(TABLE["odd"])([4]) == 6


def test_only_functions_compile():
    with pytest.raises(TypeError, match=r"jit\(f\)\(x\)"):
        jit(3.0)


@pytest.mark.parametrize("length", [5, 6, 10, 34])
def test_functions_that_do_not_wait_for_each_other_make_one_map(length, planned):
    compiled = jit(lambda xs: [math.tanh(x) for x in xs])
    for last in 0.3, -2.0, 351.0:  # this is beyond the vector forms, in one lane
        xs = [*np.linspace(-1, 1, length - 1).tolist(), last]
        assert compiled(xs) == pytest.approx(np.tanh(xs), rel=1e-14)
    assert [type(step) for step in planned].count(Map) == 1


def test_the_plan_prints():
    def f(x, y):
        return autograd.exp(x) * y if x > 0 else y

    assert jit(f).plan(1.0, 2.0) == vmap(f).plan([1.0], [2.0])
    assert jit(f).plan(1.0, 2.0).splitlines() == [
        "t2 = x0 > 0",
        "require t2",
        "t4 = exp(x0)",
        "t5 = t4 * x1",
        "give t5",
    ]


def test_code_is_freed_with_its_function(monkeypatch):
    made, original = [], machine.Code.__init__

    def spy(self, *args):
        original(self, *args)
        made.append(weakref.ref(self))

    monkeypatch.setattr(machine.Code, "__init__", spy)
    functions = [jit(lambda x: 2 * x), vmap(lambda x: 2 * x)]
    assert functions[0](1.0) == functions[1]([1.0]) == 2
    gc.collect()
    assert len(made) >= 2 and all(code() for code in made)
    functions.clear()
    assert not any(code() for code in made)


def test_calls_leak_no_references():
    key, x = "".join("key"), np.ones(2)
    compiled = jit(lambda x, k: {k: Pair(x * 2, [x[0]])})
    result = compiled(x, key)
    counts = [sys.getrefcount(key), sys.getrefcount(x), sys.getrefcount(Pair)]
    for _ in range(50):
        result = compiled(x, key)
        compiled(x[:1], key)
    assert sys.getrefcount(x) == counts[1] and sys.getrefcount(Pair) < counts[2] + 10
    assert sys.getrefcount(key) < counts[0] + 10
    pair = result.pop(key)
    alone = Pair(x * 2, [x[0]])
    counts = [[*map(sys.getrefcount, (p, p.a, p.b[0]))] for p in (pair, alone)]
    assert counts[0] == counts[1]


def test_threads_share_functions_and_leaves():
    w = Value(3.0)
    one, many = jit(lambda x: w * x if x > 0 else w - x), vmap(lambda x: w * x)

    def work(n):
        return one(float(n)), many(np.full(500, n)).sum(), (w * n).data

    with ThreadPoolExecutor(4) as pool:
        results = [*pool.map(work, range(-50, 50))]
    assert results == [(3 * n if n > 0 else 3 - n, 1500 * n, 3 * n) for n in range(-50, 50)]
