"""Random programs that read and write state, run with and without jit; and planted faults."""

import random
import warnings

import pytest

from autograd import jit
from autograd.compiler.runtime import routines
from autograd.compiler.trace import draws, functions, stand_ins
from autograd.compiler.trace.script import Action
from tests.compiling import count_eager_calls, transcript

STATE = """
class Box:
    shared = 0.5
    def __init__(self):
        self.x, self.count, self.on, self.items = 0.3, 0, True, [0.1, 0.2]
    def scaled(self, x):
        return x * self.shared * g
def counter():
    total = 0.0
    def add(x):
        nonlocal total
        total = 0.5 * total + x
        return total
    return add
g, n, mode, box, add, log = 0.7, 2, "a", Box(), counter(), []
xs, ys, table, array = [0.4, -0.6, 1.1], [0.9, 0.8, -0.2], {"a": 0.2, "b": -1.2}, np.arange(3.0)
ws = [Value(0.5), Value(-0.8), Value(1.3)]
rng, optimizer = random.Random(0), nn.SGD(ws, 0.05, momentum=0.5)
"""
PLACES = """g xs[0] xs[-1] ys[0] ys[n%2] table[mode] table["b"] array[1] box.x box.items[1]
Box.shared ws[0].data ws[1].data ws[2].grad v[0]""".split()
READS = [
    *PLACES,
    "x",
    "n",
    "box.count",
    "len(xs)",
    "sum(ys)",
    "rng.random()",
    "ws[1].detach().data",
]
EXPRESSIONS = [
    *["{a} + {b}", "{a} * {b}", "{a} - 0.5", "add({a})", "box.scaled({a})", "float(max({a}, {b}))"],
    *["({a} if box.on else {b})", "({a} if {b} > 0.2 else -{a})", "1 / ({a} - x)", "take(xs, i)"],
]
STATEMENTS = [
    *["{place} = math.tanh({e})"] * 3,
    *["{place} += 0.1 * math.sin({e})"] * 2,
    *["box.count += 1", "n = min((n + i) % 5, 3)", "box.on = not box.on", "log.append({e})"],
    *["xs, ys = ys, xs", "box.items = [{e}, box.x]", "ws[1] = Value(math.tanh({e}))"],
    *["(ws[0] * ws[1] + (ws[2] * ({e})).tanh()).backward()", "optimizer.step()"],
    *["optimizer.zero_grad()", "out = out * ws[0] + ws[i] * ({e})", "out = out + {e}"],
]
# What happens between calls
CHANGES = [
    *["{place} = {number}"] * 6,
    *["n += 1", "mode = 'b' if mode == 'a' else 'a'", "box.on = not box.on", "box = Box()"],
    *["xs.append({number})", "ys = xs", "ys = [*ys]", "v = xs", "ws[0] = ws[2]", "rng.random()"],
    *["optimizer.lr /= 2", "ws[0].requires_grad = False", "Box.scaled = lambda self, x: -x"],
]


def random_program(seed):
    rng = random.Random(seed)

    def fill(choices):
        e = rng.choice(EXPRESSIONS).format(a=rng.choice(READS), b=rng.choice(READS))
        return rng.choice(choices).format(e=e, place=rng.choice(PLACES), number=rng.uniform(-1, 1))

    lines = [STATE, "v = [0.6]", "@jit", "def f(x, i, v):", "    global g, n, xs, ys"]
    lines += ["    out = x", *[f"    {fill(STATEMENTS)}" for _ in range(6)], "    return out"]
    for _ in range(7):
        lines += [
            "try:",
            f"    out = f({rng.choice([0.7, 2.0, rng.random()])}, {rng.randrange(2)}, v)",
            "    isinstance(out, Value) and out.backward()",
            "except ZeroDivisionError:",
            "    out = 'failed'",
            "show(out, g, n, xs, ys, v, table, array, vars(box), Box.shared, ws, log, add(0.0))",
            "show(optimizer.state, optimizer.steps, copy.copy(rng).random())",
            *[fill(CHANGES) for _ in range(rng.randrange(3))],
        ]
    return "\n".join(lines)


def agrees(seed):
    program = random_program(seed)
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # NumPy's 1 / 0
        return transcript(program, jit) == transcript(program, lambda f: f)


@pytest.mark.parametrize("seed", range(40))
def test_all_results_and_all_state_agree(seed, monkeypatch):
    eager = count_eager_calls(monkeypatch)
    assert agrees(seed), random_program(seed)
    assert len(eager) <= repr(transcript(random_program(seed), lambda f: f)).count("failed")


def without_rows(action):
    """As if the scripts had none of these rows."""

    def plant(monkeypatch):
        original = routines.routine
        monkeypatch.setattr(
            routines,
            "routine",
            lambda own, rows, *rest: original(own, rows[rows[:, 0] != action], *rest),
        )

    return plant


def setting(owner, name, replacement):
    return lambda monkeypatch: monkeypatch.setattr(owner, name, replacement)


FAULTS = {
    "text and ints go unchecked": without_rows(Action.EQUAL),
    "two names for one list go unnoticed": without_rows(Action.DISTINCT),
    "writes to arrays are lost": without_rows(Action.PUT_DOUBLE),
    "a list may grow unnoticed": setting(stand_ins.List, "__len__", list.__len__),
    "a missed call keeps its draws": setting(draws.Draws, "undoing", lambda self: lambda: None),
}
FAULTS_OF_THE_TRACE = {
    "writes to lists are lost": setting(stand_ins.List, "changes", lambda self: ()),
    "writes to closures are lost": setting(functions.Cell, "changes", lambda self: ()),
    "one draw serves all calls": setting(draws.Draws, "draw", lambda self: None),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_planted_fault_is_caught(fault, monkeypatch):
    FAULTS[fault](monkeypatch)
    assert not all(map(agrees, range(200)))


@pytest.mark.parametrize("fault", FAULTS_OF_THE_TRACE)
def test_the_proof_makes_a_planted_fault_harmless(fault, monkeypatch):
    FAULTS_OF_THE_TRACE[fault](monkeypatch)
    eager = count_eager_calls(monkeypatch)
    assert all(map(agrees, range(20))) and len(eager) > 10
