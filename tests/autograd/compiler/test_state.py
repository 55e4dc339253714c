"""jit(f) does what f does: each program runs with and without it, and all is compared."""

import copy
import math
import pickle
import sys
import threading
import time
import types
import warnings
from textwrap import dedent
from unittest import mock

import numpy as np
import pytest

import autograd
from autograd import Value, grad, jit
from autograd.compiler import calls
from tests.compiling import Counted, count_eager_calls, transcript

# Each program calls `show` on what must agree. Its globals are compared at the end too.
COMPILES = {
    "a step by hand": """
        w, b = Value(1.0), Value(0.0)
        @jit
        def step(x, y):
            w.grad = b.grad = 0
            loss = (w * x + b - y) ** 2
            loss.backward()
            for p in w, b:
                p.data -= 0.1 * p.grad
            return loss.data
        for x in 1.0, 2.0, 3.0, 0.5:
            show(step(x, 2 * x), w.data, w.grad)
    """,
    "data is written before it is read": """
        w = Value(1.0)
        @jit
        def f():
            w.data -= 0.1 * 2 * w.data
            return w * w
        show(f(), f(), w.data)
    """,
    "gradients add up over calls": """
        w = Value(2.0)
        f = jit(lambda x: (w * w * x).backward())
        show(f(1.0), f(3.0), w.grad)
        w.grad = None
        show(f(1.0), w.grad)
        w.requires_grad = False
        show(f(1.0), w.grad)
    """,
    "a model before and after training": """
        model = nn.MLP(2, [3, 1], seed=0)
        f = jit(lambda x: (model(x).data, model(x).detach().data))
        show(f([1.0, 2.0]))
        model.layers[0].neurons[0].w[1].data = 3.0
        show(f([1.0, 2.0]))
        model.layers[0] = nn.Layer(2, 3, activation="tanh", seed=1)
        show(f([1.0, 2.0]))
        model = nn.MLP(2, [1], seed=2)
        show(f([1.0, 2.0]))
    """,
    "our optimisers, with a rate that changes": """
        for make in nn.SGD, nn.Adam:
            model = nn.MLP(2, [3, 1], seed=0)
            optimizer = make(model.parameters(), 0.1)
            @jit
            def step(x, y):
                model.zero_grad()
                optimizer.zero_grad()
                loss = nn.mse(model(x), y)
                loss.backward()
                nn.clip_grad_norm(model.parameters(), 1.0)
                optimizer.step()
                return loss
            for n in range(6):
                optimizer.lr = 0.1 / (n + 1)
                show(step([1.0, n / 2], 0.5), optimizer.steps, optimizer.state)
    """,
    "globals, closures, defaults and helpers": """
        rate, name, sizes = 2.0, "a", {"a": 1, "b": 3}
        def helper(x, memory=[0.0]):
            memory[0] += x
            return memory[0] * rate * sizes[name]
        def make():
            count = 0
            def f(x):
                global total
                nonlocal count
                count += 1
                total = helper(x) + count
                return count
            return f
        f = jit(make())
        for rate, name in (2.0, "a"), (3.0, "a"), (3, "b"), (math.inf, "b"):
            show(f(1.5), total)
        def helper(x):
            return -x
        show(f(1.0), total)
    """,
    "a global hides a built-in": """
        f = jit(lambda x: abs(x))
        show(f(-1.0))
        abs = lambda x: 5 * x
        show(f(-1.0))
    """,
    "classes": """
        class Base:
            made, scale, squash = 0, 2.0, math.tanh
            def __call__(self, x):
                return self.scale * self.squash(x) + offset
        class Child(Base):
            def __init__(self):
                self.training, self.calls = True, 0
            @property
            def half(self):
                return self.scale / 2
            @jit
            def run(self, x):
                self.calls += 1
                Base.made += 1
                self.last = super().__call__(x) if self.training is True else self.half
                return isinstance(self, Base), type(self) is Child, hasattr(self, "extra")
        offset, a = 1.0, Child()
        for change in ["pass", "offset = 2.0", "Base.scale = 3.0", "a.scale = 4.0", "a.extra = 1",
                       "Base.__call__ = lambda self, x: -x", "a.training = False", "a = Child()"]:
            exec(change)
            show(a.run(1.0), a.last, a.calls, Base.made)
    """,
    "dataclasses and namespaces": """
        @dataclass
        class Point:
            x: float
            y: float
        @dataclass
        class Settings:
            gain: float = 1.0
        p, settings, space = Point(1.0, 2.0), Settings(), SimpleNamespace(n=0.0)
        @jit
        def f(dx):
            p.x += dx * settings.gain
            space.n = space.n + asdict(settings)["gain"]
            return Point(p.x, p.y), replace(settings, gain=dx)
        for settings.gain in 1.0, 2.0, 3.0:
            show(f(0.5), p, space.n)
    """,
    "lists that are replaced, grow and are shared": """
        a, b, log = [1.0, 2.0], [3.0, 4.0], []
        @jit
        def f(x):
            a[0] += x
            log.append(a[0] * b[0])
            return sum(b), b[-1], a
        show(f(1.0), f(2.0)[2] is a)
        b = [5.0, 6.0, 7.0]
        show(f(1.0))
        b = a
        show(f(1.0))
        b = list(a)
        show(f(1.0), log)
    """,
    "arguments are written": """
        @jit
        def f(v, u):
            v[0] *= 2
            return v[0] + u[0]
        for make in list, np.array:
            v, u = make([1.0, 2.0]), make([3.0, 4.0])
            show(f(v, u), f(v, u), f(v, v), f(u, v), v, u)
    """,
    "arrays": """
        A, w = np.arange(6.0).reshape(2, 3), np.ones(3)
        @jit
        def f(x):
            global w
            w -= 0.1 * x
            return A @ w, A.T[1].sum()
        show(f(1.0))
        A[0, 1] = 7.0
        show(f(1.0))
        A = np.arange(12).reshape(4, 3)[::2]
        show(f(2.0), w)
    """,
    "dicts keyed by Values and by their ids": """
        params, velocity = [Value(1.0), Value(2.0)], {}
        rates = {id(p): 0.1 * (n + 1) for n, p in enumerate(params)}
        @jit
        def step():
            (params[0] * params[1]).backward()
            for p in params:
                velocity[p] = 0.9 * velocity.get(p, 0.0) + p.grad
                p.data -= rates.get(id(p), 0.0) * velocity[p]
        for _ in range(4):
            step()
            show(params, [*velocity.values()])
            params.reverse()
        rates = None
    """,
    "attributes on Values": """
        w = Value(1.0, label="w")
        w.m = 0.0
        @jit
        def f(x):
            w.m = 0.5 * w.m + x
            w.seen = x
            return w.m * len(w.label)
        show(f(1.0), f(2.0), w.m, w.seen)
        w.label = "weight"
        show(f(1.0))
    """,
    "gradients flow back through a result": """
        w, u = Value(3.0), Value(0.5)
        h = w * u
        f = jit(lambda x: (autograd.sin(w * x), {"both": h * w + x}, x * x, w.data * x, w))
        a, b, *plain, same = f(0.1)
        w.data = 4.0
        c = f(0.2)[0]
        (a * b["both"] + c).backward()
        show(a, b, c, plain, same is w, w.grad, u.grad, h.grad)
    """,
    "and through Values that are arguments, or are kept": """
        w, state = Value(0.5), SimpleNamespace(h=Value(0.1))
        @jit
        def f(x):
            state.h = (w * state.h + x).tanh()
            state.scale = Value(2.0)
            return state.h * state.h * state.scale
        xs = [Value(0.3), Value(0.2), Value(0.1)]
        sum(map(f, xs)).backward()
        show(w.grad, xs, state.h, state.scale)
    """,
    "a slope that depends on a weight": """
        w = Value(3.0)
        slope = jit(grad(lambda x: autograd.sin(w * x)))
        ((w - 1) ** 2 + sum((slope(x) - 1) ** 2 for x in (0.0, 0.1))).backward()
        show(w.grad, grad(lambda z: z * slope(0.2))(1.0))
    """,
    "random draws": """
        own, modern = random.Random(1), np.random.default_rng(1)
        random.seed(2)
        np.random.seed(3)
        @jit
        def f(x):
            noise = own.random() + modern.random() + random.gauss(0, x) + np.random.rand()
            kept = x * (own.random() > 0.5) if x > 1 else own.uniform(-x, x)
            return noise, kept, modern.normal(size=2) * x, own.randrange(10) + 1
        show([f(x) for x in (2.0, 0.5, 3.0, 0.25, 2.0)], own.random(), modern.random())
        own.seed(5)
        show(f(2.0), random.random(), np.random.rand())
    """,
    "dropout": """
        drop = nn.Dropout(0.5, seed=0)
        f = jit(lambda x: drop(x))
        show(f([1.0] * 8), f([1.0] * 8))
        drop.eval()
        show(f([1.0] * 8))
    """,
    "rows of a data set": """
        rng, t = random.Random(0), 0
        X = [[rng.random() for _ in range(2)] for n in range(300)]
        A = np.arange(900.0).reshape(-1, 3)
        @jit
        def f(i):
            global t
            t += 1
            j = rng.randrange(len(A))
            return sum(X[i]), X[7 * t % len(X)][0], A[j].sum(), A[np.array([i, j])][:, 0], A[5, 1]
        for i in range(-50, 100):
            X[i][0], A[i] = -1.0, 2.0
            show(f(i))
    """,
    "minibatches": """
        X, rng = np.arange(100.0).reshape(50, 2), random.Random(0)
        rows = X.tolist()
        np.random.seed(0)
        @jit
        def f(i):
            batch, drawn = X[np.random.permutation(len(X))[:4]], rng.sample(rows, 3)
            batch -= 1
            return batch, sum(x[0] for x in drawn) + i
        show([f(i) for i in range(80)])
    """,
    "a long table that is written by its index": """
        counts, A = [0.0] * 100, np.zeros((100, 2))
        @jit
        def f(i):
            counts[i] += 1
            A[i, 0] += counts[i]
        show(f(3), f(4), f(3))
    """,
    "a ufunc's where=": """
        f = jit(lambda v: np.sqrt(v, where=v > 0, out=np.zeros(2)))
        show(f(np.array([4.0, -1.0])), f(np.array([9.0, 1.0])), f(np.array([-1.0, 9.0])))
    """,
    "long arrays and out=": """
        long = np.linspace(-2, 2, 100)
        @jit
        def f(x):
            np.clip(long * x, -1, 1, out=long)
            return float(np.exp(long).sum() + np.maximum(long, 0)[-1]), long[0].item()
        show(f(2.0), f(0.25))
    """,
    "type tests": """
        @jit
        def f(x):
            tests = isinstance(x, float), np.isscalar(x), type(x) is int, hasattr(x, "data")
            return tests, float(x), int(x), isinstance(x > 1, bool), type([x]) is list
        show(f(3.0), f(3), f(True), f(np.float64(2.5)), f(3.5))
    """,
    "whole numbers and truths": """
        f = jit(lambda n, x: (3**n % 10, n // 2, -n, n / 2, x > 1, (x > 1) + (x > 2)))
        show(f(4, 3.0), f(5, 1.5), f(2.0, 1.5))
        show([*map(jit(lambda n: n % 10), [12, 2**53 + 1, 2**53 + 2])])
        show([*map(jit(lambda x: ((x > 1) + (x > 2), max(x, x - x))), [3, 3.5])])
        v = np.array([3.0, 0.5])
        show(jit(lambda v: (np.where(~(v > 1), 10 * v, v), (v > 1) + (v > 0)))(v))
        show(jit(lambda m: (m + m, m.sum(), ~m))(v > 1))
        show(jit(lambda x: np.array([x > 1, x > 2]) + np.array([x > 0, True]))(3.0))
    """,
    "a mask or an array of indices": """
        f, v = jit(lambda v, i: v[i].sum()), np.array([1.0, 2.0, 4.0])
        for i in [0, 2], [1, 1], [True, False, True], [False, True, True]:
            show(f(v, np.array(i)))
    """,
    "math and NumPy": """
        from math import log
        @jit
        def f(v):
            out = np.zeros(2)
            out[0] = math.hypot(*v) + log(v[1]) + max(v[0], 1.0)
            return out, float(np.linalg.norm(v) + np.exp(v).mean()), np.clip(v, 0, 1), (v > 1).sum()
        show(f(np.array([0.5, 2.0])), f(np.array([3.0, 1.5])))
    """,
    "under grad": """
        from statistics import NormalDist
        tests = [
            lambda v: (2 if isinstance(v[0], float) else 5) * v[0] * (type(float(v[0])) is float),
            lambda v: ~(v[0] > 0.3) * v[1],
            lambda v: (~(v > 1) * v).sum() + (((v > 0.3) + (v > 0)) * v).sum(),
            lambda v: NormalDist(1, 2).cdf(np.asarray(v, float)[0]),
            lambda v: math.exp(v[0]) * np.log(np.array([v[1], 2.0])).sum(),
            lambda v: autograd.find_root(lambda x: x**3 - v[0] * v[1], 1.0),
        ]
        for f in tests:
            slopes = jit(grad(f))
            show(slopes(np.array([0.5, 3.0])), slopes(np.array([0.25, 2.0])))
    """,
    "an array keeps its type": """
        floats = np.zeros(3)
        @jit
        def f(v, i):
            floats[i], copy = i, v.copy()
            copy[0] = 0.5
            return copy, v.tolist(), type(v) is np.ndarray, floats[i] + 1
        show(f(np.array([1, 2]), 1), f(np.array([3.0, 4.0]), 2))
        show(jit(lambda n: max(n, 2) == 3 and [0, 1, 2, 3][max(n, 2)])(np.int64(3)))
    """,
    "asarray gives the array itself": """
        outside = np.zeros(100)
        @jit
        def f(v):
            u, own = np.asarray(v, dtype=float), np.zeros(2)
            u += 1
            np.asarray(outside)[3] += u[0]
            np.asarray(own)[0] = u[1]
            np.array(outside)[4] += 1
            return u, own
        for v in np.ones(2), np.ones(2, int), np.ones(2, np.float32), [1.0, 2.0]:
            show(f(v)[0] is v, f(v), v)
    """,
    "the order in memory decides what is a view": """
        @jit
        def f(A):
            A.ravel()[1] += 1
            A.reshape(-1)[2] += 10
            A.T.reshape(-1)[1] += 100
            return A.ravel("K").copy(), A.flatten("A"), np.array(A).ravel("K")
        for order in "CCFF":
            show(f(A := np.arange(12.0).reshape(3, 4).copy(order)), A)
    """,
    "fsum corrects its sum": """
        import statistics
        f = jit(lambda xs: (math.fsum(xs), statistics.mean(xs), math.pow(len(xs), int(xs[1]))))
        show(f([1.0, 2.0, 3.0]), f([1e10, 1e-3, 0.1]))
    """,
    "the sign of a zero": """
        f = jit(lambda x: math.copysign(2.0, x * 0))
        show(f(1.0), f(-1.0))
    """,
    "float32 may be moved and widened": """
        w, gains = Value(0.3), np.array([0.1, 0.2])
        @jit
        def f(v):
            wide = v.astype(float) * 0.1, float(v[0]) / 3, v @ gains
            return v[::-1].copy(), -v[0], wide, (w * v[1]).data
        show(f(np.float32([0.1, 0.7])), f(np.float32([0.9, 0.2])))
    """,
    "max gives the very weight, and ints stay ints": """
        ws, n = [Value(2.0), Value(1.0)], 0
        @jit
        def f():
            global n
            max(ws).data -= 0.75
            n = min(n + 1, 2)
        show(f(), f(), f(), f())
    """,
    "enums, context managers, seeded generators and round": """
        import contextlib, enum
        Mode, depth, log = enum.Enum("Mode", "ON OFF"), [0], []
        @contextlib.contextmanager
        def deeper():
            depth[0] += 1
            yield
        @jit
        def f(x, pair):
            with deeper():
                log.append([x, depth[0]])
                return round(x, 2) if mode is Mode.ON else random.Random(0).random(), pair
        for mode in *Mode, Mode.ON:
            show(f(1.2345, pair := (1.0, 2.0)), f(-7.899, pair)[1] is pair)
    """,
    "a new model keeps its Values, and a result can be drawn": """
        model = nn.MLP(2, [2, 1], seed=0)
        twin, y = jit(lambda: copy.deepcopy(model))(), jit(model)([1.0, 2.0])
        y.backward()
        show(twin, model, [w.label for w in twin.parameters()])
        show("digraph" in autograd.draw(y).source)
    """,
    "copies": """
        f = jit(lambda x, s: copy.deepcopy(x) ** 2 + copy.deepcopy(s)["a"][0] + copy.copy(x))
        show(f(3.0, {"a": [1.0]}), f(4.0, {"a": [2.0]}))
    """,
    "imports, partials, primitives and other compiled functions": """
        gain = 2.0
        inner = jit(lambda x: gain * x)
        bump = autograd.primitive("bump", lambda x: gain * x * x, lambda x, out: 2 * gain * x)
        twice = functools.partial(lambda xs, x: xs[0] * x, factors := [2.0])
        @jit
        def f(x):
            from math import exp, pi
            return inner(x), grad(bump)(x), twice(x), exp(pi * x)
        for gain, factors[0] in (2.0, 1.0), (3.0, 5.0):
            show(f(2.5))
    """,
}

