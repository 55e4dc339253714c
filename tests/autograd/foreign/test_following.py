"""Names are rebound for a call and no longer. The function runs once, and as it would on floats."""

import builtins
import contextvars
import logging
import math
import numbers
import pickle
import random
import sys
import threading
from collections import namedtuple
from concurrent.futures import ThreadPoolExecutor
from dataclasses import make_dataclass
from functools import cache, partial, singledispatch
from importlib import import_module
from itertools import permutations
from math import exp
from types import ModuleType, SimpleNamespace

import mpmath  # noqa: F401
import numpy as np
import pandas as pd
import pytest
import scipy.linalg
from pytest import approx
from scipy import stats
from tqdm import tqdm

from autograd import UndefinedDerivative, Value, floats, grad, hessian, relu, sign, value_and_grad
from autograd.foreign.rebinding import Place, give_back, lend

E = math.e


def module(source, **names):
    made = ModuleType("somebody")
    vars(made).update(names)
    exec(source, vars(made))
    return made


WAYS = {
    "import": "import math\ndef g(x): return math.exp(x)",
    "alias": "import math as m\ndef g(x): return m.exp(x)",
    "from": "from math import exp as power\ndef g(x): return power(x)",
    "star": "from math import *\ndef g(x): return exp(x)",
    "inside": "def g(x):\n import math\n return math.exp(x)",
    "from inside": "def g(x):\n from math import exp\n return exp(x)",
    "default": "import math\ndef g(x, e=math.exp): return e(x)",
    "keyword": "import math\ndef g(x, *, e=math.exp): return e(x)",
    "closure": "def make():\n from math import exp\n return lambda x: exp(x)\ng = make()",
    "table": "import math\nT = {'e': [math.exp]}\ndef g(x): return T['e'][0](x)",
    "row": "import math\nT = [Row(math.exp)]\ndef g(x): return T[0].f(x)",
    "partial": "import math\ng = partial(math.pow, math.e)",
    "map": "import math\ndef g(x): return sum(map(math.exp, [x]))",
    "class": "import math\nclass A:\n e = math.exp\n def g(self, x): return self.e(x)\ng = A().g",
    "instance": "import math\nclass A: pass\na = A()\na.e = math.exp\ndef g(x): return a.e(x)",
    "caught": "from math import exp\ndef g(x):\n try: return exp(x)\n except Exception: return 0",
    "float": "import math\ndef g(x): return float(math.exp(float(x)))",
}


@pytest.mark.parametrize("way", WAYS)
def test_however_it_was_imported_it_runs_once_and_every_name_comes_back(way):
    theirs, calls = module(WAYS[way], partial=partial, Row=namedtuple("Row", "f")), []
    before = [dict(vars(space)) for space in (theirs, math, builtins)]

    def f(x):
        calls.append(1)
        return theirs.g(x)

    assert grad(f)(1.0) == approx(E) and grad(grad(f))(1.0) == approx(E)
    assert len(calls) == 2
    assert [dict(vars(space)) for space in (theirs, math, builtins)] == before
    if way != "caught":
        with pytest.raises(TypeError, match="lose its gradient"):
            theirs.g(Value(1.0))


def test_as_the_function_itself_or_an_argument():
    assert grad(math.exp)(1.0) == grad(lambda x, g: g(x))(1.0, math.exp) == E
    assert grad(lambda x, g: g(x))(0.0, g=math.sin) == 1


@pytest.mark.parametrize("error", [ValueError, KeyboardInterrupt])
def test_names_come_back_after_an_error(error):
    def f(x):
        raise error(exp(x))

    with pytest.raises(error):
        grad(f)(1.0)
    assert exp is sys.modules["math"].exp and math is sys.modules["math"]


