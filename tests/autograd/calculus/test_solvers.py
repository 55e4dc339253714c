"""Strict grad on iterations, and find_root. The expected values are closed forms."""

import math
import random

import numpy as np
import pytest
from pytest import approx

from autograd import (
    UndefinedDerivative,
    Value,
    exp,
    find_root,
    grad,
    hessian,
    jacobian,
    jit,
    log,
    relu,
    sign,
    sin,
    sqrt,
    tan,
    where,
)
from autograd.engine import topological_order


def bisection(a, tol):
    low, high = 0.0, a + 1
    while high - low > tol:
        middle = (low + high) / 2
        low, high = (middle, high) if middle**3 < a else (low, middle)
    return (low + high) / 2


def by_residuals(a, tol):
    def f(x):
        return exp(x) - a - 1

    low, high = 0.0, 3.0
    for _ in range(round(math.log2(3 / tol))):
        if (residual := f(middle := (low + high) / 2)) == 0:
            break
        low, high = (low, middle) if f(low) * residual < 0 else (middle, high)
    return middle


def by_signs(a, tol):
    low, high = 0.0, 4.0
    while high - low > tol:
        middle = (low + high) / 2
        same = sign(middle * middle - a) == sign(low * low - a)
        low, high = (middle, high) if same else (low, middle)
    return low


def without_branches(a, tol):
    low, high = 0.0, 4.0
    for _ in range(round(math.log2(4 / tol))):
        middle = (low + high) / 2
        below = middle * middle < a
        low, high = where(below, middle, low), where(below, high, middle)
    return low


def by_signed_steps(a, tol):
    x, step = 2.0, 1.0
    while step > tol:
        x, step = x - step * sign(x * x - a), step / 2
    return x


def golden_section(a, tol):
    def f(x):
        return x * x / 2 - a * log(x)

    low, high, ratio = 0.1, 4.0, (5**0.5 - 1) / 2
    while high - low > max(tol, 1e-6):
        c, d = high - ratio * (high - low), low + ratio * (high - low)
        low, high = (low, d) if f(c) < f(d) else (c, high)
    return low


def newton(a, tol=1e-12, start=None):
    x = a if start is None else start
    while abs(x * x - a) > tol:
        x = (x + a / x) / 2
    return x


def fixed_point(a, tol):
    x = 1.0
    while abs((new := a / (1 + x)) - x) > tol:
        x = new
    return new


def refusals(f, *options, count=60):
    rng, refused = random.Random(0), 0
    for _ in range(count):
        try:
            grad(f)(rng.uniform(0.5, 9), *options)
        except UndefinedDerivative as error:
            assert "find_root" in str(error)
            refused += 1
    return refused / count


@pytest.mark.parametrize(
    "f", [bisection, by_residuals, by_signs, by_signed_steps, without_branches, golden_section]
)
@pytest.mark.parametrize("tol", [1e-3, 1e-6, 1e-14])
def test_the_slope_of_a_bracketing_method_is_refused(f, tol):
    assert refusals(f, tol) >= 0.95  # at some points the program's slope happens to be right


def test_the_refusal_shows_both_figures():
    def cube_root(a):
        low, high = 0, a
        for _ in range(100):
            middle = (low + high) / 2
            low, high = (middle, high) if middle**3 < a else (low, middle)
        return middle

    with pytest.raises(UndefinedDerivative, match=r"(?s)a = 2:.*slope 0\.63,.* give 0\.21\."):
        grad(cube_root)(2.0)
    with pytest.raises(UndefinedDerivative, match="find_root"):
        hessian(cube_root)(2.0)
    with pytest.raises(UndefinedDerivative, match=r"respect to v\[1\]"):
        grad(lambda v: 1000 * v[0] + cube_root(v[1]))([1.0, 2.0])
    with pytest.raises(UndefinedDerivative, match="19 other inputs"):
        grad(lambda v: sum(map(cube_root, v)))([2 + n / 7 for n in range(20)])
    assert grad(cube_root, strict=False)(2.0) == approx(2 ** (1 / 3) / 2)


@pytest.mark.parametrize("tol", [1e-3, 1e-6, 1e-12])
def test_newton_started_at_its_root_is_refused(tol):
    for a, start in (1.0, None), (4.0, 2.0), (2.0, 2**0.5):
        with pytest.raises(UndefinedDerivative, match="unfinished"):
            grad(newton)(a, tol, start)