RUNS_EAGERLY = {
    "print()": "f = jit(lambda x: print(x) or x); f(1.0); f(2.0)",
    "list_iterator": "xs = iter([1.0, 2.0]); f = jit(lambda: next(xs)); show(f(), f())",
    "perf_counter": "f = jit(lambda: time.perf_counter() > 0); show(f(), f())",
    "length of a list": "xs = [1.0, 2.0, 3.0]; f = jit(lambda: xs.pop()); show(f(), f())",
    "reads that list": "xs = []; f = jit(lambda x: xs.append(x) or sum(xs)); show(f(1.0), f(2.0))",
    "a set": "seen = set(); f = jit(lambda n: seen.add(n)); f(1); f(2); show(sorted(seen))",
    "Python's result": "f = jit(lambda x: (x > 1) is True); show(f(3.0), f(0.0))",
    "too large": "f = jit(lambda n: (3**n % 10, n % 10)); show(f(2), f(40), f(3))",
    "set": "show(jit(grad(lambda x: 2 * x if autograd.sign(x) in {1} else x))(3.0))",
    "not give": "show(jit(lambda x: x.__class__ is float)(1.0))",
    "Fraction": "import fractions as f; h = f.Fraction(1, 2); show(str(jit(lambda n: h * n)(2)))",
    "dtype": "f = jit(lambda v: v.dtype == float); show(f(np.ones(2)))",
    "float32": "f = jit(lambda v: (v + 1e-9 - v).sum()); show(f(np.ones(2, np.float32)))",
    "float32 or": "show(jit(lambda x: x > 0.1)(np.float32(0.1)))",
    "needs a bare float": "show(jit(lambda v: v.astype('float32'))(np.array([0.1])))",
    "shuffle": "r = random.Random(0); xs = [1, 2, 3]; jit(lambda: r.shuffle(xs))(); show(xs)",
    "a view": "a = np.ones(3); b = a[1:]; show(jit(lambda: a.__imul__(2.0)[0] + b[0])())",
    "computed outside": "w = Value(2.0); h = w * w; jit(lambda x: (h * x).backward())(3.0)",
    "cache": "g = functools.cache(lambda n: n); f = jit(lambda x: g(1) * x); show(f(2.0))",
    "defaultdict": "d = defaultdict(int); f = jit(lambda k: d[k]); show(f('a'), f('b'), [*d])",
    "cached_property": """
        class Square:
            area = functools.cached_property(lambda self: 4.0)
        f = jit(lambda square: square.area)
        show(f(a := Square()), f(Square()), vars(a))
    """,
    "an outside Point": """
        @dataclass(slots=True)
        class Point:
            x: float
        @jit
        def f(p):
            p.x += 1
        show(f(p := Point(1.0)), f(p), p.x)
    """,
    "a new Noted": """
        class Noted(Value):
            __slots__ = ("note",)
        @jit
        def f(x):
            (v := Noted(x)).note = 2 * x
            return v
        show(f(1.0).note, f(2.0).note)
    """,
    "the length": "xs = []; f = jit(lambda x: xs.extend([x, x])); show(f(1.0), f(2.0))",
    ">>": "f = jit(lambda n: n >> 1); show(f(4), f(7))",
    "uses Stop.total": """
        class Stop(Exception):
            total = 0.0
        @jit
        def f(x):
            Stop.total += x
        show(f(1.0), f(2.0), Stop.total)
    """,
    "writes Mode.ON.last": """
        Mode = __import__("enum").Enum("Mode", "ON OFF")
        @jit
        def f(x):
            Mode.ON.last = x
        show(f(1.0), f(2.0), Mode.ON.last)
    """,
    "uses Value.made": """
        Value.made = 0
        @jit
        def f():
            Value.made += 1
        try:
            show(f(), f(), f(), Value.made)
        finally:
            del Value.made
    """,
    "uses Mode.value": """
        Mode = __import__("enum").Enum("Mode", {"ON": [1.0]})
        f = jit(lambda x: Mode.ON.value.append(x))
        show(f(1.0), f(2.0), Mode.ON.value)
    """,
    "uses Value.scaled": """
        Value.scaled = lambda self: self * gain
        try:
            f = jit(lambda x: Value(x).scaled().data)
            for gain in 1.0, 2.0:
                show(f(3.0))
        finally:
            del Value.scaled
    """,
    "uses Mode.scaled": """
        class Mode(__import__("enum").Enum):
            ON = 1.0
            def scaled(self, x):
                return gain * x
        f = jit(lambda x: Mode.ON.scaled(x))
        for gain in 1.0, 2.0:
            show(f(3.0))
    """,
    "eval": "f = jit(lambda x: eval('x + 1')); show(f(1.0), f(2.0))",
    "text": """
        calls, w = [0], Value(1.0)
        @jit
        def f(x):
            calls[0] += 1
            w.data += x
            try:
                return f"{x}"
            except Exception:
                return "caught"
        show(f(1.0), f(2.0))
    """,
}


