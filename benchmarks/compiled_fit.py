"""Training: `fit` against JAX's `lax.scan`, PyTorch, and backpropagation written out in NumPy."""

import gc
import time
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import torch

import nn
from autograd.compiler.codegen import machine
from benchmarks.timing import duration, race, table
from nn.compiled.rows import kept
from nn.shuffling import Shuffler

RATE = 0.003


class Task(NamedTuple):
    """Regression by mse if there is one output, and otherwise classification by cross-entropy."""

    sizes: tuple
    activation: str
    rows: int
    batch: int
    adam: bool = False

    def __str__(self):
        batches = f" in batches of {self.batch}" if self.batch < self.rows else ""
        net = f"{'-'.join(map(str, self.sizes))} {self.activation}"
        return f"{net}, {'Adam' if self.adam else 'SGD'}, {self.rows} cases{batches}"

    def data(self):
        rng = np.random.default_rng(0)
        X = rng.normal(size=(self.rows, self.sizes[0]))
        scores = X @ rng.normal(size=(self.sizes[0], self.sizes[-1]))
        return X, np.sin(scores) if self.sizes[-1] == 1 else scores.argmax(axis=1)

    def model(self):
        return nn.MLP(
            self.sizes[0], self.sizes[1:], activation=self.activation, init="xavier", seed=0
        )

    def weights(self):
        """The model's matrices, with a row for each input, and its biases, in turn."""
        return [np.array(part).T.copy() for part in self.model().state_dict().values()]

    def batches(self, epochs):
        """The cases of each step, as `fit` takes them; or None for all of them."""
        if self.batch == self.rows:
            return [None] * epochs
        return Shuffler(0, self.rows).orders(0, epochs).reshape(-1, self.batch)


SMALL = [
    Task((6, 2, 1), "sigmoid", 64, 64),
    Task((3, 4, 4, 1), "tanh", 4, 4),
    Task((2, 16, 16, 1), "relu", 100, 100),
    Task((2, 16, 16, 1), "tanh", 100, 100),
    Task((2, 16, 16, 1), "relu", 1024, 32, adam=True),
    Task((2, 16, 16, 1), "tanh", 100, 1),
    Task((3, 20, 15, 2), "sigmoid", 200, 200),
    Task((4, 13, 7, 3), "gelu", 150, 150, adam=True),
    Task((5, 9, 9, 9, 9, 9, 1), "tanh", 300, 50),
    Task((10, 40, 1), "relu", 1000, 1000),
]
LARGE = [
    Task((64, 32, 10), "relu", 128, 128),
    Task((64, 32, 10), "tanh", 1792, 32, adam=True),
    Task((784, 32, 10), "relu", 64, 64),
    Task((784, 32, 10), "relu", 2048, 64, adam=True),
    Task((784, 32, 10), "relu", 256, 1),
    Task((784, 32, 10), "tanh", 256, 4),
    Task((100, 150, 75, 5), "tanh", 1000, 200),
]

# Each of these takes a task and a number of epochs, and returns a function that trains from the
# first weights and gives the first layer's biases.


def ours(task, epochs):
    model, (X, y) = task.model(), task.data()
    parameters = model.parameters()
    start = [parameter.data for parameter in parameters]
    loss = nn.mse if task.sizes[-1] == 1 else nn.cross_entropy

    def train():
        for parameter, weight in zip(parameters, start):
            parameter.data = weight
        optimizer = (nn.Adam if task.adam else nn.SGD)(parameters, RATE)
        options = {"batch_size": task.batch, "seed": 0, "compiled": True, "progress": False}
        nn.fit(model, X, y, loss=loss, optimizer=optimizer, epochs=epochs, **options)
        return [neuron.b.data for neuron in model.layers[0].neurons]

    return train


def adam(library, step, weight, grad, mean, square):
    mean, square = 0.9 * mean + 0.1 * grad, 0.999 * square + 0.001 * grad * grad
    size = library.sqrt(square / (1 - 0.999**step)) + 1e-8
    return weight - RATE / (1 - 0.9**step) * mean / size, mean, square