@pytest.mark.parametrize(
    "unfinished", [lambda r: r * r > 1e-20, lambda r: not -1e-9 < r < 1e-9, lambda r: r != 0]
)
def test_however_its_end_is_tested(unfinished):
    def kepler(mean):
        x = 0.0
        for _ in range(50):
            if not unfinished(residual := x - 0.5 * sin(x) - mean):
                break
            x -= residual / (1 - 0.5 * sin(x + math.pi / 2))
        return x

    try:
        assert grad(kepler)(0.0) == approx(2)
    except UndefinedDerivative as error:
        assert "slope 0," in str(error) and "give 2." in str(error)


def test_a_bisection_that_hits_its_root_exactly_is_refused():
    with pytest.raises(UndefinedDerivative, match="find_root"):
        grad(lambda a: by_residuals(a, 1e-17))(math.exp(1.5) - 1)


def test_a_search_in_equal_steps_is_refused():
    def time_of_fall(height):
        speed, time = 0.0, 0.0
        while height > 0:
            speed += 9.8e-3
            height, time = height - speed * 1e-3, time + 1e-3
        return time

    with pytest.raises(UndefinedDerivative, match=r"slope 0,.* give 0\.0[5-8]"):
        grad(time_of_fall)(10.0)


def test_rounding_that_only_tidies_a_result_is_refused():
    for f in lambda x: round(math.exp(x), 6), lambda x: np.round(np.exp(x), 10):
        for derivative in grad(f), jit(grad(f)):
            with pytest.raises(UndefinedDerivative, match=r"(?s)rounded.*slope 0,.* give 2\.72"):
                derivative(1.0)
    assert grad(lambda x: round(x, 2) * x)(math.pi) == 3.14


def test_compiled_it_is_refused_too():
    compiled = jit(grad(lambda a: without_branches(a, 1e-9)))
    for a in 2.0, 3.0:
        with pytest.raises(UndefinedDerivative, match="find_root"):
            compiled(a)


@pytest.mark.parametrize("tol", [1e-4, 1e-8, 1e-13])
def test_converged_loops_are_answered(tol):
    assert refusals(newton, tol) == refusals(fixed_point, tol) == 0
    assert grad(newton)(9.0, tol) == approx(1 / 6, rel=tol**0.5)
    assert grad(newton)(4.0, tol, 2.05) == approx(1 / 4, rel=0.03)


def test_a_residual_of_exactly_zero_takes_no_more_calls():
    calls = []
    assert grad(lambda a: calls.append(a) or newton(a))(9.0) == approx(1 / 6)
    assert len(calls) == 1


def test_honest_kinks_and_jumps_nearby_are_answered():
    rng = random.Random(1)
    ramps = [(rng.uniform(0, 10), rng.gauss(0, 1)) for _ in range(1000)]
    assert refusals(lambda x: sum(k * (x - t) for t, k in ramps if x > t)) == 0
    assert refusals(lambda x: sum(t < x for t, _ in sorted(ramps)) + 0 * x) <= 0.02
    for width in 1e-3, 1e-7:
        assert grad(lambda x: x - sign(x) * width if abs(x) > width else 0 * x)(0.0) == 0  # noqa: B023
    assert grad(lambda x: x if x > 1e-9 else 0)(2e-9) == 1


def test_very_many_ties_are_refused_at_once():
    calls = []
    for derivative, size in (grad, 5000), (hessian, 300):
        with pytest.raises(UndefinedDerivative, match=f"in good time: {size:,} inputs"):
            f = (lambda x: relu(x) ** 3) if size == 300 else lambda x: x * x if x > 0 else 0
            derivative(lambda xs, f=f: calls.append(1) or sum(map(f, xs)))([0.0] * size)
    assert len(calls) < 10


def cube_root(a, **options):
    return find_root(lambda x: x**3 - a, **options)


@pytest.mark.parametrize("options", [{"start": 1}, {"bracket": (0, 1e6)}, {"start": 2 ** (1 / 3)}])
def test_a_root_has_derivatives_of_every_order(options):
    f, factor = lambda a: cube_root(a, **options), 1.0
    for order in range(5):
        assert f(2.0) == approx(factor * 2 ** (1 / 3 - order), rel=1e-12)
        f, factor = grad(f), factor * (1 / 3 - order)


def test_a_slope_that_fails_spares_that_of_the_other_operand():
    assert grad(lambda x: x ** Value(2.0), strict=False)(-3.0) == -6
    assert grad(lambda x: Value(0.0) ** x, strict=False)(0.5) == 0
    assert grad(lambda a: find_root(lambda x: x ** Value(3.0) - a, -1))(-8.0) == approx(1 / 12)


def test_a_root_is_a_value_only_if_f_uses_one():
    assert type(cube_root(8, start=Value(1.0))) is float
    a = Value(8.0)
    (cube_root(a * 1, start=1) ** 2).backward()
    assert a.grad == approx(1 / 3)
    a.grad = 0.0
    grad(lambda x: cube_root(a * x, start=1))(1.0).backward()
    assert a.grad == approx(1 / 36)