@pytest.mark.parametrize("name", COMPILES)
def test_it_compiles_and_does_the_same(name, monkeypatch):
    eager = count_eager_calls(monkeypatch)
    with warnings.catch_warnings(action="error"):
        found = transcript(dedent(COMPILES[name]), jit)
    assert found == transcript(dedent(COMPILES[name]), lambda f: f)
    assert len(eager) == (name == "globals, closures, defaults and helpers")  # at the infinity


@pytest.mark.parametrize("reason", RUNS_EAGERLY)
def test_it_runs_eagerly_after_one_warning(reason):
    with pytest.warns(RuntimeWarning, match=rf"program, line \d+.*{reason}") as caught:
        found = transcript(dedent(RUNS_EAGERLY[reason]), jit)
    assert found == transcript(dedent(RUNS_EAGERLY[reason]), lambda f: f)
    assert [warning.filename for warning in caught] == ["program"]


def test_fsum_is_exact_where_its_terms_cancel():
    compiled = jit(lambda xs: math.fsum(xs))
    for xs in [1.0, 2, 3, 4, 5], [1e16, 1, -1e16, 0, 0], [1e40, 1e20, 1, -1e20, -1e40]:
        assert compiled([*map(float, xs)]) == math.fsum(xs)


def test_an_error_leaves_the_writes_that_came_before_it_and_only_those():
    program = """
        state, rng = [0.0, 0.0], random.Random(0)
        @jit
        def f(x):
            state[0] += rng.random()
            state[1] += 1 / x + len(range(int(x) if x < 4 else x))
        for x in 0.0, 1.0, 0.0, 2.0, 4.0, 1.0:
            try:
                f(x)
            except (ZeroDivisionError, TypeError) as error:
                show(repr(error))
            show(state)
    """
    with warnings.catch_warnings(action="error"):
        assert transcript(dedent(program), jit) == transcript(dedent(program), lambda f: f)


