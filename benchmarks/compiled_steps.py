"""A learner's own training step under `jit`: against the same code on the lean baseline, and
against the same model rewritten with arrays for JAX and for PyTorch."""

import gc
import operator
import sys
import time
from functools import partial
from types import SimpleNamespace

import jax
import jax.numpy as jnp
import numpy as np
import torch

from autograd import Value, grad, jit, sin, take
from benchmarks import learners
from benchmarks.lean import Lean
from benchmarks.timing import duration, race, table

STEPS, SAMPLE = 1000, 20  # the baseline is timed on a sample of the steps

# Each model is array code for the library `m`: its weights' shapes, its loss, and its update of
# one array of weights, with two arrays of memory.

JAX = SimpleNamespace(
    **{name: getattr(jnp, name) for name in "asarray tanh stack clip tril ones where amax".split()},
    relu=jax.nn.relu,
    softmax=jax.nn.softmax,
    log_softmax=jax.nn.log_softmax,
)


def surprise(m, logits, targets):
    return -m.log_softmax(logits, -1)[np.arange(len(targets)), targets].sum()


def transformer(m, w, tokens, t):
    def norm(x):
        return x * ((x * x).mean(-1)[:, None] + 1e-5) ** -0.5

    (letter, place, out, wq, wk, wv, wo, up, down), n = w, len(tokens) - 1
    x = norm(letter[tokens[:-1]] + place[:n])
    y = norm(x)
    q, k, v = ((y @ matrix.T).reshape(n, 4, 4).swapaxes(0, 1) for matrix in (wq, wk, wv))
    scores = m.where(m.tril(m.ones((n, n))) > 0, q @ k.swapaxes(1, 2) / 2, -np.inf)
    x = x + (m.softmax(scores, -1) @ v).swapaxes(0, 1).reshape(n, 16) @ wo.T
    x = x + m.relu(norm(x) @ up.T) @ down.T
    return surprise(m, x @ out.T, tokens[1:]) / n


def adam(m, weight, slope, mean, square, tokens, t):
    mean, square = 0.85 * mean + (1 - 0.85) * slope, 0.99 * square + (1 - 0.99) * slope**2
    size = (square / (1 - 0.99 ** (t + 1))) ** 0.5 + 1e-8
    return weight - 0.01 / (1 - 0.85 ** (t + 1)) * mean / size, mean, square


MOONS = [np.array(part, float) for part in learners.moons()]


def perceptron(m, w, t):
    x, y = map(m.asarray, MOONS)
    for layer in w:  # a unit's bias follows its weights
        x = x @ layer[:, :-1].T + layer[:, -1]
        x = x if layer is w[-1] else m.relu(x)
    return m.relu(1 - y * x[:, 0]).mean() + 1e-4 * sum((layer * layer).sum() for layer in w)


def slowing(m, weight, slope, mean, square, t):
    return weight - (0.1 - 0.09 * (t % 1000) / 1000) * slope, mean, square


def recurrent(m, w, tokens):
    (letter, loop, out), states = w, []
    for x in letter[tokens[:-1]]:
        states.append(m.tanh(x + loop @ states[-1] if states else x))
    return surprise(m, m.stack(states) @ out.T, tokens[1:])


def adagrad(m, weight, slope, mean, square, tokens):
    slope = m.clip(slope, -1.0, 1.0)
    square = square + slope * slope
    return weight - 0.05 * slope / (square + 1e-8) ** 0.5, mean, square


def convolutional(m, w, image, label):
    patches = m.stack([image[i : i + 8, j : j + 8] for i in range(3) for j in range(3)])
    seen = (w[0] @ patches.reshape(9, 64)).reshape(6, 4, 2, 4, 2)
    return -m.log_softmax(w[1] @ m.relu(m.amax(seen, (2, 4))).reshape(96), -1)[label]


def steady(m, weight, slope, mean, square, image, label):
    return weight - 0.02 * slope, mean, square


GPT = [(27, 16), (16, 16), (27, 16), *[(16, 16)] * 4, (64, 16), (16, 64)]
MLP = [(16, 3), (16, 17), (1, 17)]
PROGRAMS = {
    "transformer": (learners.transformer, GPT, transformer, adam),
    "micrograd's demo, own MLP": (learners.perceptron, MLP, perceptron, slowing),
    "micrograd's demo, nn.MLP": (learners.library_perceptron, MLP, perceptron, slowing),
    "character RNN": (learners.recurrent, [(27, 24), (24, 24), (27, 24)], recurrent, adagrad),
    "tiny CNN": (learners.convolutional, [(6, 9), (4, 96)], convolutional, steady),
}

# Each of these gives a step, and what it makes of an argument beforehand.


