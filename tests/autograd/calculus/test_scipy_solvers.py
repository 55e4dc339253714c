"""SciPy's solvers give the derivative of their answer. The expected values are closed forms."""

import math

import numpy as np
import pytest
from pytest import approx
from scipy import integrate, optimize, special
from scipy.integrate import odeint, quad, solve_ivp
from scipy.optimize import brentq, fsolve, least_squares

from autograd import UndefinedDerivative, Value, grad, hessian, jacobian, value_and_grad

CUBE_ROOTS = {
    **{
        name: lambda a, name=name: getattr(optimize, name)(lambda x: x**3 - a, 0, a + 1)
        for name in "brentq brenth ridder bisect toms748".split()
    },
    "args": lambda a: brentq(lambda x, b, n: math.pow(x, n) - b, 0, 9, args=(a, 3)),
    "full output": lambda a: brentq(lambda x: x**3 - a, 0, 9, full_output=True)[0],
    "newton": lambda a: optimize.newton(lambda x: x**3 - a, 1.0, lambda x: 3 * x * x),
    "started at the root": lambda a: optimize.newton(lambda x: x**3 - a, 2.0),
    "root_scalar": lambda a: optimize.root_scalar(lambda x: x**3 - a, bracket=[0, 9]).root,
    "fsolve": lambda a: fsolve(lambda x: x**3 - a, 1.0)[0],
    "system": lambda a: fsolve(lambda v, a: [v[0] * v[1] - a, v[1] - v[0] ** 2], [1, 1], a)[0],
    "root": lambda a: optimize.root(lambda x: (x**3 - a, [3 * x**2]), [1.0], jac=True).x[0],
    "fixed_point": lambda a: optimize.fixed_point(lambda x: np.sqrt(a / x), 1.0),
}


@pytest.mark.parametrize("name", CUBE_ROOTS)
def test_roots_to_the_second_order(name):
    f = CUBE_ROOTS[name]
    assert value_and_grad(f)(8.0) == (f(8.0), approx(1 / 12, rel=1e-7))
    assert hessian(f)(8.0) == approx(-1 / 144, rel=1e-6)


@pytest.mark.filterwarnings("ignore:The iteration")
def test_what_is_no_root_has_no_derivative():
    with pytest.raises(UndefinedDerivative, match="singular"):
        grad(lambda a: fsolve(lambda x: x * x + a, 1.0)[0])(1.0)
    with pytest.raises(ValueError, match="different signs"):
        grad(lambda a: brentq(lambda x: x * x + a, 0, 1))(1.0)


INTEGRALS = [
    (lambda a: quad(lambda t: math.exp(-a * t), 0, math.inf)[0], lambda a: 1 / a),
    (lambda a: quad(lambda t, k: k * t * t, -a, a * a, args=(a,))[0], lambda a: (a**7 + a**4) / 3),
    (lambda a: quad(math.cos, 0, a)[0], math.sin),
    (lambda a: quad(lambda t: t ** (a - 2), 0, 1)[0], lambda a: 1 / (a - 1)),
    (
        lambda a: quad(lambda t: a * a, 0, 1, weight="sin", wvar=math.pi)[0],
        lambda a: 2 * a * a / math.pi,
    ),
    (lambda a: quad(lambda t: abs(t - a) ** 3, 0, 2)[0], lambda a: (a**4 + (2 - a) ** 4) / 4),
    (lambda a: quad(lambda t: quad(lambda s: a * s, 0, t)[0], 0, a)[0], lambda a: a**4 / 6),
    (lambda a: integrate.dblquad(lambda s, t: a * s, 0, a, 0, 2)[0], lambda a: 2 * a * a),
    (lambda a: integrate.dblquad(lambda s, t: a * a * s * t, 0, 1, 0, 1)[0], lambda a: a * a / 4),
    (lambda a: quad(lambda t: grad(lambda s: math.sin(a * s))(t), 0, 1)[0], math.sin),
    (
        lambda a: quad(lambda t: brentq(lambda z: z * z - a * t, 0, 9), 1, 4)[0],
        lambda a: 14 / 3 * a**0.5,
    ),
    (lambda a: brentq(lambda b: quad(lambda t: a * t, 0, b)[0] - 2, 0, 9), lambda a: 2 / a**0.5),
]


