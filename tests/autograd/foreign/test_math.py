"""The standard library, unchanged, under grad."""

import colorsys
import math
import random
import statistics

import numpy as np
import pytest
from mpmath import mp
from pytest import approx

import autograd
from autograd import (
    DomainError,
    UndefinedDerivative,
    Value,
    grad,
    jacobian,
    jit,
    value_and_grad,
    vmap,
)
from tests import oracle
from tests.differences import assert_agrees

CALLS = {
    **dict.fromkeys(
        "atan2 copysign fmax fmin fmod pow remainder nextafter isclose".split(), "x, y"
    ),
    **dict.fromkeys(["fsum", "prod"], "[x, y, 2]"),
    **dict.fromkeys(["dist", "sumprod"], "[x, 1], (2, y)"),
    **dict.fromkeys(["hypot", "fma"], "x, y, 3"),
    "acosh": "x + 1",
    "ldexp": "x, 3",
    "log": "x, -y",
}
# The functions of reals up to Python 3.15. One that a later Python adds is not known to us.
KNOWN = """acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh degrees dist erf erfc
exp exp2 expm1 fabs floor fma fmax fmin fmod frexp fsum gamma hypot isclose isfinite isinf isnan
isnormal issubnormal ldexp lgamma log log10 log1p log2 modf nextafter pow prod radians remainder
signbit sin sinh sqrt sumprod tan tanh trunc ulp"""
NAMES = sorted({*KNOWN.split()} & {*dir(math)})


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("spelling", ["math.{}", "{}"])
def test_every_function_of_reals(name, spelling):
    call = f"{spelling.format(name)}({CALLS.get(name, 'x')})"
    f = eval(f"lambda x, y: {call}", {"math": math, name: getattr(math, name)})
    assert_agrees(lambda v: f(*v), [0.7, -0.3])


@pytest.mark.parametrize("name", NAMES)
def test_the_drop_in_gives_what_math_gives(name):
    def call(module, x, y):
        result = eval(f"f({CALLS.get(name, 'x')})", {"f": getattr(module, name), "x": x, "y": y})
        return result if type(result) is tuple else (result,)

    expected = call(math, 0.7, -0.3)
    assert repr(call(autograd.math, 0.7, -0.3)) == repr(expected)
    found = call(autograd.math, Value(0.7), Value(-0.3))
    assert [getattr(x, "data", x) for x in found] == approx(expected, rel=1e-15)


def test_backward_needs_the_drop_in_and_says_so():
    x = Value(2.0)
    with pytest.raises(TypeError, match=r"(?s)from autograd import math.*`math\.lgamma\(x\)`"):
        math.lgamma(x)
    with pytest.raises(TypeError, match=r"(?s)through autograd\.grad.*statistics\.py"):
        statistics.NormalDist().cdf(x)
    autograd.math.lgamma(x * autograd.math.pi).backward()
    assert x.grad == approx(float(mp.pi * mp.digamma(2 * mp.pi)))


def test_errors_are_still_those_of_math():
    with pytest.raises(DomainError, match="log"):
        grad(lambda x: math.log(x))(-1.0)
    with pytest.raises(DomainError, match="-2"):
        grad(math.gamma)(-2.0)
    assert value_and_grad(lambda x: math.fsum([1e17, x, -1e17]))(0.5) == (0.5, 1)


@pytest.mark.parametrize("x", [-2.6, 0.3, 4.0])
def test_lgamma_to_the_sixth_order(x):
    f = math.lgamma
    for order in range(6):
        f = grad(f)
        if order < 4 or x > 1:  # the graph of a high order is large
            assert f(x) == approx(float(mp.psi(order, x)), rel=1e-11)


@pytest.mark.parametrize("step", [int, round, math.floor, math.ceil, math.trunc])
def test_steps_give_whole_numbers_that_can_index(step):
    table = [3.0, 5.0, 7.0, 11.0]
    for x in 1.3, 2.7, -1.2:
        assert grad(lambda x: table[step(x)] * x)(x) == table[step(x)]
    with pytest.raises(UndefinedDerivative, match="jumps"):
        grad(lambda x: step(x) + x)(2.5 if step is round else 2.0)


