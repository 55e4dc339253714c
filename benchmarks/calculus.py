"""grad, jacobian and hessian, beside backward() and torch.autograd on the same scalar code."""

import gc
import math
from itertools import pairwise

import numpy as np
import torch

import autograd
from autograd import Value, grad, hessian, jacobian
from benchmarks.timing import duration, race, table


def rosenbrock(xs, lib):
    return sum(100 * (b - a**2) ** 2 + (1 - a) ** 2 for a, b in pairwise(xs))


def coupled(xs, lib):
    """Every input meets every other, so the Hessian is dense."""
    return lib.log(sum(lib.exp(x * lib.sin(x)) for x in xs)) * lib.tanh(sum(xs) / len(xs))


def ramps(xs, lib):
    return sum(lib.relu(a - 0.4) * abs(b) if a > b / 2 else a * b for a, b in pairwise(xs))


def point(size):
    return [0.3 + math.sin(i) / 4 for i in range(size)]


def by_backward(f, xs):
    leaves = [Value(x) for x in xs]
    f(leaves, autograd).backward()
    return [leaf.grad for leaf in leaves]


def by_torch(f, xs):
    leaves = [torch.tensor(x, dtype=torch.float64, requires_grad=True) for x in xs]
    return torch.autograd.grad(f(leaves, torch), leaves)


def first_derivatives():
    rows = []
    for f in rosenbrock, coupled, ramps:
        for size in 2, 100, 1000:
            xs, strict, lax = point(size), grad(f), grad(f, strict=False)
            assert np.allclose(strict(xs, autograd), by_torch(f, xs))
            runners = {
                "grad": lambda: strict(xs, autograd),
                "lax": lambda: lax(xs, autograd),
                "backward": lambda: by_backward(f, xs),
                "torch": lambda: by_torch(f, xs),
            }
            t = race(runners, seconds=1.2, rounds=15)
            costs = [f"{t['grad'] / t[other]:.2f}" for other in ("backward", "lax")]
            speed = f"{t['torch'] / t['grad']:.1f}x"
            rows.append([f"{f.__name__}, {size}", duration(t["grad"]), *costs, speed])
    header = ["work, inputs", "grad", "time / backward()", "time / not strict", "against PyTorch"]
    table("First derivatives", header, rows)


def beside_torch(name, ours, theirs, f, size, like=list):
    """PyTorch runs with and without `vectorize`, and its better time counts."""
    xs, mine = like(point(size)), ours(f)
    tensor = torch.tensor(xs, dtype=torch.float64)

    def peer(vectorize):
        return theirs(lambda v: f(v.unbind(), torch), tensor, vectorize=vectorize)

    assert np.allclose(mine(xs, autograd), peer(True))
    runners = {"ours": lambda: mine(xs, autograd), "vectorized": lambda: peer(True)}
    t = race(runners | ({"looped": lambda: peer(False)} if size <= 30 else {}), 1.5, rounds=9)
    mine_took = t.pop("ours")
    return [f"{name}, {size}", duration(mine_took), f"{min(t.values()) / mine_took:.1f}x"]


def residuals(xs, lib):
    whole = sum(xs)
    results = [lib.sin(a * b) + whole * a for a, b in pairwise(xs)]
    return torch.stack(results) if lib is torch else results


def matrices():
    functional = torch.autograd.functional
    rows = [
        beside_torch(f"hessian of {f.__name__}", hessian, functional.hessian, f, size)
        for f in (rosenbrock, coupled)
        for size in (2, 10, 30, 100)
    ]
    rows += [
        beside_torch("jacobian", jacobian, functional.jacobian, residuals, size)
        for size in (10, 100, 1000)
    ]
    rows += [
        beside_torch("jacobian, array", jacobian, functional.jacobian, residuals, 1000, np.array)
    ]
    table("Hessians and Jacobians", ["work, inputs", "chalkgrad", "against PyTorch"], rows)


def newton(a):
    x = a
    while abs(x * x - a) > 1e-12:
        x = (x + a / x) / 2
    return x


def other_shapes():
    def row(name, run, baseline_name, baseline):
        t = race({"run": run, "baseline": baseline}, seconds=0.5, rounds=3)
        return [name, duration(t["run"]), f"{t['run'] / t['baseline']:.1f}", baseline_name]

    def nth(order):
        f = lambda x: autograd.tanh(x) * autograd.sin(x)  # noqa: E731
        for _ in range(order):
            f = grad(f)
        return lambda: f(0.7)

    rows = [row("8th derivative of tanh(x) sin(x)", nth(8), "the 4th", nth(4))]
    squares = grad(lambda xs: sum(x * x for x in xs))
    nested = grad(lambda p: sum(x * x for part in p.values() for pair in part for x in pair))
    array = grad(lambda v: np.sum(v * v))
    ties = grad(lambda xs: sum(x * abs(x) for x in xs))
    branches = grad(lambda xs: sum(x * x if x > 0 else 0 for x in xs))
    for n in 100, 1000:
        xs, zeros = point(n), [0.0] * n
        tree, vector = {i: [tuple(xs[i : i + 2])] for i in range(0, n, 2)}, np.array(xs)
        rows += [
            row(f"{n} inputs, nested", lambda: nested(tree), "a flat list", lambda: squares(xs)),
            row(f"{n} inputs, an array", lambda: array(vector), "a flat list", lambda: squares(xs)),
            row(f"{n} tied kinks", lambda: ties(zeros), "no tie", lambda: ties(xs)),
        ]
    for n in 10, 100:
        xs, zeros = point(n), [0.0] * n
        rows += [row(f"{n} tied branches", lambda: branches(zeros), "no tie", lambda: branches(xs))]
    strict, lax = grad(newton), grad(newton, strict=False)
    rows += [row("a Newton loop", lambda: strict(1e4), "not strict", lambda: lax(1e4))]
    table("Other uses of grad", ["work", "time", "time / baseline", "baseline"], rows)


def main():
    gc.freeze()  # or each collection would walk all of PyTorch's objects
    torch.set_num_threads(1)  # on scalars, a second thread only costs
    first_derivatives()
    matrices()
    other_shapes()


if __name__ == "__main__":
    main()
