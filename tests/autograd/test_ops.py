"""Every row of the table against mpmath. A new row fails here until it has points and an oracle."""

import math
import re
from contextlib import suppress
from itertools import product

import pytest

import autograd
from autograd import DomainError, UndefinedDerivative, Value, grad, graph
from autograd.operation import TABLE
from tests import oracle

USUAL = [-2.3, -0.4, 1e-10, 0.6, 3.1]
TAILS = [-700.0, -300.0, -40.0, -20.0, -1e-200, 25.0, 40.0, 300.0, 700.0]
HUGE = [-1e200, -1e100, 1e100, 1e200]
POSITIVE = [1e-150, 1e-10, 0.3, 1.0 + 1e-12, 7.0, 1e150]
INSIDE = [-0.999999993, -0.4, 1e-10, 0.6, 1 - 1e-15]
GAUSSIAN = [-26.0, -20.0, -8.0, 6.0, 20.0, 1e100]
PAIRS = [(0.7, 1.9), (-1.5, 2.2), (3.25, -0.6), (-0.3, -4.0)]
LOPSIDED = [(1.0, 1e-9), (1e-9, -1.0), (3e-120, 1e-120), (3e120, -1e120), (1e-60, 1e60)]

POINTS = {
    **dict.fromkeys(["add", "subtract", "multiply", "maximum", "minimum"], PAIRS),
    **dict.fromkeys(["remainder", "floor_divide", "leaky_relu"], PAIRS),
    **dict.fromkeys(["negative", "positive", "absolute", "relu", "sign"], USUAL),
    **dict.fromkeys(["floor", "ceil", "trunc", "rint", "one_minus_square"], USUAL),
    **dict.fromkeys(["greatest", "least"], [(0.5, -2.0, 3.0), (4.0, 1.0, 2.0, -1.0)]),
    **dict.fromkeys(["gamma", "lgamma", "digamma", "trigamma"], [*USUAL, -7.000001, 150.0]),
    "cbrt": USUAL + HUGE,
    "erfc": USUAL + GAUSSIAN[:-1],
    **dict.fromkeys(["exp", "expm1", "sinh", "cosh", "tanh", "sech_squared"], USUAL + TAILS),
    **dict.fromkeys(["sigmoid", "softplus", "logistic_density"], [*USUAL, *TAILS, -1000.0, 1000.0]),
    **dict.fromkeys(["log", "log2", "log10", "sqrt"], POSITIVE),
    **dict.fromkeys(["sin", "cos", "tan"], [*USUAL, math.pi, math.pi / 2, 1e15]),
    **dict.fromkeys(["asin", "acos", "atanh"], INSIDE),
    **dict.fromkeys(["atan", "asinh"], USUAL + HUGE),
    **dict.fromkeys(["erf", "gelu", "normal_density", "normal_cdf"], USUAL + GAUSSIAN),
    **dict.fromkeys(["hypot", "atan2", "cosine"], PAIRS + LOPSIDED),
    "divide": [*PAIRS, *LOPSIDED, (1e-200, 1e-150)],
    "power": [(2.0, 3.0), (2.0, 0.0), (0.3, -1.7), (1e-70, -2.0), (1e300, 0.1), (1.5, 1.0)],
    "log1p": [-1 + 1e-12, -0.4, *POSITIVE],
    "acosh": [1 + 1e-14, 1.5, 1e100, 1e200],
    "clip": [(-3.0, -1.0, 2.0), (0.5, -1.0, 2.0), (4.0, -1.0, 2.0)],
    "where": [(1.0, 2.0, 3.0)],
    "binary_cross_entropy": [(0.7, 1.0), (-1.5, 0.0), (40.0, 1.0), (40.0, 0.0)],
    "cross_entropy": [(0.5, -2.0, 3.0, 1.0), (50.0, 0.0, 1.0, 0.0), (0.0, 900.0, -900.0, 2.0)],
    "dot": [(0.5, -2.0, 3.0, 0.25, 1.5)],
    "total": [(0.5, -2.0, 3.0)],
    "logsumexp": [(0.5, 1.0, 0.5), (40.0, 0.0), (0.0, -40.0), (1e10, 1e10 + 1), (-1e3, -1010.0)],
}
FLAT_ORACLES = {
    "dot": lambda a, b, c, d, bias: a * c + b * d + bias,
    "total": lambda *xs: oracle.FUNCTIONS["total"](xs),
    "logsumexp": lambda *xs: oracle.FUNCTIONS["logsumexp"](xs),
}