def in_jax(task, epochs):
    gelu = lambda x: jax.nn.gelu(x, approximate=False)  # noqa: E731
    activate = gelu if task.activation == "gelu" else getattr(jax.nn, task.activation)

    def loss(weights, x, y):
        for matrix, bias in zip(weights[:-2:2], weights[1:-2:2]):
            x = activate(x @ matrix + bias)
        x = x @ weights[-2] + weights[-1]
        if task.sizes[-1] == 1:
            return jnp.mean((x - y) ** 2)
        return -jnp.sum(jax.nn.log_softmax(x) * jax.nn.one_hot(y, x.shape[1])) / len(x)

    @jax.jit
    def train(weights, X, y, batches):
        def step(state, rows):
            count, weights, means, squares = state
            grads = jax.grad(loss)(weights, *((X, y) if rows is None else (X[rows], y[rows])))
            if task.adam:
                columns = [adam(jnp, count, *part) for part in zip(weights, grads, means, squares)]
                return (count + 1, *map(list, zip(*columns))), None
            return (count, [w - RATE * g for w, g in zip(weights, grads)], means, squares), None

        zeros = [jnp.zeros_like(part) for part in weights if task.adam]
        steps = epochs * task.rows // task.batch
        return jax.lax.scan(step, (1.0, weights, zeros, zeros), batches, steps)[0][1][1]

    batches = None if task.batch == task.rows else task.batches(epochs)
    arguments = jax.device_put((task.weights(), *task.data(), batches))
    return lambda: train(*arguments).block_until_ready()


def in_torch(task, epochs):
    functional = torch.nn.functional
    activate = getattr(functional, task.activation)
    loss = functional.mse_loss if task.sizes[-1] == 1 else functional.cross_entropy
    X, y = map(torch.from_numpy, task.data())
    start = task.weights()
    batches = [rows if rows is None else torch.from_numpy(rows) for rows in task.batches(epochs)]

    def train():
        weights = [torch.tensor(part, requires_grad=True) for part in start]
        optimizer = (torch.optim.Adam if task.adam else torch.optim.SGD)(weights, RATE, fused=True)
        for rows in batches:
            x, target = (X, y) if rows is None else (X[rows], y[rows])
            for matrix, bias in zip(weights[:-2:2], weights[1:-2:2]):
                x = activate(torch.addmm(bias, x, matrix))
            optimizer.zero_grad()
            loss(torch.addmm(weights[-1], x, weights[-2]), target).backward()
            optimizer.step()
        return weights[1].detach().numpy()

    return train


def in_numpy(task, epochs):
    activate, slope = {
        "relu": (lambda z: np.maximum(z, 0), lambda h: h > 0),
        "tanh": (np.tanh, lambda h: 1 - h * h),
        "sigmoid": (lambda z: 1 / (1 + np.exp(-z)), lambda h: h * (1 - h)),
    }[task.activation]
    (X, y), start, batches = task.data(), task.weights(), task.batches(epochs)
    y = y if task.sizes[-1] == 1 else np.eye(task.sizes[-1])[y]

    def train():
        weights = [part.copy() for part in start]
        memory = [(0.0, 0.0)] * len(weights)
        for step, rows in enumerate(batches, 1):
            layers, target = ([X], y) if rows is None else ([X[rows]], y[rows])
            for matrix, bias in zip(weights[:-2:2], weights[1:-2:2]):
                layers.append(activate(layers[-1] @ matrix + bias))
            out = layers[-1] @ weights[-2] + weights[-1]
            if task.sizes[-1] > 1:
                out = np.exp(out - out.max(axis=1, keepdims=True))
                out /= out.sum(axis=1, keepdims=True)
            scale = (2 if task.sizes[-1] == 1 else 1) * (1 if task.adam else RATE) / task.batch
            delta = (out - target) * scale
            for depth in reversed(range(len(layers))):
                grads = layers[depth].T @ delta, delta.sum(axis=0)
                if depth:
                    delta = delta @ weights[2 * depth].T * slope(layers[depth])
                for index, grad in enumerate(grads, 2 * depth):
                    if task.adam:
                        weights[index], *memory[index] = adam(
                            np, step, weights[index], grad, *memory[index]
                        )
                    else:
                        weights[index] -= grad
        return weights[1]

    return train


PEERS = {"JAX scan": in_jax, "PyTorch": in_torch, "NumPy": in_numpy}


def peers_for(task):
    """NumPy has no erf, and so no gelu."""
    return {
        name: peer for name, peer in PEERS.items() if (name, task.activation) != ("NumPy", "gelu")
    }


