"""Each row of the table, compiled, against the engine: in the tails and at the errors too."""

import math
from itertools import product

import numpy as np
import pytest

import autograd
from autograd import Value, grad, jit, vmap
from autograd.compiler.plan.steps import Dense
from autograd.operation import TABLE
from tests.compiling import Counted, each_width, outcome  # noqa: F401

SIZES = [0.0, 5e-324, 1e-300, 1e-20, 1e-8, 0.1, 0.5, 1 - 2**-53, 1.0, 1.5, math.pi / 2, 2.0, 3.0]
SIZES += [
    math.pi,
    7.25,
    20.0,
    26.0,
    37.5,
    352.0,
    699.0,
    709.5,
    745.0,
    1e6 - 1,
    1e22,
    1e200,
    1.7e308,
]
SPECIAL = [sign * size for size in [*SIZES, math.inf] for sign in (1, -1)] + [math.nan]
FEW = [0.0, -0.0, 0.1, -0.5, 1.0, -1.0, 2.0, -3.0, 7.25, 800.0, 1e-200, -1e200, math.inf, math.nan]


def points(name):
    arity = TABLE[name].arity or 3
    return [*product({1: SPECIAL, 2: FEW, 3: FEW[1::2]}[arity], repeat=arity)]


def on_engine(f):
    return lambda *xs: f(*map(Value, xs)).data


def assert_agree(found, expected, point, tolerance=2e-14):
    if isinstance(expected, tuple) and isinstance(expected[0], type):
        assert found == expected, point
    else:
        np.testing.assert_allclose(found, expected, tolerance, 1e-305, err_msg=str(point))


def assert_agree_on_rows(f, eager, rows, tolerance=2e-14):
    """Rows that have a result go in together; each of the others must raise."""
    expected = [outcome(eager, *row) for row in rows]
    is_error = [isinstance(x, tuple) and isinstance(x[0], type) for x in expected]
    good = [(row, x) for row, x, error in zip(rows, expected, is_error) if not error]
    compiled = vmap(f)
    found = np.transpose(compiled(*np.transpose([row for row, _ in good])))
    np.testing.assert_allclose(found, [x for _, x in good], tolerance, 1e-305)
    for row, x, error in zip(rows, expected, is_error):
        if error:
            assert outcome(compiled, *np.transpose([good[0][0], row]))[0] is x[0], row


@pytest.mark.parametrize("name", TABLE)
def test_value(name):
    op = TABLE[name]
    compiled = jit(op)
    if "gamma" in name:  # Python has its own forms of C's, which differ most beside lgamma's zeros
        xs = [x for x in SPECIAL if type(outcome(op, x)) is float and math.isfinite(op(x))]
        for found in [*map(compiled, xs)], vmap(op)(xs):
            np.testing.assert_allclose(found, [*map(op, xs)], 2e-14, 1e-15)
        return
    for point in points(name):
        found, expected = outcome(compiled, *point), outcome(on_engine(op), *point)
        assert_agree(found, expected, point, 1e-15)
        if expected == 0 and op.arity:  # a traced sum does not add its first 0.0
            assert math.copysign(1, found) == math.copysign(1, expected), point
    assert_agree_on_rows(op, on_engine(op), points(name))


@pytest.mark.parametrize("name", TABLE)
def test_slopes(name):
    arguments = tuple(range(len(points(name)[0])))
    strict, lax = (grad(TABLE[name], arguments, strict=strict) for strict in (True, False))
    compiled = jit(strict)
    for point in points(name):
        assert_agree(outcome(compiled, *point), outcome(strict, *point), point)
    assert_agree_on_rows(lax, lax, points(name))


VECTOR_FORMS = """exp expm1 log log1p log2 log10 tanh sin cos erf sigmoid softplus gelu normal_cdf
sech_squared tan atan asin acos sinh cosh"""