def test_what_a_library_wraps_is_still_the_users_own():
    module = types.ModuleType("wrapped")
    source = """
        import contextlib, functools
        depth = [0.0]
        @contextlib.contextmanager
        def deeper(x):
            depth[0] += x
            yield
        @functools.singledispatch
        def kind(x):
            return "other"
        kind.register(float, lambda x: "float")
    """
    exec(dedent(source), vars(module))
    with mock.patch.dict(sys.modules, wrapped=module):
        enter = jit(lambda x: module.deeper(x).__enter__())
        assert [enter(1.0), enter(2.0), repr(module.depth)] == [None, None, "[3.0]"]
        with pytest.warns(RuntimeWarning):
            assert jit(lambda x: module.kind(x))(1.0) == "float"


def test_a_class_that_exec_made_is_the_users_own():
    exec("class Scale:\n    def __call__(self, x): return gain * x", names := {"gain": 2.0})
    f = jit(lambda x: names["Scale"]()(x))
    assert [f(1.0) for names["gain"] in (2.0, 3.0)] == [2, 3]


def test_a_rare_print_leaves_the_other_calls_compiled(monkeypatch, capsys):
    eager, total = count_eager_calls(monkeypatch), [0.0]

    @jit
    def f(n):
        total[0] += n
        if n % 50 == 0:
            print(total[0])

    with pytest.warns(RuntimeWarning, match="print"):
        for n in range(200):
            f(n)
    assert capsys.readouterr().out.split() == ["0.0", "1275.0", "5050.0", "11325.0"]
    assert len(eager) == 4