def test_ctrl_c_leaves_no_trace_wherever_it_lands():
    theirs = module("import math\ndef g(x): return math.exp(x) * float(x) * abs(x - 1) ** 2")
    slope, before, tracer = grad(theirs.g), dict(vars(theirs)), sys.gettrace()
    context, landed = dict(contextvars.copy_context()), set()

    def interrupt(frame, event, _):
        is_ours = frame.f_globals["__name__"].startswith("autograd")
        if is_ours and event in ("call", "return") and (at := (frame.f_code, event)) not in landed:
            landed.add(at)
            raise KeyboardInterrupt
        return interrupt

    while True:
        sys.settrace(interrupt)
        try:
            found = slope(1.0)
            break
        except KeyboardInterrupt:
            assert vars(theirs) == before and not isinstance(Value(1) * 2, float)
            assert dict(contextvars.copy_context()) == context and not floats.running
        finally:
            sys.settrace(tracer)
    assert len(landed) > 100 and found == 0


def test_loans_may_end_in_any_order():
    for order in permutations(range(3)):
        names = {"f": "real"}
        loans = [[Place(names, "f", "real", f"substitute {n}")] for n in range(3)]
        for loan in loans:
            lend(loan)
        for n in order:
            assert names["f"] != "real"
            give_back(loans[n])
        assert names == {"f": "real"}


def test_a_frozen_dataclass_may_hold_the_function():
    law = make_dataclass("Law", ["f"], frozen=True, slots=True)(exp)
    assert grad(lambda x: law.f(x))(0.0) == 1 and law.f is exp


def test_what_the_function_leaves_behind_is_a_plain_number():
    history, model = [], SimpleNamespace()

    def f(p):
        model.k, model.aside = p[0], p[0] + p[1]
        history.append(p.copy())
        model.loss = float(p[0] * p[1])
        return model.loss

    assert grad(f)(np.array([2.0, 3.0])).tolist() == [3, 2]
    assert [math.log(model.k), float(model.aside * 2), int(model.loss)] == [math.log(2), 10, 6]
    assert f"{model.loss!r} {np.exp2(model.k)}" == "6.0 4.0" and not model.loss._prev
    assert np.array(history).dtype == float and np.isfinite(history).all()
    slope = grad(lambda x: x * model.k * model.aside)(1.0)
    assert type(slope) is float and slope == 10


def test_an_array_that_was_cached_under_grad_is_of_floats():
    unit = cache(lambda: np.eye(3))

    def f(x):
        matrix = unit().copy()
        matrix[0, 0] = x
        return np.linalg.det(matrix)

    assert grad(f)(2.0) == grad(f)(3.0) == 1
    assert scipy.linalg.inv(unit()).tolist() == pickle.loads(pickle.dumps(unit())).tolist()


def test_a_result_that_is_kept_for_the_same_input_has_its_slope_each_time():
    class Gas:
        T = None

        def energy(self, T):
            if self.T != T:
                self.T, self.kept = T, T**3
            return self.kept

    gas = Gas()
    assert [grad(gas.energy)(2.0) for _ in range(3)] == [12, 12, 12]
    assert float(gas.energy(2.0)) == 8


def test_the_float_that_stands_in_can_be_used_as_the_class():
    def f(x):
        assert isinstance(1.0, pickle.loads(pickle.dumps(float))) and type(int) is type
        assert repr(float) == "<class 'float'>" and type[int].__args__ == (int,)
        return float(x)

    assert grad(f)(1.0) == 1


def test_a_name_that_the_function_rebinds_itself_stays_so():
    theirs = module("from math import *\ndef g(x):\n global exp\n y, exp = exp(x), 5\n return y")
    assert grad(theirs.g)(0.0) == 1 and theirs.exp == 5


def test_a_module_that_is_imported_meanwhile_gets_the_originals(tmp_path, monkeypatch):
    (tmp_path / "late.py").write_text("from math import sin\ndef g(x): return sin(x)")
    monkeypatch.syspath_prepend(tmp_path)
    theirs = module("def f(x):\n import math, late\n return late.g(x) + math.exp(x)")
    with pytest.raises(TypeError, match=r"through=\[late\]"):
        grad(theirs.f)(0.0)
    assert grad(theirs.f)(0.0) == 2
    assert sys.modules.pop("late").sin is math.sin


