"""Each operation, arrays of Values, pickling and start-up."""

import gc
import math
import pickle
import subprocess
import sys
from statistics import median

import numpy as np
import torch

from autograd import Value
from autograd.arithmetic import FUNCTIONS
from autograd.operation import TABLE
from benchmarks.engine import Micrograd, chain
from benchmarks.timing import duration, race, table

TORCH = {
    "subtract": torch.sub,
    "power": torch.pow,
    "softplus": torch.nn.functional.softplus,
    "gelu": torch.nn.functional.gelu,
    "leaky_relu": torch.nn.functional.leaky_relu,
    "cbrt": lambda x: x ** (1 / 3),
    "gamma": lambda x: x.lgamma().exp(),
    "rint": torch.round,
    "where": lambda test, x, y: torch.where(test != 0, x, y),
    "dot": lambda ws, xs: torch.stack(ws) @ torch.stack(xs),
    "total": lambda xs: torch.stack(xs).sum(),
    "logsumexp": lambda xs: torch.stack(xs).logsumexp(0),
}


def operands(name, leaf):
    xs = [leaf(x) for x in (1.3 if name == "acosh" else 0.3, 0.2, 0.7, 0.9)]
    lists = {"dot": [xs, xs], "total": [xs], "logsumexp": [xs], "leaky_relu": xs[:1]}
    return lists.get(name) or xs[: TABLE[name].arity or 2]


def operations(count=200):
    def tensor(x):
        return torch.tensor(x, dtype=torch.float64, requires_grad=True)

    def runner(f, xs):
        return lambda: sum([f(*xs) for _ in range(count)]).backward()

    rows = []
    for name, ours in FUNCTIONS.items():
        if name == "floor_divide":
            continue  # PyTorch has no derivative for it
        theirs = TORCH.get(name) or getattr(torch, name)
        mine, peer = operands(name, Value), operands(name, tensor)
        assert math.isclose(ours(*mine).data, theirs(*peer).item())
        t = race({"ours": runner(ours, mine), "torch": runner(theirs, peer)}, 0.15, rounds=9)
        rows.append((t["torch"] / t["ours"], name, t["ours"] / count))
    rows.sort()
    shown = [[name, duration(time), f"{ratio:.1f}x"] for ratio, name, time in rows]
    middle = [f"median of {len(rows)}", duration(median(row[2] for row in rows))]
    shown = [*shown[:4], [*middle, f"{median(row[0] for row in rows):.1f}x"], shown[-1]]
    header = ["operation (the worst first)", "with an addition and backward", "against PyTorch"]
    table("Each operation", header, shown)


def arrays():
    def run(V, size):
        matrix = np.array([[V(math.sin(i + j)) for i in range(size)] for j in range(size)])
        return lambda: np.sum(np.tanh(matrix @ np.linspace(0, 1, size)) ** 2).backward()

    rows = []
    for size in 10, 100:
        t = race({"ours": run(Value, size), "micrograd": run(Micrograd, size)}, rounds=3)
        rows.append([f"{size} × {size}", duration(t["ours"]), f"{t['micrograd'] / t['ours']:.1f}x"])
    table("NumPy arrays of Values", ["sum(tanh(A @ x)**2)", "time", "against micrograd"], rows)


def pickling():
    rows = []
    for nodes in 10_000, 100_000:
        graph = chain(nodes)
        runners = {
            "pickle": lambda: pickle.loads(pickle.dumps(graph)),
            "build": lambda: chain(nodes),
        }
        t = race(runners, rounds=2)
        rows.append([f"{nodes:,}", duration(t["pickle"]), f"{t['pickle'] / t['build']:.1f}"])
    table("Pickling a graph", ["nodes", "dumps and loads", "time / building it and backward"], rows)


def start_up():
    commands = {
        "import autograd, nn": ["-c", "import autograd, nn"],
        "chalkgrad replay --list": ["-m", "nn", "replay", "--list"],
        "import micrograd.nn": ["-c", "import micrograd.nn"],
        "pass": ["-c", "pass"],
    }

    def runner(arguments):
        return lambda: subprocess.run([sys.executable, *arguments], check=True, capture_output=True)

    t = race({name: runner(arguments) for name, arguments in commands.items()}, rounds=9)
    rows = [[f"`{name}`", duration(seconds)] for name, seconds in t.items()]
    table("Start-up", ["command", "a whole process"], rows)


def main():
    gc.freeze()  # or each collection would walk all of PyTorch's objects
    torch.set_num_threads(1)
    operations()
    arrays()
    pickling()
    start_up()


if __name__ == "__main__":
    main()