def in_jax(weights, loss, update):
    """The state stays on the device, in buffers that each step reuses."""

    @partial(jax.jit, donate_argnums=0)
    def advance(state, *args):
        value, slopes = jax.value_and_grad(partial(loss, JAX))([w for w, *_ in state], *args)
        return [update(JAX, w, g, *rest, *args) for (w, *rest), g in zip(state, slopes)], value

    state = [(jnp.array(w), jnp.zeros(w.shape), jnp.zeros(w.shape)) for w in weights]

    def step(*args):
        state[:], value = advance(state, *args)
        return value.item()

    return step, jnp.asarray


def in_torch(weights, loss, update):
    state = [(torch.tensor(w), *torch.zeros(2, *w.shape, dtype=torch.float64)) for w in weights]

    def step(*args):
        leaves = [w.requires_grad_() for w, *_ in state]
        slopes = torch.autograd.grad(value := loss(torch, leaves, *args), leaves)
        with torch.no_grad():
            state[:] = [update(torch, w, g, *rest, *args) for (w, *rest), g in zip(state, slopes)]
        return value.item()

    return step, lambda x: torch.tensor(np.array(x)) if isinstance(x, list) else x


def train(step, arguments):
    start = time.perf_counter()
    losses = [step(*args) for args in arguments]
    return time.perf_counter() - start, losses


def times(ratio):
    return f"{float(f'{ratio:.2g}'):,g}x"


def compare(name, program, shapes, loss, update):
    step, params, arguments_of = program(Value, take)
    arguments = [*map(arguments_of, range(STEPS))]
    parts = np.split([p.data for p in params], np.cumsum([a * b for a, b in shapes])[:-1])
    weights = [part.reshape(shape) for part, shape in zip(parts, shapes)]
    runners = {"chalkgrad": partial(train, jit(step), arguments)}
    for peer, build in {"JAX": in_jax, "PyTorch": in_torch}.items():
        its_step, convert = build(weights, loss, update)
        runners[peer] = partial(train, its_step, [[*map(convert, args)] for args in arguments])
    own_classes = learners.perceptron if program is learners.library_perceptron else program
    seconds, expected = train(own_classes(Lean, operator.getitem)[0], arguments[:SAMPLE])
    lean, whole = seconds / SAMPLE, {}
    for runner, run in runners.items():
        gc.collect()
        whole[runner], losses = run()
        np.testing.assert_allclose(losses[:SAMPLE], expected, rtol=1e-7)
    warm = race(runners, seconds=0, rounds=2)
    own, own_whole = warm.pop("chalkgrad"), whole.pop("chalkgrad")
    return (
        [name, duration(own / STEPS), *[times(x / own) for x in (lean * STEPS, *warm.values())]],
        [
            name,
            duration(own_whole),
            *[times(x / own_whole) for x in (lean * STEPS, *whole.values())],
        ],
    )


def steps(names=PROGRAMS):
    sys.setrecursionlimit(100_000)  # for the baseline's sort
    torch.set_num_threads(1)
    warm, whole = zip(*[compare(name, *PROGRAMS[name]) for name in names])
    header = ["program", "chalkgrad", "against lean", "against JAX", "against PyTorch"]
    table("A step under jit, once warm", header, warm)
    table(f"{STEPS:,} steps, compiling included", header, whole)


def script():
    def seconds(*program, **sizes):
        start = time.perf_counter()
        learners.whole_script(*program, **sizes)
        return time.perf_counter() - start

    sys.setrecursionlimit(100_000)  # for the baseline's sort
    lean = Lean, operator.getitem, lambda f: f
    lean = seconds(*lean, steps=SAMPLE, samples=0) * STEPS / SAMPLE + seconds(*lean, steps=0)
    eager, own = seconds(Value, take, lambda f: f), seconds(Value, take, jit)
    header = ["under jit", "against no jit", "against lean"]
    title = f"The transformer's whole script: {STEPS:,} steps and 20 samples"
    table(title, header, [[duration(own), times(eager / own), times(lean / own)]])


def swing(v, steps):
    """A pendulum's angle after so many steps of RK4."""

    def rates(angle, speed):
        return speed, -v[2] * sin(angle) - v[3] * speed

    state, h = v[:2], 1e-3
    for _ in range(steps):
        a = rates(*state)
        b = rates(*[s + h / 2 * r for s, r in zip(state, a)])
        c = rates(*[s + h / 2 * r for s, r in zip(state, b)])
        d = rates(*[s + h * r for s, r in zip(state, c)])
        state = [s + h / 6 * (p + 2 * q + 2 * r + t) for s, p, q, r, t in zip(state, a, b, c, d)]
    return state[0]


def long():
    def line(steps):
        f, point = grad(partial(swing, steps=steps)), [[[1.0, 0.0, 9.8, 0.1]]]
        (eager, expected), (first, found) = (
            train(f, point),
            train(compiled := jit(f, strict=True), point),
        )
        np.testing.assert_allclose(found, expected, rtol=1e-9)
        later = min(train(compiled, point)[0] for _ in range(3))
        return [f"{steps:,}", *map(duration, (eager, first, later))]

    header = ["steps of RK4", "eager", "first call", "later calls"]
    table("The gradient through a long simulation", header, map(line, [100, 1000, 10_000]))