def test_many_subscripts_earn_a_warning_that_points_to_take(monkeypatch):
    monkeypatch.setattr(calls, "MAX_VARIANTS", 4)
    table = [Value(float(n)) for n in range(9)]

    def f(tokens):
        return sum(table[t] for t in tokens).data

    compiled = jit(f)
    with pytest.warns(RuntimeWarning, match=r"table\[t\] for t in tokens.*take\(table, t\)"):
        assert [compiled([n, 1]) for n in range(9)] == [*range(1, 10)]


def test_paths_that_never_come_again_are_soon_given_up():
    def leaky(xs):
        return sum(x if x > 0 else x / 100 for x in xs)

    compiled, rows = jit(counted := Counted(leaky)), np.random.default_rng(0).normal(size=(30, 40))
    with pytest.warns(RuntimeWarning, match=r"x if x > 0.*another way.*where"):
        assert [*map(compiled, rows)] == pytest.approx([*map(leaky, rows)])
    assert (counted.traces, counted.eager) == (9, 30) and compiled.func.__self__[0] == []


def test_the_warning_blames_the_users_line_through_grad():
    with pytest.warns(RuntimeWarning, match=r"test_state.py, line \d+.*time.sleep") as caught:
        assert jit(grad(lambda x: time.sleep(0) or x * x))(3.0) == 6
    assert caught[0].filename == __file__