@pytest.mark.parametrize(("f", "exact"), INTEGRALS)
def test_integrals_to_the_second_order(f, exact):
    assert value_and_grad(f)(1.5) == (f(1.5), approx(grad(exact)(1.5), rel=1e-7))
    assert hessian(f)(1.5) == approx(hessian(exact)(1.5), rel=1e-6)


def test_a_limit_needs_no_slope_of_the_integrand():
    assert grad(lambda b: quad(special.ellipk, 0, b)[0])(0.5) == approx(special.ellipk(0.5))


def test_a_slope_where_the_integrand_is_zero_throughout():
    def f(a):
        return quad(lambda t: math.sin(a * t) / (1e-4 + (t - 0.3) ** 2), 0, 1)[0]

    expected = quad(lambda t: t / (1e-4 + (t - 0.3) ** 2), 0, 1)[0]
    assert grad(f)(0.0) == approx(expected)


def spring(t, y, k):
    return [y[1], -k * y[0]]


def position(p, t):
    """Of the spring with stiffness p[0], let go at p[1] at the time p[2]."""
    return p[1] * math.cos(math.sqrt(p[0]) * (t - p[2]))


TIGHT = {"rtol": 1e-9, "atol": 1e-11}
MOTIONS = {
    **{
        method: lambda p, method=method: solve_ivp(
            spring, (p[2], p[3]), [p[1], 0], method, args=(p[0],), **TIGHT
        ).y[0, -1]
        for method in "RK45 DOP853 Radau BDF LSODA".split()
    },
    "t_eval": lambda p: solve_ivp(
        lambda t, y: np.array([y[1], -p[0] * y[0]]), (p[2], 9), [p[1], 0], t_eval=[1, p[3]], **TIGHT
    ).y[0][1],
    "odeint": lambda p: odeint(lambda y, t: spring(t, y, p[0]), [p[1], 0], [p[2], 1, p[3]])[-1, 0],
    "tfirst": lambda p: odeint(spring, [p[1], 0], [p[2], p[3]], (p[0],), tfirst=True)[-1][0],
}


@pytest.mark.parametrize("name", MOTIONS)
def test_differential_equations_in_their_rates_their_start_and_their_times(name):
    f, point = MOTIONS[name], np.array([2.0, 0.7, 0.2, 3.0])
    value, slopes = value_and_grad(f)(point)
    assert value == f(point)
    assert slopes == approx(grad(lambda p: position(p, p[3]))(point), rel=1e-5)


def test_a_hessian_and_a_derivative_inside_a_loss():
    f, exact, point = MOTIONS["odeint"], lambda p: position(p, p[3]), [2.0, 0.7, 0.2, 3.0]
    assert np.allclose(hessian(f)(point), hessian(exact)(point), rtol=1e-4, atol=1e-6)
    found = []
    for g in f, exact:
        k = Value(2.0)
        k.grad = 5.0
        (grad(lambda t: g([k, 0.7, 0.2, t]))(3.0) ** 2).backward()  # noqa: B023
        found.append(k.grad)
    assert found[0] == approx(found[1], rel=1e-5)


def test_an_epidemic_that_starts_at_its_equilibrium():
    def infected(start):
        def rates(t, y):
            return [-0.3 * y[0] * y[1], 0.3 * y[0] * y[1] - 0.1 * y[1]]

        return solve_ivp(rates, (0, 60), [1.0, start]).y[1, -1]

    assert grad(infected)(0.0) == approx(math.exp(12), rel=1e-5)