def test_steps_at_places_where_the_whole_is_smooth():
    assert grad(lambda x: int(x) + x)(0.0) == grad(lambda x: round(x) + x)(2.0) == 1
    assert grad(lambda x: int(x) + x % 1)(3.0) == 1
    assert value_and_grad(lambda x: round(x, 2) * x)(2.674) == (2.67 * 2.674, 2.67)
    assert grad(lambda x: math.cbrt(x) ** 3 + math.fmod(x, 2))(0.0) == approx(2)
    with pytest.raises(UndefinedDerivative, match="jumps"):
        grad(lambda x: math.frexp(x)[0])(4.0)
    with pytest.raises(TypeError, match=r"x\.data"):
        int(Value(1.5))


@pytest.mark.parametrize(
    "expression",
    [
        *(f"statistics.{name}(v)" for name in "mean fmean geometric_mean harmonic_mean".split()),
        *(f"statistics.{name}(iter(v))" for name in "stdev pstdev variance pvariance".split()),
        "statistics.variance(v, xbar=0.4)",
        "statistics.quantiles(v)",
        "statistics.correlation(v, [1, 3, 2])",
        "statistics.linear_regression([1, 2, 4], v)",
        "statistics.NormalDist(v[0], v[1]).cdf(v[2])",
        "statistics.NormalDist(v[0], v[1]).inv_cdf(v[2])",
        "statistics.NormalDist.from_samples(v).pdf(1)",
        "colorsys.hsv_to_rgb(*v)",
        "colorsys.rgb_to_hls(*v)",
        "random.Random(1).gammavariate(v[0], v[1])",
    ],
)
def test_the_standard_library(expression):
    modules = {"statistics": statistics, "colorsys": colorsys, "random": random}
    assert_agrees(eval(f"lambda v: {expression}", modules), [0.2, 0.9, 0.7])


def test_the_largest_of_many_is_one_node_and_ties_share():
    xs = [Value(x) for x in (3, 1, 3, 3)]
    top = autograd.maximum(x for x in xs)
    (top - autograd.minimum(*xs, 2)).backward()
    assert top._prev == {*xs} and [x.grad for x in xs] == [1 / 3, -1, 1 / 3, 1 / 3]
    assert math.isnan(autograd.maximum(1, math.nan, 2))
    assert grad(grad(lambda x: autograd.maximum(x**3, x, 0) ** 2))(2.0) == approx(
        oracle.derivative(lambda x: x**6, [2], 0, 0)
    )
    with pytest.raises(UndefinedDerivative, match="kink"):
        grad(lambda x: autograd.maximum([x, -x, -1]))(0.0)
    with pytest.raises(ValueError, match="at least one"):
        autograd.minimum([])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", sorted({*NAMES} - {"frexp", "nextafter", "ulp"}))
def test_every_function_compiles(name):
    f = eval(f"lambda x, y: math.{name}({CALLS.get(name, 'x')})", {"math": math})
    compiled, slopes = jit(f), jacobian(f)
    compiled_slopes, points = jit(slopes), [(0.7, -0.3), (0.4, -0.9), (0.1, -2.0)]
    for point in points:
        assert compiled(*point) == approx(f(*point), rel=1e-14)
        assert compiled_slopes(*point) == approx(slopes(*point), rel=1e-13)
    rows = vmap(f)(*np.transpose(points))
    np.testing.assert_allclose(np.transpose(rows), [f(*point) for point in points], 1e-13)


@pytest.mark.parametrize("expression", ["~(v[0] > 0) * v[1]", "(sign(v[0]) in {1}) * v[1]"])
@pytest.mark.filterwarnings("ignore:.*runs eagerly")
def test_a_compiled_gradient_takes_the_same_path(expression):
    gradient = grad(eval(f"lambda v: {expression}", {"sign": autograd.sign}))
    compiled = jit(gradient)
    for v in np.array([[0.5, 3], [-1, 2]]):
        assert (
            compiled(v).tolist()
            == gradient(v).tolist()
            == [0, (v[0] > 0) == ("~" not in expression)]
        )
