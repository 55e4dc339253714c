"""NumPy and SciPy, unchanged, under grad."""

from itertools import permutations

import numpy as np
import pytest
import scipy
from mpmath import mp
from pytest import approx
from scipy import integrate, linalg, optimize, special, stats

from autograd import UndefinedDerivative, Value, grad, hessian, jacobian, jit
from autograd.foreign.formulas import UFUNCS
from tests.differences import assert_agrees

POINT = np.array([1.2, 2.9, 0.7, 4.1])
NAMES = {"np": np, "scipy": scipy, "linalg": linalg, "special": special, "stats": stats}
NAMES |= {"integrate": integrate, "optimize": optimize}


def function(expression):
    return eval(f"lambda v: {expression}", dict(NAMES))


def real_ufuncs(module):
    found = {f.__name__: f for f in vars(module).values() if isinstance(f, np.ufunc)}
    return [f for f in found.values() if not f.signature and any(t[0] == "d" for t in f.types)]


@pytest.mark.parametrize(
    "ufunc",
    real_ufuncs(np) + [f for f in real_ufuncs(special) if f.__name__ in UFUNCS],
    ids=lambda f: f.__name__,
)
@pytest.mark.parametrize("form", ["v[0]", "v", "np.array([v[0], 0.45])"])
def test_every_real_ufunc_on_numbers_arrays_and_mixed_arrays(ufunc, form):
    x = f"{form} + 1" if ufunc is np.arccosh else form
    operands = ", ".join([*["2.3", "1.5"][: ufunc.nin - 1], x])
    f = eval(f"lambda v: u({f'{x}, 3' if ufunc is np.ldexp else operands})", NAMES | {"u": ufunc})
    assert_agrees(f, np.array([0.35, 0.6]))
    if ufunc.nin == 2 and ufunc is not np.ldexp and ufunc in real_ufuncs(np):
        assert_agrees(eval(f"lambda v: u({x}, 0.25)", NAMES | {"u": ufunc}), np.array([0.35, 0.6]))


EXPRESSIONS = """
np.log(np.array([v[0], 2.0])).sum()
-np.log(np.clip(v / 4, 1e-3, 0.999)) - np.log(1 - (v / 4).clip(0.2, 0.999))
np.clip(v, v[0] + 0.1, 3)
np.round(v, 1) * v + v.round() + np.round(v[0] + 0.07, 1)
np.percentile(v, 25)
np.quantile(v.reshape(2, 2), [0.1, v[2]], axis=1, keepdims=True)
np.median(v.reshape(2, 2), axis=0) + np.max(v.reshape(2, 2), 1) + v.min()
np.interp(v - 0.9, [0, 1, 3], [0, 3, 4])
np.interp([0.1, 1.0, 9], np.sort(v), v**2, left=-1)
np.linalg.det(v.reshape(2, 2))
np.linalg.det(np.outer(v, v[::-1]) - np.diag(v))
np.linalg.det([np.outer(v[:2], v[:2]) + np.eye(2), v.reshape(2, 2)])
np.linalg.slogdet(np.outer(v, v[::-1]) - np.diag(v))
np.linalg.solve([[0, v[0], 1], [v[1], 1, v[2]], [3, 2, v[3]]], [1, v[0], 2])
scipy.linalg.solve(v.reshape(2, 2), np.eye(2) * v[0])
np.linalg.inv(np.outer(v, v[::-1]) - np.diag(v))
np.linalg.cholesky(np.outer(v, v) + np.eye(4))
np.linalg.norm(v, 3)
np.polyfit([0, 1, 2, 4], v, 2)
np.linalg.lstsq(np.vander([0, 1, 2, 4], 2), v, rcond=None)[1]
np.gradient(v) + np.sum(v, where=v > 1) + np.full_like(np.arange(4), v[0]) * v
np.cov(v, [1, 3, 2, 5]) + np.corrcoef(v, v**2)
np.average(v.reshape(2, 2), 1, v[:2]) + np.average(v)
np.linspace(v[0], v[1], 3)
np.sinc(v - 1.2)
np.nan_to_num(np.append(v, np.nan))
np.where(v > 1, v**2, -v)[np.isclose(v, 2.9, 0.1)]
np.asarray(v, dtype=float) + v.astype(float) + np.float64(v[0]) + np.full(4, v[1])
np.maximum.accumulate(v) + np.logaddexp.reduce(v)
np.piecewise(v, [v < 1, v >= 1], [np.sin, np.cos])
special.logsumexp(v.reshape(2, 2), axis=1) + special.logsumexp(v, b=v) + special.softmax(v)[:2]
special.polygamma(2, v) + special.factorial(v - 1.5) + special.lambertw(v).real
special.lambertw(-v / 20, -1).real
special.log_ndtr(12 * (v - 4)) + special.log_ndtr(2 * v) * 1e10
special.xlogy([0, 0, 1, 2], v * [0, 1, 1, 1])
stats.norm.logpdf([0.3, 2], v[0], v[1])
stats.gamma.logpdf([1, 2], v[0], scale=v[1])
stats.t.logpdf(0.3, v[0], v[1], v[2])
stats.poisson.logpmf(3, v)
stats.entropy(v)
integrate.fixed_quad(lambda t: t**3, v[0], v[1])[0] + integrate.simpson(v)
optimize.rosen(v)
np.where(v > 1, np.sqrt(v - 1), 0) + np.exp(np.log([v[0], 0, 1, 2]))
v * (v.dtype == float) * np.issubdtype(v.dtype, np.floating)
"""


