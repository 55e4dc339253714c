"""Names are rebound for a call and no longer; a function runs once, or has no effect."""

import builtins
import json
import math
import numbers
import pickle
import queue
import random
import sys
import tempfile
import threading
from collections import Counter, deque, namedtuple
from concurrent.futures import ThreadPoolExecutor
from dataclasses import make_dataclass
from functools import cache, partial, singledispatch
from itertools import count, permutations
from math import exp
from types import ModuleType, SimpleNamespace

import numpy as np
import pytest
from pytest import approx

from autograd import UndefinedDerivative, Value, grad, jacobian, relu, sign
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


def test_names_come_back_wherever_ctrl_c_lands():
    theirs = module("import math\ndef g(x): return math.exp(x) * float(x) * (x in {7})")
    slope, before, tracer = grad(theirs.g), dict(vars(theirs)), sys.gettrace()
    slope(1.0)

    def interrupt(frame, event, _):
        if frame.f_code.co_name in ("lend", "give_back", "swap") and event in ("call", "return"):
            if next(steps) == 0:
                raise KeyboardInterrupt
            return interrupt

    for landing in count():
        steps = count(-landing)
        sys.settrace(interrupt)
        try:
            slope(1.0)
            break
        except KeyboardInterrupt:
            assert vars(theirs) == before and not isinstance(Value(1), float)
        finally:
            sys.settrace(tracer)
    assert landing > 16


def test_loans_may_end_in_any_order():
    for order in permutations(range(3)):
        names = {"f": "real"}
        for n, bold in enumerate([False, True, False]):
            place = Place(names, "f", "real", f"substitute {n}", bold)
            lend({place.address: place}, n)
        for ended, n in enumerate(order):
            assert names["f"] != "real" and (names["f"] == "substitute 1") == (1 in order[ended:])
            give_back(n)
        assert names == {"f": "real"}


def test_a_frozen_dataclass_may_hold_the_function():
    law = make_dataclass("Law", ["f"], frozen=True, slots=True)(exp)
    assert grad(lambda x: law.f(x))(0.0) == 1 and law.f is exp


def test_what_float_gave_is_a_float_where_the_function_keeps_it():
    history, rows, model = [0.0] * 300, deque(), SimpleNamespace(weight=Value(2.0))

    def f(x):
        history.append(loss := float(x * x))
        rows.append((1, {"loss": float(loss)}, loss))
        model.last = float(model.weight)
        return loss * len([*map(float, [x])])

    assert [grad(f)(1.0), grad(f)(2.0), grad(grad(f))(3.0)] == [2, 4, 2]
    assert json.dumps([history[300:], rows[-1], model.last]) == (
        '[[1.0, 4.0, 9.0], [1, {"loss": 9.0}, 9.0], 2.0]'
    )
    assert type(model.weight) is Value


def test_a_kept_result_has_its_slopes_and_a_kept_array_of_constants_is_of_floats():
    out, kept = [0.0], {}

    def f(x):
        out[0] = float(x * x)
        return out

    def g(x):
        (room := np.zeros(2))[0] = x
        kept["ones"] = np.ones(2)
        return room @ kept["ones"]

    assert jacobian(f)(3.0) == [6] and type(out[0]) is float
    assert grad(g)(3.0) == 1 and type(kept["ones"]) is np.ndarray and kept["ones"].dtype == float


def test_the_float_that_stands_in_can_be_used_as_the_class():
    def f(x):
        assert pickle.loads(pickle.dumps(float)) is (1.0).__class__ and type(int) is type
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


def behind_getattr():
    """A function that no reading of the code finds."""
    theirs = module("from math import exp\ndef g(x): return exp(x)")
    return lambda x: getattr(theirs, "G".lower())(x)


def test_what_was_not_foreseen_is_mended_by_a_second_start():
    g = behind_getattr()

    def f(v):
        v[0] *= 2  # its own argument is made anew
        return g(v[0])

    assert grad(f)([0.5]) == [2 * E]


def with_effect(effect):
    state = {"log": [0], "n": 0, "items": iter(range(9)), "rng": random.Random(1)}
    state |= {"generator": np.random.default_rng(1), "array": np.zeros(1), "weight": Value(0)}
    state |= {"old": np.random.RandomState(1), "seen": Counter(), "model": SimpleNamespace()}
    return module(f"def f(x):\n global n\n {effect}\n return g(x)", g=behind_getattr(), **state)


