"""grad, value_and_grad, jacobian and hessian on smooth functions."""

import math
import threading
from collections import namedtuple
from itertools import combinations_with_replacement

import numpy as np
import pytest
from pytest import approx
from scipy import optimize

from autograd import DomainError, Value, grad, hessian, jacobian, ops, primitive, value_and_grad
from autograd.ops import exp, sin, tanh
from tests import oracle
from tests.programs import random_program


@pytest.mark.parametrize("seed", range(25))
def test_random_smooth_programs_to_order_three(seed):
    program, point = random_program(seed, steps=8, inputs=2)
    for order in 1, 2, 3:
        for inputs in combinations_with_replacement(range(2), order):
            ours = lambda *xs: program(vars(ops), *xs)  # noqa: E731
            for index in inputs:
                ours = grad(ours, index)
            expected = oracle.derivative(
                lambda *xs: program(oracle.FUNCTIONS, *xs), point, *inputs, digits=20
            )
            assert ours(*point) == approx(expected, rel=1e-9, abs=1e-12)


@pytest.mark.parametrize(("inputs", "outputs"), [(1, 5), (3, 3), (12, 7), (33, 4)])
@pytest.mark.parametrize("seed", range(3))
def test_jacobians_of_outputs_that_share_their_work(inputs, outputs, seed):
    first, point = random_program(seed, steps=12, inputs=inputs)
    others = [random_program(seed + n, steps=4, inputs=inputs + 1)[0] for n in range(outputs)]

    def f(functions, *xs):
        shared = first(functions, *xs)
        return [shared, *(other(functions, *xs, shared) for other in others[1:])]

    found = jacobian(lambda xs: f(vars(ops), *xs))(point)
    for row, column in (0, 0), (outputs - 1, inputs - 1), (1, seed % inputs):
        expected = oracle.derivative(
            lambda *xs, row=row: f(oracle.FUNCTIONS, *xs)[row], point, column, digits=20
        )
        assert found[row][column] == approx(expected, rel=1e-10, abs=1e-14)


@pytest.mark.parametrize("seed", range(3))
def test_a_hessian_can_be_differentiated_again(seed):
    program, point = random_program(seed, steps=10, inputs=4)
    third = jacobian(hessian(lambda xs: program(vars(ops), *xs)))(point)
    for i, j, k in combinations_with_replacement(range(3), 3):
        expected = oracle.derivative(
            lambda *xs: program(oracle.FUNCTIONS, *xs), point, i, j, k, digits=20
        )
        assert third[i][j][k] == approx(expected, rel=1e-9, abs=1e-12)


def test_jacobian_of_repeated_constant_and_bare_outputs():
    def f(v):
        product = v[0] * v[1]
        return [product, product, v[1], 7, ops.relu(ops.sqrt(product * 0 + 1) - 2)]

    assert jacobian(f)([2, 3]) == [[3, 2], [3, 2], [0, 1], [0, 0], [0, 0]]


def test_the_eighth_derivative():
    f = lambda x: tanh(x) * sin(x)  # noqa: E731
    for _ in range(8):
        f = grad(f)
    tanh_, sin_ = oracle.FUNCTIONS["tanh"], oracle.FUNCTIONS["sin"]
    expected = oracle.derivative(lambda x: tanh_(x) * sin_(x), [0.7], *[0] * 8, digits=15)
    assert f(0.7) == approx(expected, rel=1e-10)


def test_results_have_the_structure_of_the_argument():
    Pair = namedtuple("Pair", "a b")

    def f(p):
        return p["w"][0] * p["w"][1] + p["pair"].a * (p["m"] ** 2).sum() + p["t"][0]

    given = {"w": [2, 3.0], "pair": Pair(0.5, 9), "m": np.array([[1, 2], [3, 4]]), "t": (True,)}
    value, found = value_and_grad(f)(given)
    assert value == 22
    assert found["w"] == [3, 2] and found["t"] == (1,)
    assert found["pair"] == (30, 0) and type(found["pair"]) is Pair
    assert found["m"].dtype == float and found["m"].tolist() == [[1, 2], [3, 4]]


def test_argnums_and_keywords():
    def f(x, name, y, scale=1):
        return scale * x * y * len(name)

    assert grad(f, 2)(2, "abc", 5, scale=10) == 60
    assert grad(f, (-1, 0))(2, "abc", 5) == (6, 15)
    assert hessian(f, (0, 2))(2, "abc", 5) == ((0, 3), (3, 0))


def test_jacobian_and_hessian_of_arrays_are_arrays():
    matrix = np.arange(6.0).reshape(2, 3)
    assert jacobian(lambda v: matrix @ v)(np.ones(3)).tolist() == matrix.tolist()
    gram = hessian(lambda v: np.sum((matrix @ v) ** 2) / 2)(np.ones(3))
    assert gram.tolist() == (matrix.T @ matrix).tolist()


def test_hessian_of_several_arrays_is_in_blocks():
    blocks = hessian(lambda p: p["a"] ** 2 * np.sum(p["v"] ** 2))({"a": 3, "v": np.array([1, 2])})
    assert blocks["v"]["v"].tolist() == [[18, 0], [0, 18]]
    assert blocks["a"]["v"].tolist() == blocks["v"]["a"].tolist() == [12, 24]
    by_x, by_v = jacobian(lambda x, v: x * v, (0, 1))(3, np.array([1, 2]))
    assert by_x.tolist() == [1, 2] and by_v.tolist() == [[3, 0], [0, 3]]


def test_a_constant_has_slope_zero_and_the_identity_one():
    assert value_and_grad(lambda x: 3)(1.0) == (3, 0)
    assert value_and_grad(lambda x: x)(5) == (5, 1)
    assert hessian(lambda v: v[0])([1, 2]) == [[0, 0], [0, 0]]