@pytest.mark.filterwarnings("ignore:.* encountered in")
@pytest.mark.parametrize("expression", EXPRESSIONS.strip().splitlines())
def test_functions_of_arrays(expression):
    assert_agrees(function(expression), POINT)


@pytest.mark.parametrize("name", ["i0", "i1", "k1", "j1", "y1", "erfinv", "ndtri", "gammaln"])
def test_special_functions_to_the_second_order(name):
    exact = {"erfinv": mp.erfinv, "ndtri": lambda p: mp.sqrt(2) * mp.erfinv(2 * p - 1)}
    exact |= {"gammaln": mp.loggamma}
    f = exact.get(name) or (lambda x: getattr(mp, f"bessel{name[0]}")(int(name[1]), x))
    assert hessian(getattr(special, name))(0.6) == approx(float(mp.diff(f, 0.6, 2)), rel=1e-10)


def test_seams_and_zeros_inside_a_formula_are_no_kinks():
    assert grad(special.log_ndtr)(-35.0) == approx(float(mp.npdf(-35) / mp.ncdf(-35)), rel=1e-12)
    assert grad(lambda p: special.xlogy(0, p) + p)(0.0) == 1


def test_the_determinant_of_a_singular_matrix_has_its_slopes():
    assert grad(np.linalg.det)(np.array([[2.0, 0], [1, 4]])).tolist() == [[4, -1], [0, 2]]
    assert grad(np.linalg.det)(np.diag([0.0, 2, 3, 4, 5])) == approx(np.diag([120, 0, 0, 0, 0]))
    assert hessian(lambda x: np.linalg.det(np.diag([x, x, x + 1, 2, 3])))(0.0) == 12
    assert grad(grad(hessian(lambda x: np.linalg.det(x * np.eye(4)))))(0.0) == 24
    with pytest.raises(np.linalg.LinAlgError, match="Singular"):
        grad(lambda x: np.linalg.inv([[x, x], [x, x]]).sum())(1.0)


def test_masks_and_types_are_numpys():
    v = np.array([0.5, 3])
    assert grad(lambda v: v[0] * isinstance(v[0], np.floating) * (type(v[0]) is not float))(v)[0]
    assert grad(lambda v: ~(v[0] > 0) * v[1])(v).tolist() == [0, 0]
    assert grad(lambda v: ((v[0] > 0) + (v[1] > 0)) * v[1])(v).tolist() == [0, 1]
    assert grad(lambda x: ~(x * v[0] > 1) * x)(1.0) == 1
    assert grad(lambda v: v[~(v > 1) | np.isnan(v)].sum())(v).tolist() == [1, 0]
    assert grad(lambda v: ((v[0] > 0) + (v[1] > 0)) * v[1])(v.tolist()) == [0, 2]


@pytest.mark.parametrize("expression", ["np.clip(v, 0, 1).sum()", "v.max()", "np.median(v)"])
def test_nan_is_not_lost(expression):
    with pytest.raises(UndefinedDerivative, match="nan"):
        grad(function(expression))(np.array([np.nan, 0.4, 0.5]))