def test_threads_overlap_and_others_see_the_same_numbers():
    theirs = module("from math import exp\nimport math\ndef g(x): return exp(x) * math.cos(x)")
    barrier, real = threading.Barrier(4, timeout=20), sys.modules["math"]

    def f(x):
        barrier.wait()
        return theirs.g(x)

    def bystander():
        barrier.wait()
        return theirs.g(1.0), pickle.loads(pickle.dumps(theirs.exp))(1.0), pickle.dumps(real.exp)

    with ThreadPoolExecutor(4) as pool:
        for _ in range(30):
            slopes, seen = pool.map(grad(f), [0.0, 0.0, 0.0]), pool.submit(bystander)
            assert [*slopes] == [1, 1, 1] and seen.result()[:2] == (E * math.cos(1), E)
    assert theirs.exp is math.exp and theirs.math is math


def test_what_no_name_leads_to_is_refused_after_one_call_and_can_be_named(monkeypatch, tmp_path):
    (tmp_path / "hidden.py").write_text("from math import exp\ndef g(x): return exp(x)")
    monkeypatch.syspath_prepend(tmp_path)
    hidden, calls = import_module("hidden"), []

    def f(x):
        calls.append(1)
        return getattr(hidden, "G".lower())(x)

    with pytest.raises(TypeError, match=r"(?s)through=\[hidden\].*hidden.py, line 2"):
        grad(f)(1.0)
    assert hessian(f, through=[hidden])(1.0) == E and len(calls) == 2
    assert pickle.loads(pickle.dumps(grad(hidden.g, through=[hidden])))(1.0) == E
    del sys.modules["hidden"]


def test_draws_output_and_logs_happen_once_and_are_the_functions_own(capsys, caplog):
    def f(x):
        out = np.zeros(5)
        for n in tqdm(range(5), file=sys.stderr):
            out[n] = x * (np.random.randn(5)[n] + stats.norm.rvs() + rng.normal(np.zeros(1))[0])
        print("at %.1f" % x)  # noqa: UP031
        logging.getLogger("theirs").warning("at %.1f", x)
        return out.sum() * (1 if x == max([x, 0.0]) else 0.5)

    found = []
    for g in f, value_and_grad(f):
        np.random.seed(0)
        rng = np.random.default_rng(0)
        found.append(g(2.0))
    assert found[1] == (found[0], approx(found[0] / 2))
    assert capsys.readouterr().out == "at 2.0\n" * 2 and caplog.messages == ["at 2.0"] * 2


def test_a_call_at_a_tie_must_reproduce_the_first():
    rng = random.Random(0)
    with pytest.raises(UndefinedDerivative, match="another result"):
        grad(lambda x: x * rng.random() * (x - x == 0))(2.0)


@pytest.mark.parametrize("folder", ["beside", "site-packages"])
def test_nothing_depends_on_where_a_file_lies(folder, tmp_path):
    source = """
import math
RATE, GAIN = {1: 3.0}, {math.tanh: 5.0}
def rate(x): return RATE.get(x // 10, 1.0) * x
def gain(x, act=math.tanh): return GAIN.get(act, 1.0) * act(x)
def checked(x):
    assert isinstance(x, (float, Value))
    return 2 * x if isinstance(x, float) else x
"""
    theirs = module(compile(source, tmp_path / folder / "theirs.py", "exec"), Value=Value)
    assert [grad(theirs.rate)(15.0), grad(theirs.gain)(0.0), grad(theirs.checked)(1.0)] == [3, 5, 2]


def test_a_thread_that_the_function_starts_gets_the_same_answers():
    def g(x):
        return math.exp(float(x)) * (2 if isinstance(x * x, float) else 1)

    with ThreadPoolExecutor(1) as pool:
        assert grad(lambda x: pool.submit(g, x).result())(0.0) == 2