@pytest.mark.usefixtures("each_width")
def test_vector_forms_keep_their_digits_without_the_engine():
    rng = np.random.default_rng(0)
    xs = np.concatenate([rng.uniform(-30, 30, 1500), rng.normal(size=1500)])
    xs = np.concatenate([xs, np.exp(rng.uniform(-40, 3, 500)), np.arange(1, 19) * np.pi / 2])
    for name in VECTOR_FORMS.split():
        op = Counted(TABLE[name])
        inside = (
            abs(xs) if name.startswith("log") else np.sin(xs) if name[:3] in "asin acos" else xs
        )
        expected = [TABLE[name](x) for x in inside.tolist()]
        np.testing.assert_allclose(vmap(op)(inside), expected, 4e-15, err_msg=name)
        assert op.calls == 1


@pytest.mark.parametrize("exponent", [0, 1, 2, 3, 7, -1, -2, 0.5, -0.5, 1.5, 1 / 3, 40])
def test_constant_powers(exponent):
    def f(x):
        return autograd.operation.TABLE["power"](x, exponent)

    compiled = jit(f)
    for x in SPECIAL:
        assert_agree(outcome(compiled, x), outcome(f, x), x)
    assert_agree_on_rows(f, f, [(x,) for x in SPECIAL])


def test_third_derivatives():
    def f(x):
        return autograd.gelu(x) * autograd.atan2(x, 2) + autograd.logsumexp([x, x * x]) / x

    third = Counted(grad(grad(grad(f))))
    compiled, xs = jit(third), [0.3, -1.7, 4.0]
    assert [compiled(x) for x in xs] == pytest.approx([third.f(x) for x in xs], rel=1e-12)
    assert third.calls == 1


def test_a_primitive_is_traced_with_its_kinks():
    bump = autograd.primitive(
        "bump", lambda x: autograd.exp(-abs(x)), lambda x, out: -autograd.sign(x) * out, kinks=0
    )
    assert vmap(grad(bump))([1.0, -2.0]) == pytest.approx([-math.exp(-1), math.exp(-2)])
    with pytest.raises(autograd.UndefinedDerivative):
        vmap(grad(bump))([1.0, 0.0])


@pytest.mark.parametrize(
    "f",
    [
        lambda x, c: autograd.floor(autograd.exp(x) - c),
        lambda x, c: autograd.where(autograd.exp(x) < c, 1.0, 0.0),
        lambda x, c: autograd.where(2 * autograd.exp(x) - 2 * c > 0, 1.0, 0.0),
        lambda x, c: autograd.sign(autograd.tanh(autograd.exp(x) - c)),
        lambda x, c: autograd.sqrt(autograd.exp(x) - c) + autograd.sqrt(c - autograd.exp(x)),
    ],
)
def test_a_tie_is_not_lost_to_a_quicker_exp(f):
    xs = np.random.default_rng(0).normal(size=1000)
    assert not vmap(f)(xs, [math.exp(x) for x in xs]).any()


def test_a_call_that_is_not_close_keeps_the_quicker_forms(planned):
    f = Counted(grad(lambda x: autograd.relu(autograd.tanh(x) - 0.3)))
    compiled, xs = vmap(f), np.linspace(-3, 3, 1000)
    np.testing.assert_allclose(compiled(xs), (np.tanh(xs) > 0.3) / np.cosh(xs) ** 2, 1e-14)
    assert f.calls == 1 and {getattr(step, "exact", False) for step in planned} == {False}


def test_nothing_is_fused():
    assert jit(lambda x: x * 10 - 1)(0.1) == 0
    assert vmap(lambda x: x * 10 - 1)([0.1]) == 0
    with pytest.raises(ZeroDivisionError):
        jit(lambda x: 1 / (x * 10 - 1))(0.1)


def test_a_dense_layer_ahead_of_a_comparison_rounds_as_the_engine_does(planned):
    weights = np.full((6, 5), 0.1)

    def layer(x, weights):
        return [1.0 * (autograd.dot(row, x, -1.0) > 0) for row in weights]

    compiled = vmap(layer, (0, None))
    assert not compiled([[10, 0, 0, 0, 0]], weights).any() and Dense in map(type, planned)