def step_times(task):
    """A long training less a short one, over the steps between: that leaves out the setting up."""
    per_epoch = task.rows // task.batch
    weights = sum(part.size for part in task.weights())
    expected = ours(task, 1)()
    steps, runners = {}, {}
    for name, build in {"chalkgrad": ours, **peers_for(task)}.items():
        runners[name, "short"] = build(task, 1)
        np.testing.assert_allclose(runners[name, "short"](), expected, rtol=1e-7, atol=1e-13)
        overhead = {"chalkgrad": 1e-7, "JAX scan": 3e-6}.get(name, 1e-4)
        guess = overhead + weights * (task.batch + 4) * (4e-11 if name == "chalkgrad" else 2e-10)
        seconds = 0.07 + 1e-5 * weights * (name == "chalkgrad")  # well above the time to set up
        epochs = 1 + int(seconds / guess / per_epoch + 1)
        steps[name], runners[name, "long"] = (epochs - 1) * per_epoch, build(task, epochs)
    gc.freeze()  # or each collection between timings would walk through all of PyTorch and JAX
    best = race(runners, seconds=0, rounds=3)
    return {name: (best[name, "long"] - best[name, "short"]) / steps[name] for name in steps}


def report(title, tasks, measure):
    def row(task):
        times = measure(task)
        own = times.pop("chalkgrad")
        others = [duration(times[name]) if name in times else "" for name in PEERS]
        return [task, duration(own), *others, f"{min(times.values()) / own:.1f}x"]

    table(title, ["network", "chalkgrad", *PEERS, "against the best"], map(row, tasks))


def small():
    report("A step of fit, small networks", SMALL, step_times)


def large():
    report("A step of fit, larger networks", LARGE, step_times)


def once(build, task, epochs):
    """Seconds for a first training, with whatever tracing and compiling it needs; its result."""
    machine.kept.cache_clear()
    kept.clear()
    train = build(task, epochs)
    start = time.perf_counter()
    result = train()
    return time.perf_counter() - start, result


def trained():
    epochs = {SMALL[0]: 5000, SMALL[2]: 2000, SMALL[7]: 1000, LARGE[1]: 30, LARGE[3]: 30}

    def measure(task):
        builders = {"chalkgrad": ours, **peers_for(task)}
        runs = {name: once(build, task, epochs[task]) for name, build in builders.items()}
        for _, result in runs.values():
            np.testing.assert_allclose(result, runs["chalkgrad"][1], atol=1e-6)
        return {name: seconds for name, (seconds, _) in runs.items()}

    for build in ours, *PEERS.values():  # each library starts itself up on its first use
        once(build, Task((1, 2, 1), "relu", 2, 2), 1)
    counts = ", ".join(f"{count:,}" for count in epochs.values())
    report(f"Time to a trained model, compiling included ({counts} epochs)", epochs, measure)


class Dropped(nn.Module):
    def __init__(self, p):
        self.hidden, self.last = nn.Layer(20, 32, seed=0), nn.Layer(32, 1, nonlin=False, seed=0)
        self.drop = nn.Dropout(p, seed=0) if p else list

    def __call__(self, x):
        return self.last(self.drop(self.hidden(x)))


class Remembering(Dropped):
    mean = 0.0

    def __call__(self, x):
        output = super().__call__(x)
        self.mean += 0.1 * (output.data - self.mean)
        return output


def own_models():
    """Against the engine, since each of these takes another way through the compiler."""
    X, y = np.split(np.random.default_rng(0).normal(size=(1000, 21)), [20], axis=1)

    def row(name, model, **options):
        options |= {"loss": nn.mse, "optimizer": nn.Adam(model.parameters()), "batch_size": 32}

        def train(compiled, epochs):
            return lambda: nn.fit(model, X, y, epochs=epochs, compiled=compiled, **options)

        times = race({"compiled": train(True, 20), "engine": train(False, 1)}, rounds=2)
        compiled, engine = times["compiled"] / 20 / len(X), times["engine"] / len(X)
        return [name, duration(compiled), duration(engine), f"{engine / compiled:.0f}x"]

    rows = [
        row("plain", Dropped(0)),
        row("with clip_norm", Dropped(0), clip_norm=1.0),
        row("with dropout", Dropped(0.2)),
        row("with a running mean", Remembering(0)),
    ]
    table("A case in fit, a Module of 20-32-1", ["model", "compiled", "engine", "ratio"], rows)