def test_a_kink_in_the_rates_is_answered_and_a_jump_that_moves_is_refused():
    def drained(p):
        return odeint(lambda y, t: -p * max(y[0], 0.5), 1.0, [0, 1])[-1, 0]

    assert grad(drained)(1.0) == approx(-0.5, rel=1e-4)
    assert grad(lambda p: quad(lambda t: p * (t < 0.5), 0, 1)[0])(3.0) == approx(0.5)
    for f in (
        lambda p: odeint(lambda y, t: 1.0 if t < p else 0.0, 0.0, [0, 1])[-1, 0],
        lambda p: solve_ivp(lambda t, y: p if y[0] < 0.2 else 3, (0, 1), [0.0]).y[0, -1],
        lambda p: odeint(lambda y, t: 0.2 * (t < p), 293.0, [0, 1])[-1, 0],
        lambda p: odeint(lambda y, t: -y * (0.008 if t < p else 0.007), 1000.0, [0, 1])[-1, 0],
        grad(lambda p: quad(lambda t: max(t - p, 0) * math.exp(-t), 0, 20)[0]),
        grad(lambda p: quad(lambda t: abs(t - p), 0, 1)[0]),
        lambda p: quad(lambda t: math.floor(t + p), 0, 1)[0],
    ):
        with pytest.raises(UndefinedDerivative, match="jumps"):
            grad(f)(0.4)


@pytest.mark.parametrize("option", [{"dense_output": True}, {"events": lambda t, y: y[0] - 0.5}])
def test_events_and_dense_output_are_refused_only_if_they_need_a_slope(option):
    def end(rate):
        return solve_ivp(lambda t, y: -rate * y, (0, 1), [1.0], **option).y[0, -1]

    assert grad(lambda x: x * end(1.0))(2.0) == end(1.0)
    with pytest.raises(TypeError, match=next(iter(option))):
        grad(end)(1.0)


def test_four_rates_are_fitted():
    def counts(p):
        def rates(t, y):
            return [p[0] * y[0] - p[1] * y[0] * y[1], p[2] * y[0] * y[1] - p[3] * y[1]]

        return solve_ivp(rates, (0, 8), [2, 1], t_eval=np.linspace(0, 8, 17), **TIGHT).y.ravel()

    seen = counts(truth := [1.3, 0.9, 0.6, 1.1])
    slopes = jacobian(lambda p: counts(p) - seen)
    assert least_squares(lambda p: counts(p) - seen, [1.2, 1, 0.7, 1], slopes).x == approx(truth)


def test_a_tie_elsewhere_is_settled_through_each_solver():
    for f in CUBE_ROOTS["brentq"], INTEGRALS[1][0], lambda k: MOTIONS["odeint"]([k, 1, 0, 2]):

        def tied(a, f=f):
            return f(a) + (a - 1.5) * abs(a - 1.5) ** 3

        assert grad(tied)(1.5) == approx(grad(f)(1.5))
        assert hessian(tied)(1.5) == approx(hessian(f)(1.5))


def test_an_integrand_may_end_at_its_limit():
    area = grad(lambda r: quad(lambda x: math.sqrt(r * r - x * x), 0, r)[0])
    assert area(1.0) == approx(math.pi / 2)


def test_a_weight_that_moves_is_refused():
    with pytest.raises(TypeError, match="Multiply"):
        grad(lambda w: quad(math.exp, 0, 2, weight="cos", wvar=w)[0])(1.3)


def test_what_the_rates_have_kept_is_no_part_of_a_result():
    kept = {}

    def decay(k):
        def rates(t, y):
            kept["flux"] = k * y[0]
            return [-kept["flux"]]

        return solve_ivp(rates, (0, 1), [1.0], **TIGHT).y[0, -1]

    with pytest.raises(TypeError, match="inside a solver"):
        grad(lambda k: decay(k) + kept["flux"])(0.7)
    assert grad(decay)(0.7) == approx(-math.exp(-0.7)) and float(kept["flux"]) > 0