@pytest.mark.parametrize("like", [list, np.array])
def test_a_system(like):
    def solve(p):
        return find_root(lambda v: [v[0] * v[1] - p[0], v[0] / v[1] - p[1]], like([1.0, 3.0]))

    assert type(solve([8, 2])) is type(like([0.0])) and list(solve([8, 2])) == approx([4, 2])
    np.testing.assert_allclose(jacobian(solve)([8.0, 2.0]), [[1 / 4, 1], [1 / 8, -1 / 2]])
    expected = hessian(lambda p: sqrt(p[0] * p[1]))([8.0, 2.0])
    np.testing.assert_allclose(hessian(lambda p: solve(p)[0])([8.0, 2.0]), expected)


def test_roots_nest_and_meet_ties():
    assert grad(lambda a: find_root(lambda x: cube_root(x, start=1) - a, 1))(2.0) == approx(12)
    assert grad(lambda a: find_root(lambda x: exp(x) - 1 - a * abs(a), 1))(0.0) == approx(0)
    with pytest.raises(UndefinedDerivative, match="kink"):
        grad(lambda a: find_root(lambda x: exp(x) - 1 - abs(a), 1))(0.0)


def test_implicit_steps_of_a_simulation_cost_their_number(monkeypatch):
    from autograd.calculus import roots

    listed = []

    def counted(root, mark):
        listed.append(len((found := topological_order(root, mark))[0]))
        return found

    monkeypatch.setattr(roots, "topological_order", counted)
    rate = Value(2.0)
    y = 1.0
    for _ in range(200):
        y = find_root(lambda new, old=y: new - old + 0.01 * rate * new, y)
    y.backward()
    assert rate.grad == approx(-2 * 1.02**-201) and max(listed) < 30


@pytest.mark.parametrize(
    ("f", "start", "root"),
    [
        (lambda x: log(x) + 20, 1, math.exp(-20)),
        (lambda x: x.atan(), 10, 0),
        (lambda x: exp(x) - 1, 1, 0),
        (lambda x: 1e-200 * (x - 3), 1, 3),
        (lambda x: x * x - 1e20, 1, 1e10),
        (lambda x: sin(x), 1e6, 318310 * math.pi),
        (lambda v: [1e20 * v[0] + v[1] - 3, 1e-9 * (v[1] - 1)], [0, 0], [2e-20, 1]),
    ],
)
def test_awkward_scales_and_starts(f, start, root):
    assert find_root(f, start) == approx(root, rel=1e-13, abs=1e-300 if root else 1e-15)


@pytest.mark.parametrize(
    ("f", "options", "error", "words"),
    [
        (lambda x: (x - 1) ** 2, {"start": 3}, UndefinedDerivative, "singular"),
        (lambda x: x * x - 2 * x + 1, {"start": 3}, UndefinedDerivative, "singular"),
        (lambda x: x**3 - 3 * x * x + 3 * x - 1, {"bracket": (0, 3)}, ArithmeticError, "singular"),
        (lambda x: x**3, {"start": 0}, UndefinedDerivative, "singular"),
        (lambda x: x * x, {"start": 1}, ArithmeticError, "multiple root"),
        (lambda v: [v[0] + v[1], v[0] / 9 + v[1] / 9], {"start": [1, 2]}, ArithmeticError, "J"),
        (lambda x: x * x + 1, {"start": 0.5}, ArithmeticError, "did not converge"),
        (exp, {"start": 0}, ArithmeticError, "did not converge"),
        (tan, {"bracket": (1, 2)}, ArithmeticError, "pole"),
        (lambda x: x + (1 if x > 0.3 else -1), {"bracket": (0, 1)}, ArithmeticError, "jump"),
        (lambda x: x - 5, {"bracket": (0, 1)}, ValueError, "opposite signs"),
        (lambda x: x, {"bracket": (-1, 1), "start": 7}, ValueError, "outside"),
        (lambda v: v[0], {"start": [1, 2]}, ValueError, "as many equations"),
        (lambda x: x, {"bracket": (0, 1, 2)}, ValueError, "two numbers"),
        (lambda x: x, {}, TypeError, "start"),
        (lambda x: x * x == 2, {"bracket": (0, 3)}, TypeError, "a - b"),
        (lambda x: x * x - 2, {"start": (0, 3)}, TypeError, "bracket="),
    ],
)  # fmt: skip
def test_no_simple_root_is_an_error(f, options, error, words):
    with pytest.raises(error, match=words):
        find_root(f, **options)
