"""Building a graph and running backward(), beside micrograd and the lean baseline."""

import gc
import math
import random
import sys
import tracemalloc
from itertools import pairwise
from statistics import geometric_mean

import micrograd.engine
import micrograd.nn

import nn
from autograd import Value
from benchmarks.lean import Lean
from benchmarks.timing import duration, race, table

Micrograd = micrograd.engine.Value


def give_micrograd(name, forward, slope):
    """micrograd has no exp, log or tanh: add them the way that its lecture does."""

    def method(self):
        out = Micrograd(forward(self.data), (self,), name)

        def backward():
            self.grad += slope(self.data, out.data) * out.grad

        out._backward = backward
        return out

    setattr(Micrograd, name, method)


give_micrograd("exp", math.exp, lambda x, out: out)
give_micrograd("log", math.log, lambda x, out: 1 / x)
give_micrograd("tanh", math.tanh, lambda x, out: 1 - out * out)


def small_expression(V):
    a, b = V(-1.5), V(2.5)
    c = a * b + b**2 - 1
    d = (c + a).relu() * 3 + (a - b) * c
    e = d / 4.0 + 2 * c - a * a
    f = (e - d) ** 2 + 7.0 / (b + c * c)
    return f, a


def long_chain(V):
    x = y = V(0.5)
    for _ in range(5000):
        y = y * 0.999 + x
    return y, x


def rosenbrock(V):
    xs = [V(0.3 + i / 2000) for i in range(1000)]
    return sum(100 * (b - a**2) ** 2 + (1 - a) ** 2 for a, b in pairwise(xs)), xs[1]


def tanh_recurrence(V):
    w, h = V(0.9), V(0.1)
    for step in range(3000):
        h = (w * h + math.sin(step)).tanh()
    return h, w


def attention(V, tokens=12, width=4):
    rows = [[V(math.sin(i * width + j)) for j in range(width)] for i in range(tokens)]
    loss = 0
    for query in rows:
        scores = [sum(q * k for q, k in zip(query, key)).exp() for key in rows]
        whole = sum(scores)
        shares = [score / whole for score in scores]
        mixed = [sum(s * row[j] for s, row in zip(shares, rows)).tanh() for j in range(width)]
        loss = loss - shares[0].log() + sum(mixed)
    return loss, rows[0][0]


def sums_of_products(V, width=24, depth=6):
    """Dense layers as a learner writes them, with a softmax loss."""
    rows = [[V(math.sin(i * width + j) / 4) for j in range(width)] for i in range(width)]
    xs = [V(math.cos(i)) for i in range(width)]
    for _ in range(depth):
        xs = [sum(w * x for w, x in zip(row, xs)).relu() + x for row, x in zip(rows, xs)]
    exps = [(x / 10).exp() for x in xs]
    return -(exps[0] / sum(exps)).log(), rows[0][0]


def springs(V, masses=5, steps=200):
    k, xs, vs = V(2.0), [V(math.sin(i)) for i in range(masses)], [V(0.0)] * masses
    for _ in range(steps):
        pulls = [0, *(k * (b - a) for a, b in pairwise(xs)), 0]
        vs = [v + 0.01 * (right - left - 0.1 * v) for v, (left, right) in zip(vs, pairwise(pulls))]
        xs = [x + 0.01 * v for x, v in zip(xs, vs)]
    return sum(x**2 for x in xs), k


WORK = (
    small_expression, long_chain, rosenbrock, tanh_recurrence, attention, sums_of_products, springs
)  # fmt: skip


def gradient(work, V):
    result, leaf = work(V)
    result.backward()
    return leaf.grad


def expressions():
    rows, ratios = [], []
    for work in WORK:
        kinds = {"ours": Value, "lean": Lean, "micrograd": Micrograd}
        assert all(math.isclose(gradient(work, V), gradient(work, Value)) for V in kinds.values())
        runners = {name: lambda V=V: gradient(work, V) for name, V in kinds.items()}
        t = race(runners, seconds=4, rounds=20)
        ratios.append(t["lean"] / t["ours"])
        versus = [f"{t[peer] / t['ours']:.1f}x" for peer in ("lean", "micrograd")]
        rows.append([work.__name__.replace("_", " "), duration(t["ours"]), *versus])
    rows.append(["geometric mean", "", f"{geometric_mean(ratios):.2f}x", ""])
    header = ["work", "chalkgrad", "speed against lean", "against micrograd"]
    table("Build the graph and run backward", header, rows)


def network(steps=4):
    cases = [[math.sin(i), math.cos(3 * i)] for i in range(100)]

    def step(MLP):
        random.seed(0)
        model = MLP(2, [16, 16, 1])

        def run():
            for _ in range(steps):  # in a row, as in training: each frees the graph before it
                sum((model(x) - x[0] * x[1]) ** 2 for x in cases).backward()

        return run

    t = race({"ours": step(nn.MLP), "micrograd": step(micrograd.nn.MLP)}, rounds=3)
    ratio = f"{t['micrograd'] / t['ours']:.0f}x"
    row = ["2-16-16-1, 100 cases", duration(t["ours"] / steps), ratio]
    table("An MLP through nn", ["work", "chalkgrad", "speed against micrograd"], [row])


def chain(nodes):
    x = y = Value(0.5)
    for _ in range(nodes // 3):
        y = (y * 0.999 + x).tanh()
    y.backward()
    return y


def scale():
    gc.collect()
    tracemalloc.start()
    kept = chain(30_000)
    size = tracemalloc.get_traced_memory()[0] / 30_000
    tracemalloc.stop()
    del kept
    t = race({n: lambda n=n: chain(n) for n in (10**5, 10**6)}, rounds=2)
    row = [f"{size:.0f}", *(duration(seconds / n) for n, seconds in t.items())]
    table("The cost of a node", ["bytes", "time, of 100,000", "time, of a million"], [row])


def main():
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(100_000)  # both peers sort recursively
    expressions()
    network()
    sys.setrecursionlimit(limit)
    scale()


if __name__ == "__main__":
    main()