def test_an_array_of_zeros_makes_room():
    def f(v):
        out, counts = np.zeros(2), np.zeros(2, int)
        out[0] = v[0] * v[1]
        out += v
        counts[1] = 1
        return np.exp(out)[counts]

    assert_agrees(f, POINT[:2])
    assert np.zeros(2).dtype == float


@pytest.mark.parametrize(
    "constant",
    [
        "np.sort(np.array([3, np.nan, 1], dtype=float))[0]",
        "np.where(z > 0, 1 / z, 7)[0]",
        "np.isnan((z - 1) ** 0.5).sum()",
        "np.linalg.eigvalsh(np.eye(2) + 1)[1]",
        "[np.asarray(z, dtype=float).fill(3), z[0]][1]",
        "[np.reshape(z, (2, 1)).fill(3), np.put(z, 0, 4), z.sum()][2]",
    ],
)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_an_array_that_never_holds_a_value_is_as_one_of_floats(constant):
    source = "def f(x):\n z, room = np.zeros(2), np.zeros(1) + 1\n room[0] = x\n return room[0] * "
    exec(source + constant, names := {"np": np})
    assert grad(names["f"])(1.0) == approx(names["f"](1.0))


def test_an_objective_that_counts_its_calls_may_use_scipy_stats():
    calls = 0

    def f(mean):
        nonlocal calls
        calls += 1
        return stats.norm.logpdf([1, 2, 6], mean).sum()

    assert grad(f)(2.0) == approx(3) and calls == 1


def test_argmax_compiles_without_a_branch(recwarn):
    pytest.importorskip("llvmlite")
    place = jit(lambda v: np.argmax(v) + 10 * np.argmin(v))
    for v in [*permutations([1.0, 2, 2, 4, 5]), (1, np.nan, 3, np.nan, 0)]:
        assert place(np.array(v)) == np.argmax(v) + 10 * np.argmin(v)
    assert not recwarn


@pytest.mark.parametrize(
    "choice",
    """maximum(0,v) maximum(v,0) minimum(v,v[::-1]) fmax(v,0) clip(v,0,1) clip(v[0],0,1) min(v)
    max(v) maximum(v[0],0) maximum.reduce(v)""".split(),
)
def test_a_tie_goes_the_way_of_backward_under_grad_and_jit_too(choice):
    pytest.importorskip("llvmlite")
    f = function(f"np.sum(np.{choice} * np.array([1.0, 3.0])) + v[0]")
    weights = np.array([Value(0.0), Value(0.0)])
    f(weights).backward()
    plain = [w.grad for w in weights]
    lax = grad(f, strict=False)
    assert lax(np.zeros(2)).tolist() == jit(lax)(np.zeros(2)).tolist() == plain
    jit(lambda: f(weights).backward())()
    assert [w.grad / 2 for w in weights] == plain


def test_ufuncs_serve_backward_too():
    x = Value(40.0)
    (np.deg2rad(x) + special.gammaln(x) + np.round(x + 0.2) + np.fmax(x, np.nan)).backward()
    assert x.grad == approx(np.pi / 180 + special.digamma(40) + 1)


@pytest.mark.parametrize(
    ("expression", "words"),
    [
        ("optimize.brentq(lambda t: t * t - v[0], 0, 3)", "find_root"),
        ("optimize.fsolve(lambda t: t * t - v[0], 1.0)", "find_root"),
        ("integrate.quad(lambda t: t * v[0], 0, 1)[0]", "fixed_quad"),
        ("special.ellipk(v[2])", r"ellipk\(\) has no rule.*primitive"),
        ("special.jv(v[0], 1)", "only in its last operand"),
        ("np.linalg.eigvalsh(v.reshape(2, 2))", "eigvalsh.*primitive"),
        ("abs(v[0] * 1j)", "imaginary part"),
    ],
)
def test_refusals_name_the_line_the_call_and_a_remedy(expression, words, tmp_path):
    (path := tmp_path / "model.py").write_text(f"def f(v):\n    return {expression}\n")
    exec(compile(path.read_text(), path, "exec"), names := dict(NAMES))
    with pytest.raises(TypeError, match=words) as refusal:
        jacobian(names["f"])(POINT)
    assert f"model.py, line 2: `return {expression}`" in str(refusal.value)
    assert ".data" not in str(refusal.value)