def test_no_other_thread_ever_sees_a_symbol_or_half_a_step():
    pair, seen, done = [Value(0.0), Value(0.0)], set(), threading.Event()

    def watch():
        while not done.is_set():
            seen.add((type(pair[0].data), type(pair[0].grad)))

    def f(n):
        for _ in range(n):
            pair[0].data += 1
        (pair[0] * pair[1]).backward()

    (watcher := threading.Thread(target=watch)).start()
    try:
        jit(f)(20_000)
    finally:
        done.set()
        watcher.join()
    assert seen == {(float, float)} and pair[0].data == 20_000


def test_ctrl_c_in_a_trace_changes_nothing():
    w, counts = Value(1.0), {"calls": 0}

    def f(x):
        counts["calls"] += 1
        w.data += x
        return abs(w)

    def interrupt(frame, event, function):
        if event == "c_call" and function is abs and frame.f_code is f.__code__:
            raise KeyboardInterrupt

    compiled = jit(f)
    with pytest.raises(KeyboardInterrupt):
        sys.setprofile(interrupt)
        compiled(1.0)
    sys.setprofile(None)
    assert (repr(w.data), counts) == ("1.0", {"calls": 0})
    assert compiled(1.0).data == 2


def test_only_what_is_used_of_a_list_is_read():
    rows = [[float(n)] * 4 for n in range(50_000)]
    compiled = jit(lambda x: rows[3][1] + x)
    assert [compiled(x) for x in (5.0, 6.0)] == [8, 9]
    ((routine,), *_) = compiled.func.__self__
    assert len(routine[2]) < 100  # the rows of its script