def points(name):
    return [point if isinstance(point, tuple) else (point,) for point in POINTS[name]]


def apply(name):
    """The operation as users reach it, where they can."""
    public = getattr(autograd, name, None)
    return public if public and name not in FLAT_ORACLES else TABLE[name]


def ours(name, point, inputs):
    f = apply(name)
    for index in inputs:
        f = grad(f, index)
    return f(*point)


def exact(name, point, inputs, digits=350):
    digits = 20 if "gamma" in name else digits  # mpmath is slow at these
    return oracle.derivative(
        FLAT_ORACLES.get(name, oracle.FUNCTIONS[name]), point, *inputs, digits=digits
    )


@pytest.mark.parametrize("name", TABLE)
def test_value_and_two_derivatives_hold_twelve_digits(name):
    for point, order in product(points(name), range(3)):
        if name in ("erf", "gelu", "normal_density", "normal_cdf") and point[0] > 1e9:
            expected = [point[0] if name == "gelu" else name != "normal_density", name == "gelu", 0]
            assert ours(name, point, [0] * order) == expected[order]
            continue
        for inputs in product(range(len(point)), repeat=order):
            expected = pytest.approx(exact(name, point, inputs), rel=1e-12, abs=1e-305)
            assert ours(name, point, inputs) == expected, (point, inputs)


def sweep(name):
    """Sizes from 1e-3 to 700 in steps of a tenth, of both signs, where it is defined."""
    for x in (sign * 1.1e-3 * 1.1**step for sign in (1, -1) for step in range(141)):
        with suppress(ValueError, OverflowError):
            if abs(TABLE[name](x)) < 1e300:
                yield x


@pytest.mark.parametrize("name", [name for name in TABLE if TABLE[name].arity == 1])
def test_value_and_slope_over_the_whole_range(name):
    """A rule may change its form anywhere, as tanh's does to keep its digits."""
    is_slow = re.search("gamma|erf|gelu|cdf", name)  # in mpmath
    for x in [x for x in sweep(name) if abs(x) < 30][::3] if is_slow else sweep(name):
        (result := apply(name)(leaf := Value(x))).backward()
        expected = [
            exact(name, (x,), inputs, int(30 + min(x * x / 2, 320))) for inputs in ([], [0])
        ]
        assert [result.data, leaf.grad] == pytest.approx(expected, rel=1e-11, abs=1e-300), x


@pytest.mark.parametrize("name", [name for name in TABLE if TABLE[name].symbol])
def test_the_operators_in_the_class_follow_the_table(name):
    op = TABLE[name]
    spelled = f"{op.symbol}x" if op.arity == 1 else f"x {op.symbol} y"
    for point, constant in product(points(name), [None, 0, 1][: 2 * op.arity - 1]):
        operands = [x if i == constant else Value(x) for i, x in enumerate(point)]
        node = eval(spelled, dict(zip("xy", operands)))
        node.backward()
        assert graph.record(node)[::2] == (op, [*point]) and node.data == op(*point)
        slopes = op.slopes(point, node.data, point)
        assert all(v.grad == slope for v, slope in zip(operands, slopes) if type(v) is Value)


@pytest.mark.parametrize("name", TABLE)
def test_third_derivatives(name):
    point = points(name)[len(points(name)) > 1 and name in ("log", "log2", "log10", "sqrt")]
    for inputs in product(range(min(len(point), 3)), repeat=3):
        expected = pytest.approx(exact(name, point, inputs, 40), rel=1e-9, abs=1e-25)
        assert ours(name, point, inputs) == expected, inputs


@pytest.mark.parametrize("name", TABLE)
def test_the_engines_short_ways_follow_the_table(name):
    for point in points(name):
        for constant in [None, *range(len(point))] if len(point) > 1 else [None]:
            operands = [x if i == constant else Value(x) for i, x in enumerate(point)]
            node = apply(name)(*operands)
            assert node.data == TABLE[name](*point)
            node.backward()
            for operand, slope, _ in graph.edges(node):
                assert operand.grad == pytest.approx(slope, rel=1e-13, abs=0)