@pytest.mark.parametrize(
    ("expression", "words"),
    [
        ("table.assign(z=x * table.a).sum(numeric_only=True).sum()", "to_numpy"),
        ("table.assign(z=x * np.ones(2)).sum(numeric_only=True).sum()", "to_numpy"),
        ("pd.DataFrame({'z': [x, x]}).sum(numeric_only=True).sum()", "to_numpy"),
        ("np.sum(np.clip(x * np.ones(2), 0, 9) - table.a[::-1])", "to_numpy"),
        ("np.average(x * np.ma.array([1, 2], mask=[0, 1]))", "plain array"),
        ("np.ma.masked_less(x, 3.0) * x", "plain array"),
        ("np.ma.logical_and(x, x) * x", "bare floats"),
        ("np.ma.alltrue(x) * x", "bare floats"),
        ("float(mpmath.zeta(x))", "scipy.special"),
        ("x + sum(ThreadPoolExecutor(1).map(lambda y: len(pickle.dumps(y)), [2 * x]))", "process"),
        ("scipy.special.poch(1e12 * x, 0.5)", "another result"),
        ("scipy.stats.mstats.f_oneway(x * np.arange(3), [2, 5])[0]", "lose its"),
        ("scipy.spatial.distance.squareform([x, x, x]).sum()", "squareform"),
        ("scipy.linalg.solve(np.eye(2), x * np.ones((2, 1)), overwrite_b=True).sum()", "bare"),
        ("(x * np.ones(2)).ctypes.data", "Compiled code"),
        ("len(x.hex())", "lose its gradient"),
        ("sum({x * 2, x + x})", "Use a list"),
    ],
)
def test_what_would_lose_a_term_is_refused(expression, words):
    names = globals() | {"table": pd.DataFrame({"a": [1.0, 2.0]})}
    with pytest.raises(TypeError, match=words):
        grad(eval(f"lambda x: {expression}", names))(2.0)


def test_a_refusal_that_the_code_swallows_is_still_raised():
    def f(x):
        try:
            return complex(x).real
        except TypeError:
            return 0.0

    with pytest.raises(TypeError, match="imaginary"):
        grad(f)(1.0)


def test_the_users_own_errors_pass_as_they_are():
    with pytest.raises(AttributeError, match="tahn"):
        grad(lambda x: x.tahn())(1.0)
    with pytest.raises(ValueError, match=r"^bad Value"):
        grad(module("def f(x): raise ValueError(f'bad {x}')").f)(1.0)
    for slip in "x ^ 2", "None + x", "len(x)", "sum(x)", "x(3)", "[1] + x", "[1][x]", "x < 'a'":
        with pytest.raises(TypeError) as caught:
            grad(eval(f"lambda x: {slip}"))(1.0)
        assert type(caught.value) is TypeError, slip


@singledispatch
def is_float(x):
    return False


is_float.register(float, lambda x: True)


@pytest.mark.parametrize(
    "test",
    [
        "isinstance(x, float)",
        "isinstance(x * 2, int | float)",
        "isinstance(x, numbers.Real)",
        "not isinstance(x, int)",
        "type(x) is float",
        "type(x) in (int, float) and type(1.5) is float and type(1) is int",
        "issubclass(type(x), float) and isinstance(float, type)",
        "x.__class__ is float",
        "np.isscalar(x)",
        "is_float(x)",
        "sign(x) in {1}",
        "sign(x) + 1 in {2, 5}",
        "x // 2 in ALLOWED",
        "{1: True}.get(sign(x))",
        "{1.0: True}[sign(x)]",
        "round(x) in {3}",
        "relu(-x) in {0}",
    ],
)
def test_a_value_takes_the_path_of_a_float(test):
    names = globals() | {"ALLOWED": {1.0}, "numbers": numbers, "relu": relu}
    f = eval(f"lambda x: 2 * x if {test} else 5 * x", names)
    assert f(3.2) == 6.4
    assert grad(f)(3.2) == 2
    assert not isinstance(Value(1), float)