def square(x):
    return x * x


@jit
def cube(x):
    return x**3


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda f: pickle.loads(pickle.dumps(f))])
def test_compiled_functions_pickle_and_copy(clone):
    assert clone(cube) is cube
    assert clone(jit(square))(3.0) == 9 and clone(autograd.vmap(square))([3.0]) == [9]


def test_a_result_that_is_a_value_pickles_with_its_gradient():
    w = Value(3.0)
    (scaled := jit(lambda x: w * w * x))(1.0)
    for clone in copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x)):
        twin, result = clone((w, scaled(2.0)))
        result.backward()
        assert (result._op, twin.grad, w.grad) == ("jit(<lambda>)", 12, 0)


def test_a_dead_infinity_does_not_spoil_the_gradient_of_a_result():
    w, u = Value(4.0), Value(2.0)
    compiled = jit(f := Counted(lambda x: (w.sqrt() - 1).relu() + u * x))
    for w.data, slope in (4.0, 0.25), (0.0, 0), (16.0, 0.125):
        w.grad = u.grad = 0.0
        compiled(3.0).backward()
        assert (w.grad, u.grad) == (slope, 3)
    assert f.eager == 2  # the proof, and the infinity


def test_results_that_come_from_each_other_pass_their_gradients_on_once():
    w, u = Value(0.5), Value(2.0)
    outside = w * u

    def f(x):
        hidden = (w * x + outside).tanh()
        last = hidden * hidden + u * Value(x).sqrt()
        return last * hidden + w, last, hidden

    def grads(f):
        w.grad = u.grad = 0.0
        sum(results := f(0.3)).backward()
        return [v.grad for v in (w, u, outside, *results)]

    compiled = jit(counted := Counted(f))
    compiled(1.0)
    assert grads(compiled) == pytest.approx(grads(f), rel=1e-13) and counted.eager == 1
