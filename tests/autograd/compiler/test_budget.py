"""jit never loses by much. The clock here moves only when a test's function moves it."""

import gc
import warnings

import numpy as np
import pytest

from autograd import Value, jit, take
from autograd.compiler import budget, calls
from autograd.compiler.runtime import variants
from autograd.compiler.trace import lines
from autograd.compiler.trace.tape import Tape
from tests.compiling import Counted

GRACE, COLD = budget.GRACE, variants.COLD


@pytest.fixture
def clock(monkeypatch):
    """``clock.spend(traced, eager)`` takes so many seconds, in a trace or outside one."""

    def spend(traced, eager):
        now[0] += eager if lines.recording.get() is None else traced.number

    now = [0.0]
    for module, name in (budget, "thread_time"), (lines, "thread_time"), (calls, "perf_counter"):
        monkeypatch.setattr(module, name, lambda: now[0])
    monkeypatch.setattr(budget, "GRACE", GRACE)
    monkeypatch.setattr(variants, "COLD", COLD)
    monkeypatch.setattr(lines, "LOOK_EVERY", 1)
    return type("Clock", (), {"spend": spend, "now": lambda: now[0], "__module__": "typing"})


def working(clock, traced, eager, look_up=take):
    def f(tokens):
        total = 0.0
        for token in tokens:
            clock.spend(traced / len(tokens), eager / len(tokens))
            total += look_up([n / 7 for n in range(30)], token)
        return total

    return Counted(f)


@pytest.mark.parametrize(("traced", "eager"), [(0.5, 0.02), (0.1, 0.001), (30, 0.5), (5, 0.001)])
@pytest.mark.parametrize("count", [1, 30, 500])
@pytest.mark.filterwarnings("ignore")
def test_paths_that_never_recur_cost_a_quarter_more_and_two_seconds(clock, traced, eager, count):
    compiled = jit(working(clock, traced, eager, lambda table, token: table[token]))
    for tokens in np.random.default_rng(0).integers(30, size=(count, 40)).tolist():
        assert compiled(tokens) == pytest.approx(sum(tokens) / 7)
    assert clock.now() < 1.25 * eager * count + 1.5  # which leaves time to load LLVM


@pytest.mark.filterwarnings("error")
def test_paths_that_recur_earn_the_time_for_more(clock):
    compiled = jit(f := working(clock, 0.5, 0.02))
    for length in np.random.default_rng(0).integers(2, 12, size=500):
        compiled([1] * length)
    assert 10 <= f.traces <= 11 and f.eager < 80  # one may be cut short


def test_a_long_trace_is_put_off_until_the_calls_have_earned_it(clock):
    compiled = jit(f := working(clock, 2.0, 1.0))
    with pytest.warns(RuntimeWarning, match=r"strict=True\) compiles it at once"):
        assert compiled([7] * 20) == pytest.approx(20)
    for _ in range(99):
        compiled([7] * 20)
    assert f.traces <= 3 and 10 < f.eager < 80

    at_once = jit(f := working(clock, 200.0, 1.0), strict=True)
    assert at_once([7] * 20) == at_once([7] * 20) and f.eager == 1


@pytest.mark.parametrize("eager", [0.0, 5e-4])
def test_a_variant_that_is_slower_than_f_is_dropped(clock, monkeypatch, recwarn, eager):
    monkeypatch.setattr(variants, "perf_counter", iter(np.arange(0, 1, 1e-4)).__next__)
    compiled = jit(f := working(clock, 0.0, eager))
    for _ in range(1000):
        compiled([7])
    is_slower = eager < 1e-4
    assert f.eager > 700 if is_slower else f.eager == 1 + calls.TRIALS
    assert ["no quicker" in str(x.message) for x in recwarn] == [True] * is_slower


def test_a_large_array_is_left_to_numpy_at_once():
    with pytest.warns(RuntimeWarning, match="10,000,000 numbers.*take jit off"):
        assert jit(np.mean)(np.broadcast_to(2.0, 10**7)) == 2


def test_strict_raises_at_each_call_that_would_warn():
    compiled = jit(lambda x: f"{x:.1f}" if x < 0 else 1 / x, strict=True)
    for _ in range(9):
        with pytest.raises(ValueError, match=r"not compiled. In test_budget.py.*into text"):
            compiled(-1.0)
        assert compiled(2.0) == 0.5
    with pytest.raises(ZeroDivisionError):
        compiled(0.0)


@pytest.mark.parametrize("ending", ["", "print(end='')", "kept.append(loss)"])
def test_a_trace_leaves_nothing_behind(ending):
    """The collector does not watch symbols, so a cycle through one would stay for ever."""
    program = f"""
class Weight(Value):
    def twice(self):
        return 2 * self * len(kept)
rows, own, kept = [[Value(0.1 * n), Value(1.0)] for n in range(3)], [Weight(1.0), Weight(2.0)], []
def step(n):
    global last
    last = loss = max(take(rows, n)) * take(own, n).exp() + rows[0][0] * own[0].data
    loss.backward()
    {ending}
"""

    def tapes():
        gc.collect()
        return sum(type(x) is Tape for x in gc.get_objects())

    before = tapes()
    exec(program, names := {"Value": Value, "take": take})
    with warnings.catch_warnings(action="ignore"):
        jit(names["step"])(1)
    names.clear()
    gc.collect()
    assert tapes() <= before