def test_loops_branches_and_recursion():
    def power(x, n):
        return 1 if n == 0 else power(x * x, n // 2) * (x if n % 2 else 1)

    def halve_until_small(x):
        while x > 1:
            x = x / 2
        return x

    assert grad(power)(1.1, 13) == approx(13 * 1.1**12)
    assert grad(halve_until_small)(11.0) == 1 / 16


def test_nested_derivatives_do_not_confuse_their_inputs():
    assert grad(lambda x: x * grad(lambda y: x + y)(1.0))(1.0) == 1
    assert grad(lambda x: x * grad(lambda y: x * y)(x))(3.0) == 6
    assert grad(lambda x: grad(lambda y: y * y * x)(x * x))(2.0) == 24


def test_a_derivative_can_be_part_of_a_loss():
    w = Value(0.7)
    slope = grad(lambda x: sin(w * x))(2.0)
    assert w.grad == 0
    ((slope - 1) ** 2).backward()
    inner = math.cos(1.4) - 1.4 * math.sin(1.4)
    assert w.grad == approx(2 * (0.7 * math.cos(1.4) - 1) * inner)


def test_no_grad_of_an_outside_value_is_touched():
    w = Value(2.0)
    h = w * w
    w.grad, h.grad = 7.0, 8.0
    assert grad(lambda x: x * h)(w).data == 4
    assert hessian(lambda x: x * x * h)(1.0).data == 8
    assert (w.grad, h.grad) == (7, 8)


def test_values_made_inside_the_call_leave_the_result_a_float():
    assert type(grad(lambda x: x * Value(3.0))(2.0)) is float


def test_threads_do_not_see_each_others_ties():
    found = {}

    def work(x):
        found[x] = {grad(lambda x: ops.relu(x) - ops.relu(-x) + x * x)(x) for _ in range(100)}

    threads = [threading.Thread(target=work, args=[x]) for x in (0.0, 1.0, 2.0)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert found == {0: {1}, 1: {3}, 2: {5}}


@pytest.mark.parametrize("method", ["BFGS", "Newton-CG", "trust-exact"])
def test_scipy_minimize(method):
    def f(v):
        return np.sum(100 * (v[1:] - v[:-1] ** 2) ** 2 + (1 - v[:-1]) ** 2)

    start = np.array([-1.2, 1.0, 0.0])
    assert grad(f)(start) == approx(optimize.rosen_der(start))
    assert hessian(f)(start) == approx(optimize.rosen_hess(start))
    second = {} if method == "BFGS" else {"hess": hessian(f)}
    found = optimize.minimize(value_and_grad(f), start, jac=True, method=method, **second)
    assert found.x == approx([1, 1, 1], abs=1e-3)


def test_scipy_least_squares():
    times = np.linspace(0, 2, 9)

    def residuals(p):
        return p[0] * np.exp(-p[1] * times) - 3 * np.exp(-0.5 * times)

    assert optimize.least_squares(residuals, [1, 1], jac=jacobian(residuals)).x == approx([3, 0.5])


def test_a_primitive_to_any_order():
    bump = primitive("bump", lambda x: exp(-x * x), lambda x, out: -2 * x * out)
    hermite = -(8 * 0.5**3 - 12 * 0.5)
    assert grad(grad(grad(bump)))(0.5) == approx(hermite * math.exp(-0.25))


def test_a_primitive_written_with_math_has_higher_derivatives_too():
    sine = primitive("sine", math.sin, lambda x, out: math.cos(x))
    assert grad(sine)(1.0) == math.cos(1)
    assert grad(grad(sine))(1.0) == -math.sin(1)


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: grad(lambda x: [x, x])(1.0), TypeError, "jacobian"),
        (lambda: grad(lambda x: np.array([x]))(1.0), TypeError, "jacobian"),
        (lambda: grad(lambda x: None)(1.0), TypeError, "return statement"),
        (lambda: grad(lambda x: "no")(1.0), TypeError, "returned str"),
        (lambda: jacobian(lambda x: [x, 1j])(1.0), TypeError, "returned complex"),
        (lambda: grad(lambda x: x)("1.0"), TypeError, "x, which is str"),
        (lambda: grad(lambda p: 0)({"a": [1, None]}), TypeError, r"p\['a'\]\[1\]"),
        (lambda: grad(lambda x: x, 1)(1.0), ValueError, "argnums=1 is out of range"),
        (lambda: grad(lambda x: x, (0, 0))(1.0), ValueError, "twice"),
        (lambda: grad(lambda x: x, "x"), TypeError, "argnums"),
        (lambda: grad(Value(2.0)), TypeError, "takes a function"),
        (lambda: grad(lambda x: complex(x))(1.0), TypeError, "lose its gradient"),
        (lambda: grad(ops.log)(-1.0), DomainError, r"log\(-1\)"),
        (lambda: grad(lambda x: x)(math.nan), ArithmeticError, "not finite"),
    ],
)
def test_bad_input(call, error, words):
    with pytest.raises(error, match=words):
        call()


@pytest.mark.parametrize("like", [np.ndarray.tolist, np.array])
def test_a_large_dense_jacobian(like):
    def f(v):
        whole = sum(a * a for a in v)
        return [whole * a for a in v]

    x = np.linspace(1, 2, 60)
    found = jacobian(f)(like(x))
    assert (type(found[0]), type(found[0][0])) == (type(like(x)), type(like(x)[0]))
    np.testing.assert_allclose(found, 2 * np.outer(x, x) + (x @ x) * np.eye(60), 1e-14)
