"""`jit` and `vmap` against JAX and CasADi; and the time that a first call takes."""

import random
import time
from itertools import pairwise
from types import SimpleNamespace

import casadi
import jax
import jax.numpy as jnp
import numpy as np

import autograd
from autograd import grad, jit, value_and_grad, vmap
from benchmarks import compiled_fit
from benchmarks.timing import duration, race, table

# Each function is scalar code for the library `m`. JAX also gets it as array code, where that is
# its better form.


def rosenbrock(m, x):
    return sum(100 * (b - a**2) ** 2 + (1 - a) ** 2 for a, b in pairwise(x))


def rosenbrock_on_arrays(m, x):
    return m.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2)


def waves(m, x):
    return sum(m.tanh(a * b) + m.sin(a) * m.exp(-b * b) for a, b in pairwise(x))


def waves_on_arrays(m, x):
    return m.sum(m.tanh(x[:-1] * x[1:]) + m.sin(x[:-1]) * m.exp(-x[1:] * x[1:]))


def swing(m, angle, speed, damping):
    speed = speed - 0.05 * (m.sin(angle) + damping * speed)
    return angle + 0.05 * speed, speed


def pendulum(m, x):
    angle, speed = x[0], x[1]
    for _ in range(50):
        angle, speed = swing(m, angle, speed, x[2])
    return angle**2 + m.log(1 + speed**2)


def pendulum_by_scan(m, x):
    angle, speed = jax.lax.fori_loop(0, 50, lambda _, state: swing(m, *state, x[2]), (x[0], x[1]))
    return angle**2 + m.log(1 + speed**2)