@pytest.mark.parametrize(
    "body",
    [
        "return x if type(x).__name__ == 'float' else 2 * x",
        "return x if hasattr(x, 'hex') and not hasattr(x, 'shape') else 2 * x",
        "return x if np.asarray([x]).dtype.kind == 'f' else 2 * x",
        "return x * ((np.sin(x) > 0) + (np.cos(x) > 0))",
        "return x * ((math.sin(np.exp(x)) > 0) - (float(np.cos(x)) < 0))",
        "return x * (~(x * np.sqrt(2) < 0) + 0) * np.exp(x).item() / np.exp(x).sum()",
    ],
)
def test_other_ways_to_tell_a_float_tell_one(body):
    f = module(f"def f(x):\n {body}", np=np, math=math).f
    assert value_and_grad(f)(1.0) == (f(1.0), approx(1))


@pytest.mark.parametrize("handler", ["except Exception", "except"])
def test_an_error_that_floats_would_not_meet_cannot_be_hidden(handler):
    source = f"def f(x):\n try: return np.linalg.eigvalsh([[x]])[0]\n {handler}: return 1e9"
    with pytest.raises(TypeError, match="eigvalsh"):
        grad(module(source, np=np).f)(1.0)


def test_code_that_could_tell_but_does_not_is_answered():
    def doubled(v):
        v[0] *= 2
        return v[0].exp() if hasattr(v[0], "exp") else exp(v[0])

    def noisy(x):
        return x + np.random.default_rng().random() * hasattr(x, "real")

    assert grad(doubled)(point := [0.5]) == [2 * E] and point == [0.5]
    assert grad(noisy)(1.0) == grad(lambda x: x.relu() * hasattr(x, "data"))(1.0) == 1


def test_code_that_knows_of_values_may_wrap_what_passes_for_a_float():
    weight = Value(3.0)

    def f(x):
        x = Value(x) if isinstance(x, int | float) else x
        assert isinstance(x, Value) and not isinstance(weight, float)
        return type(x)(x.data**2, (x,), (2 * x.data,))

    assert grad(f)(1.0) == 2


def test_a_lookup_that_singles_out_the_point_is_a_jump():
    with pytest.raises(UndefinedDerivative, match="jumps"):
        grad(lambda x: 0 if x in {3.0} else x)(3.0)


def test_a_weight_stays_a_key_and_a_cache_keeps_the_gradient():
    weight, square = Value(1.0), cache(lambda x: x * x)
    names = {weight: 7}
    square(3.0)

    def f(x):
        return square(x) * names[weight] * (sign(x) in {1})

    assert grad(f, strict=False)(3.0) == 6 * 7


def test_a_helper_that_is_redefined_is_looked_at_again():
    theirs = module("def g(x): return x\ndef f(x): return g(x)")
    assert grad(theirs.f)(1.0) == 1
    exec("def g(x): return 2 * x if type(x) is float else x", vars(theirs))
    assert grad(theirs.f)(1.0) == 2


def test_a_sort_with_a_nan_is_right_or_refused():
    """Which of the two depends on how this NumPy sorts objects."""
    try:
        assert value_and_grad(lambda x: np.sort(x * np.array([3, np.nan, 1, 2]))[0])(2.0) == (2, 1)
    except TypeError as error:
        assert "NaN" in str(error)


def test_what_is_kept_but_not_returned_prints_as_a_number():
    kept = []
    grad(lambda x: kept.append(float(x * x)) or x)(2.0)
    assert repr(kept) == "[4.0]"


def test_an_array_of_objects_that_is_asked_for_keeps_its_slopes():
    assert grad(lambda x: np.array([x, x * x], dtype=object).sum())(3.0) == 7
    assert grad(lambda x: (x * np.ones(2)).astype(object)[0])(3.0) == 1


def test_an_array_that_numpy_makes_whole_has_no_slope():
    truncated = np.vectorize(lambda x: 0 if x < 1 else x * x)
    assert value_and_grad(lambda x: truncated(x * np.array([0.1, 1])).sum())(2.5) == (6, 0)


def test_what_was_kept_can_start_a_solver():
    guess = [1.0]

    def root(a):
        guess[0] = scipy.optimize.fsolve(lambda x: x**3 - a, guess[0])[0]
        return guess[0]

    assert [grad(root)(8.0), root(27.0), grad(root)(1.0)] == approx([1 / 12, 3, 1 / 3])