@pytest.mark.parametrize(
    "effect",
    [
        "log.append(1)",
        "log.insert(0, [])",
        "log[0] += 1",
        "log[:] = [x, len(log)]; log[0] = 1",
        "n += 1",
        "seen['call'] += 1",
        "model.calls = getattr(model, 'calls', 0) + 1",
        "n = rng.random()",
        "n = generator.random()",
        "n = old.rand()",
    ],
)
def test_an_effect_is_undone_before_a_second_start(effect):
    theirs, once = with_effect(effect), with_effect(effect)
    assert grad(theirs.f)(1.0) == once.f(1.0)
    for name in "log", "n", "seen", "model":
        assert getattr(theirs, name) == getattr(once, name)


@pytest.mark.parametrize("effect", ["n += 1; next(items)", "array[0] += 1", "weight.data += 1"])
def test_an_effect_that_cannot_be_undone_is_not_repeated(effect):
    theirs = with_effect(effect)
    with pytest.raises(TypeError, match=r"(?s)gradient.*changes something"):
        grad(theirs.f)(1.0)
    assert theirs.n + theirs.array[0] + theirs.weight.data == 1


def test_a_librarys_object_is_not_reset():
    g, sent = behind_getattr(), queue.Queue()
    with pytest.raises(TypeError, match="changes something"):
        grad(lambda x: sent.put(1) or g(x))(1.0)
    assert sent.qsize() == 1


def test_what_another_thread_did_meanwhile_is_not_undone():
    g, log, added, over = behind_getattr(), [], threading.Event(), threading.Event()
    other = threading.Thread(target=lambda: (log.append("theirs"), added.set(), over.wait(20)))

    def f(x):
        other.start()
        added.wait(20)
        return g(x) * len(log)

    with pytest.raises(TypeError, match="changes something"):
        grad(f)(1.0)
    over.set()
    other.join()
    assert log == ["theirs"]


def test_a_file_is_not_written_twice(tmp_path):
    source = "def f(x):\n with open(path, 'a') as file: file.write('.')\n return g(x)"
    slope = grad(module(source, g=behind_getattr(), path=str(tmp_path / "log")).f)
    with pytest.raises(TypeError, match="changes something"):
        slope(0.0)
    assert slope(0.0) == 1 and (tmp_path / "log").read_text() == ".."


def test_output_is_repeated_only_once_and_with_a_warning(capsys):
    slope = grad(module("def f(x):\n print('here')\n return g(x)", g=behind_getattr()).f)
    with pytest.warns(RuntimeWarning, match="started again"):
        assert slope(0.0) == slope(0.0) == 1
    assert capsys.readouterr().out.count("here") == 3


def test_an_effect_before_a_new_path_does_not_pass_unseen():
    g, log = behind_getattr(), []

    def f(x):
        log.append(1)
        return g(x) if x > 5 else x

    assert grad(f)(1.0) == 1
    with pytest.raises(TypeError, match="changes something"):
        grad(f)(9.0)
    assert len(log) == 2 and grad(f)(9.0) == approx(exp(9))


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
        "try: return np.linalg.eigvalsh([[x]])[0]\n except Exception: return 1e9",
        "try: return np.linalg.eigvalsh([[x]])[0]\n except: return 1e9",
        "return x if type(x).__name__ == 'float' else 2 * x",
        "return x if hasattr(x, 'hex') else 2 * x",
        "return x if np.asarray([x]).dtype.kind == 'f' else 2 * x",
        "return x * ((np.sin(x) > 0) + (np.cos(x) > 0))",
    ],
)
def test_another_path_than_that_of_a_float_is_refused(body):
    with pytest.raises(TypeError, match="takes another path"):
        grad(module(f"def f(x):\n {body}", np=np).f)(1.0)


def test_code_that_could_tell_but_does_not_is_answered():
    def doubled(v):
        v[0] *= 2
        return v[0].exp() if hasattr(v[0], "exp") else exp(v[0])

    def noisy(x):
        return x + np.random.default_rng().random() * hasattr(x, "real")

    assert grad(doubled)(point := [0.5]) == [2 * E] and point == [0.5]
    assert grad(noisy)(1.0) == grad(lambda x: x.relu() * hasattr(x, "data"))(1.0) == 1


def test_code_that_calls_a_library_with_effects_is_not_also_run_on_floats(tmp_path):
    source = "def f(x):\n tempfile.mkdtemp(dir=path)\n return x * hasattr(x, 'real')"
    assert grad(module(source, tempfile=tempfile, path=str(tmp_path)).f)(1.0) == 1
    assert len([*tmp_path.iterdir()]) == 1


def test_code_that_knows_of_values_can_still_tell():
    def f(x):
        x = Value(x) if isinstance(x, int | float) else x
        return 2 * x if type(x) is Value and type(x) is not float else x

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