def tangle(m, x, operations=10_000):
    """A program with no pattern, of that many operations."""
    rng, values = random.Random(0), [x[index] for index in range(10)]
    for index in range(operations // 4):
        a, b = values[-1], rng.choice(values[-20:])
        values.append((m.tanh(a) if index % 4 else m.sin(a)) * 0.9 - b * 0.3)
    return sum(values[-10:])


CALLS = [
    (rosenbrock, rosenbrock_on_arrays, 2),
    (rosenbrock, rosenbrock_on_arrays, 30),
    (rosenbrock, rosenbrock_on_arrays, 1000),
    (waves, waves_on_arrays, 2),
    (waves, waves_on_arrays, 100),
    (waves, waves_on_arrays, 1000),
    (pendulum, pendulum_by_scan, 3),
]


def in_casadi(f, size):
    """Through its buffer, which spares a call the conversion to and from CasADi's own matrices."""
    x = casadi.SX.sym("x", size)
    value = f(casadi, casadi.vertsplit(x))
    function = casadi.Function("f", [x], [value, casadi.gradient(value, x)], {"cse": True})
    buffer, run = function.buffer()
    point, result, gradient = np.empty(size), np.empty(1), np.empty(size)
    buffer.set_arg(0, memoryview(point))
    buffer.set_res(0, memoryview(result))
    buffer.set_res(1, memoryview(gradient))

    def call(x, _keep=(function, buffer)):
        point[:] = x
        run()
        return result.item(), gradient.copy()

    return call


def time_calls(f, on_arrays, size, form):
    """Each library is given the same argument, and returns a float and a gradient like it."""
    x = np.random.default_rng(0).uniform(0.2, 1.2, size)
    in_jax = jax.jit(jax.value_and_grad(lambda x: on_arrays(jnp, x)))
    by_casadi = in_casadi(f, size)
    numbers = x.tolist()
    if form == "array":
        own, on_device = jit(value_and_grad(lambda x: f(autograd, x))), jnp.asarray(x)
        runners = {
            "chalkgrad": lambda: own(x),
            "CasADi": lambda: by_casadi(x),
            "JAX": lambda: ((both := in_jax(on_device))[0], both[1].block_until_ready()),
        }
    else:
        if form == "list":
            own = jit(value_and_grad(lambda x: f(autograd, x)))
            runners = {"chalkgrad": lambda: own(numbers)}
        else:
            own = jit(value_and_grad(lambda *x: f(autograd, x), tuple(range(size))))
            runners = {"chalkgrad": lambda: own(*numbers)}
        runners["CasADi"] = lambda: ((both := by_casadi(numbers))[0], both[1].tolist())
        runners["JAX"] = lambda: ((both := in_jax(np.array(numbers)))[0].item(), both[1].tolist())
    expected = np.hstack(runners["chalkgrad"]())
    for run in runners.values():
        np.testing.assert_allclose(np.hstack(run()), expected, rtol=1e-9, atol=1e-12)
    return race(runners, seconds=0.3)


def compare(name, times):
    own, *others = times.values()
    return [name, *map(duration, times.values()), f"{min(others) / own:.1f}x"]


def calls():
    lines = (
        compare(f"{f.__name__}, {size} inputs, {form}", time_calls(f, on_arrays, size, form))
        for f, on_arrays, size in CALLS
        for form in ("array", "list", "arguments")
    )
    header = ["function", "chalkgrad", "CasADi", "JAX", "against the best"]
    table("A call of jit(value_and_grad(f))", header, lines)


def huber(m, x):
    """JAX cannot branch on a row."""
    if m is not autograd:
        return m.where(abs(x) < 1, x * x / 2, abs(x) - 0.5)
    return x * x / 2 if abs(x) < 1 else abs(x) - 0.5


ROWS = {
    "x**3 - 2*x": (lambda m, x: x**3 - 2 * x, ()),
    "tanh(x) * exp(-x*x)": (lambda m, x: m.tanh(x) * m.exp(-x * x), ()),
    "sin(x) * log(1 + x*x)": (lambda m, x: m.sin(x) * m.log(1 + x * x), ()),
    "sqrt(1 + x**2) * sigmoid(x)": (lambda m, x: m.sqrt(1 + x**2) * m.sigmoid(x), ()),
    "relu(tanh(x) - 0.3) * x": (lambda m, x: m.relu(m.tanh(x) - 0.3) * x, ()),
    "atan(x) / cosh(x)": (lambda m, x: m.atan(x) / m.cosh(x), ()),
    "Huber's loss by where": (lambda m, x: m.where(abs(x) < 1, x * x / 2, abs(x) - 0.5), ()),
    "Huber's loss by if": (huber, ()),
    "rosenbrock, 2 inputs": (rosenbrock, (2,)),
    "waves, 5 inputs": (waves, (5,)),
}


def rows():
    in_jax = SimpleNamespace(**vars(jnp), relu=jax.nn.relu, sigmoid=jax.nn.sigmoid)

    def line(name, f, shape):
        X = np.random.default_rng(0).normal(size=(10**6, *shape))
        own = vmap(grad(lambda x: f(autograd, x)))
        peer, on_device = jax.jit(jax.vmap(jax.grad(lambda x: f(in_jax, x)))), jnp.asarray(X)
        np.testing.assert_allclose(own(X), peer(on_device), rtol=1e-9, atol=1e-11)
        runners = {"chalkgrad": lambda: own(X), "JAX": lambda: peer(on_device).block_until_ready()}
        return compare(name, race(runners, seconds=0.6))

    lines = (line(name, *case) for name, case in ROWS.items())
    table("vmap(grad(f)) over a million rows", ["f", "chalkgrad", "JAX", "against JAX"], lines)


def first():
    def network(task):
        builders = compiled_fit.ours, compiled_fit.in_jax
        return {build: compiled_fit.once(build, task, 1)[0] for build in builders}

    def program(operations):
        x, times, results = np.linspace(0.1, 1, 10), {}, []
        for library, m in (autograd, autograd), (jax, jnp):
            f = library.jit(library.value_and_grad(lambda x, m=m: tangle(m, x, operations)))
            start = time.perf_counter()
            results.append(np.hstack(f(x)))
            times[library] = time.perf_counter() - start
        np.testing.assert_allclose(*results, rtol=1e-7, atol=1e-12)
        return times

    network(compiled_fit.Task((1, 2, 1), "relu", 2, 2))  # each library starts itself up
    tasks = compiled_fit.SMALL[2], compiled_fit.LARGE[0], compiled_fit.LARGE[2]
    lines = [compare(task, network(task)) for task in tasks]
    lines.append(compare("the gradient of 200 operations", program(200)))
    start = time.perf_counter()
    jit(value_and_grad(lambda x: tangle(autograd, x)))(np.linspace(0.1, 1, 10))
    lines.append(
        ["the gradient of 10,000 operations", duration(time.perf_counter() - start), "", ""]
    )
    table(
        "The first call: tracing and compiling", ["work", "chalkgrad", "JAX", "against JAX"], lines
    )