@pytest.mark.parametrize("name", [name for name in TABLE if TABLE[name].arity == 1])
def test_nan_never_passes_silently(name):
    with pytest.raises((UndefinedDerivative, DomainError)):
        apply(name)(Value(math.nan)).backward()


@pytest.mark.parametrize(
    ("expression", "point", "gradients"),
    [
        ("relu(x)", [0], [0]),
        ("abs(x)", [0], [0]),
        ("leaky_relu(x)", [0], [0.01]),
        ("x.leaky_relu(0.2)", [0], [0.2]),
        ("clip(x, 0, 1)", [0], [0]),
        ("clip(x, 0, 1)", [1], [0]),
        ("hypot(x, y)", [0, 0], [0, 0]),
        ("atan2(x, y)", [0, 0], [0, 0]),
        ("maximum(x, y)", [2, 2], [0.5, 0.5]),
        ("minimum(x, y)", [2, 2], [0.5, 0.5]),
        ("maximum(x, x)", [2], [1]),
        ("floor(x) + ceil(x) + sign(x) + x // 1", [0], [0]),
        ("x ** 0", [0], [0]),
        ("x ** 1", [0], [1]),
        ("x ** y", [0, 0], [0, 0]),
        ("x ** y", [0, 2], [0, 0]),
        ("x ** 3", [-2], [12]),
    ],
)
def test_conventions_at_corners(expression, point, gradients):
    leaves = [Value(x) for x in point]
    eval(expression, vars(autograd.ops) | dict(zip("xy", leaves))).backward()
    assert [leaf.grad for leaf in leaves] == gradients


@pytest.mark.parametrize(
    ("expression", "error", "words"),
    [
        ("log(V(-2))", DomainError, r"log\(-2\).*x > 0"),
        ("log(0)", DomainError, r"log\(0\)"),
        ("V(-1).sqrt()", DomainError, r"sqrt\(-1\)"),
        ("asin(V(2))", DomainError, "asin"),
        ("acosh(V(0))", DomainError, "acosh"),
        ("atanh(V(1))", DomainError, "atanh"),
        ("log1p(V(-1))", DomainError, "log1p"),
        ("V(-8) ** (1/3)", DomainError, r"\(-8\) \*\* 0.33"),
        ("(-8) ** V(0.5)", DomainError, "negative"),
        ("clip(V(0), 2, 1)", DomainError, "low <= high"),
        ("V(1) / 0", ZeroDivisionError, "1 / 0"),
        ("1 % V(0)", ZeroDivisionError, "1 % 0"),
        ("1 // V(0)", ZeroDivisionError, "1 // 0"),
        ("V(0) ** -1", ZeroDivisionError, "0 \\*\\*"),
        ("exp(V(1000))", OverflowError, r"exp\(1000\)"),
        ("V(10) ** 400", OverflowError, r"10 \*\* 400"),
        ("exp('1')", TypeError, "exp.*str"),
        ("exp([1, 2])", TypeError, "loop over"),
        ("maximum(V(1), None)", TypeError, "maximum.*NoneType"),
        ("maximum(V(1))", TypeError, "takes 2"),
        ("total([V(1), 'a'])", TypeError, "total.*str"),
        ("dot([1, 2], [V(1)])", ValueError, "2 and 1"),
        ("logsumexp([])", ValueError, "at least one"),
        ("where('yes', V(1), 2)", TypeError, "where"),
        ("where(None, V(1), 2)", TypeError, "where"),
    ],
)
def test_errors_name_the_operation_and_operand(expression, error, words):
    with pytest.raises(error, match=words):
        eval(expression, vars(autograd.ops) | {"V": Value})


def test_plain_numbers_give_floats():
    results = [autograd.floor(2.5), autograd.maximum(1, 2), autograd.total([1, 1]), autograd.exp(0)]
    assert results == [2, 2, 2, 1]
    assert {type(result) for result in results} == {float}
    assert autograd.total([]) == 0
    assert autograd.logsumexp([-math.inf, 0.0]) == 0


def test_subtraction_and_division_round_once():
    assert (Value(49) / 49).data == (49 / Value(49)).data == 1
    assert (Value(0) ** 0).data == 1


def test_sums_go_from_left_to_right_in_every_version_of_python():
    terms = [1e16, 1.0, -1e16]
    assert autograd.total(terms) == autograd.dot(terms, [1, 1, 1]) == 0
    assert autograd.dot([*map(Value, terms)], [1, 1, 1]).data == 0
