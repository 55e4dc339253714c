"""`python -m tests.stored.make_pickles FOLDER` stores what every later release must open.

Release 0.1.0 could store only the graph and the trainings.
"""

import pickle
import sys
from pathlib import Path

import autograd
import nn
from autograd import Value


def graph():
    a, b = Value(0.7, label="a"), Value(-1.3, label="b")
    a.unit = "metres"
    c = (a * b + 2 * a - 1 / b).tanh()
    c.label = "c"
    d = autograd.dot([a, b], [c, 0.5], b) + autograd.logsumexp([a, c, 1.0]) + (3 - a) ** 2
    e = autograd.clip(d, -9, 9) * autograd.maximum(a, b) + autograd.relu(autograd.sqrt(a - a) - 1)
    for _ in range(1100):
        e = e * 0.999
    e.backward()
    return {"a": a, "b": b, "c": c, "e": e}


def train(model, optimizer):
    X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    return nn.fit(model, X, y, loss=nn.mse, optimizer=optimizer, epochs=5, compiled=False).loss


def training(make_optimizer, activation):
    """A model and its optimiser in mid-training, and the losses that come next."""
    model = nn.MLP(2, [3, 1], activation=activation, seed=0)
    optimizer = make_optimizer(model.parameters())
    train(model, optimizer)
    copies = pickle.loads(pickle.dumps((model, optimizer)))
    return model, optimizer, train(*copies)


class Noted(Value):
    __slots__ = ("note",)


def cube(x):
    return x**3


def others():
    frozen, noted = Value(2.0), Noted(3.0, label="n")
    frozen.requires_grad, noted.note, noted.extra = False, "kept", [1, 2]
    renamed = autograd.math.hypot(frozen, noted, 6) % 4 - noted // 2
    renamed._op = "mine"
    functions = autograd.math.exp, autograd.math.fmod, Value.sigmoid, Value.arctan
    return frozen, noted, renamed, functions


def transforms():
    from autograd import grad, hessian, jit, value_and_grad, vmap

    return [grad(cube), hessian(cube, strict=False), jit(value_and_grad(cube)), vmap(grad(cube))]


def from_jit():
    w = Value(3.0)
    scaled = autograd.jit(lambda x: w * w * x)
    return w, [scaled(10.0) for _ in range(3)][-1]


def write(folder):
    stored = {
        "graph": graph(),
        "adam": training(lambda ps: nn.Adam(ps, lr=0.05), "tanh"),
        "sgd": training(lambda ps: nn.SGD(ps, 0.1, momentum=0.9), Value.tanh),
        "function": training(lambda ps: nn.SGD(ps, 0.1), autograd.gelu),
        "others": others(),
        "transforms": transforms(),
        "from_jit": from_jit(),
    }
    for name, thing in stored.items():
        Path(folder, f"{name}.pickle").write_bytes(pickle.dumps(thing))
    Path(folder, "adam-protocol-0.pickle").write_bytes(pickle.dumps(stored["adam"], protocol=0))


if __name__ == "__main__":
    from tests.stored import make_pickles  # so that pickles name this module, and not __main__

    make_pickles.write(sys.argv[1])
