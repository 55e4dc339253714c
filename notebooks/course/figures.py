"""Pictures whose code would only distract from a lesson."""

from collections.abc import Callable, Mapping, Sequence
from statistics import fmean
from time import perf_counter
from timeit import timeit
from typing import Any

import matplotlib.pyplot as plt
import numpy as np

import nn
from autograd import Value, draw, grad
from nn.classics.families import GENERATION, NATIONALITY, PEOPLE

Function = Callable[..., Any]

LEAST_SECONDS = 1.0  # that a timing goes on for


def _panels(count: int, width: float = 3.2, **options: Any) -> Any:
    size = (width * count, 3.0)
    axes = plt.subplots(1, count, figsize=size, layout="constrained", squeeze=False, **options)[1]
    for ax in axes[0]:
        ax.spines[["top", "right"]].set_visible(False)
    return axes[0]


def _legend_beside(ax: Any) -> None:
    ax.legend(frameon=False, loc="upper left", bbox_to_anchor=(1, 1))


def zoom(f: Function, at: float) -> None:
    """A curve and its tangent, at three magnifications."""
    slope = grad(f)(at)
    for ax, reach in zip(_panels(3), (3, 0.5, 0.01)):
        xs = np.linspace(at - reach, at + reach, 100)
        ax.plot(xs, f(xs), lw=3, label="the curve")
        ax.plot(xs, f(at) + slope * (xs - at), "--", label=f"a line of slope {slope:g}")
        ax.plot(at, f(at), "ko")
        ax.set(title=f"within {reach} of {at}", xlabel="x", xticks=[at - reach, at, at + reach])
    ax.legend(frameon=False)
    plt.show()


def nudge_error(f: Function, at: float, exact: float) -> None:
    """How far a measured slope is from the true one, for each size of nudge."""
    (ax,) = _panels(1, 6.5)
    nudges = np.logspace(-20, 0, 81)
    ax.loglog(nudges, abs((f(at + nudges) - f(at)) / nudges - exact), ".-")
    ax.text(1e-20, 1e-5, "too small:\nlost in rounding")
    ax.text(1e-3, 1e-6, "too large:\nthe curve bends")
    ax.set(xlabel="the nudge h", ylabel="error of the measured slope")
    plt.show()


def graph(build: Function, x: float) -> Any:
    """The graph of a function that returns its nodes by name, the result last."""
    nodes = build(Value(x, label="x"))
    for name, node in nodes.items():
        node.label = name
    return draw(node, show=["formulas"])


def curves(losses: Mapping[str, Sequence[float]], apart: bool = False) -> None:
    """The error at each step of some runs: together, or in a panel each."""
    groups = [{name: losses[name]} for name in losses] if apart else [losses]
    for ax, group in zip(_panels(len(groups), 2.8 if apart else 6.5), groups):
        for name, errors in group.items():
            ax.plot(errors, label=name)
        ax.set(xlabel="step", ylabel="error")
        if max(errors) > 1000 * errors[0]:  # or all but the last steps would look like 0
            ax.set_yscale("log")
        else:
            ax.set_ylim(0, None)
        if len(group) > 1:
            _legend_beside(ax)
        else:
            ax.set_title(name)
    plt.show()


def with_slope(functions: Mapping[str, Function], low: float, high: float) -> None:
    """Each function, beside its slope."""
    left, right = _panels(2, 4)
    xs = np.linspace(low, high, 200).tolist()
    for name, f in functions.items():
        left.plot(xs, [f(x) for x in xs], label=name)
        right.plot(xs, [grad(f, strict=False)(x) for x in xs])
    left.set(xlabel="input", title="output")
    right.set(xlabel="input", title="slope")
    left.figure.legend(frameon=False, loc="outside upper center", ncols=len(functions))
    plt.show()


def around(functions: Mapping[str, Function], at: float) -> None:
    """Each function near one point. Dots are not joined, so a jump shows as a gap."""
    for ax, (name, f) in zip(_panels(len(functions), 2.4), functions.items()):
        points = []
        for x in np.linspace(at - 0.9, at + 0.9, 361).tolist():
            try:
                points.append((x, f(Value(x)).data))
            except ValueError:
                continue  # outside the domain
        ax.plot(*zip(*points), ".", ms=3)
        ax.plot(at, f(Value(at)).data, "ko")
        ax.set(title=name, xlabel="x", xlim=(at - 1, at + 1))
    plt.show()


def descents(rates: Sequence[float]) -> None:
    """Six steps down the bowl E = w², from w = 1, at each rate."""
    ws = np.linspace(-3, 3, 100)
    for ax, rate in zip(_panels(len(rates), 2.6, sharey=True), rates):
        path = (1 - 2 * rate) ** np.arange(7)
        ax.plot(ws, ws**2, color="lightgrey")
        ax.plot(path, path**2, "o-", ms=4)
        ax.plot(1, 1, "ko")
        ax.set(title=f"rate {rate}", xlabel="w", xlim=(-2, 2), ylim=(-0.1, 3.4))
    plt.show()


def boundaries(models: Mapping[str, Any], X: Any, y: Any) -> None:
    """How each model divides the plane."""
    for ax, (name, model) in zip(_panels(len(models), 4.4), models.items()):
        nn.plot.boundary(model, X, y, ax).set_title(name)
        if legend := ax.get_legend():
            legend.remove()
    _legend_beside(ax)
    plt.show()


def gradients(flows: Mapping[str, Any]) -> None:
    """The size of the gradient in each layer, or at each step, of some networks."""
    _, ax = plt.subplots(figsize=(6.5, 4), layout="constrained")
    _legend_beside(nn.plot.gradients(flows, ax))
    plt.show()


def exclusive_or(views: Mapping[str, Function]) -> None:
    """The four cases, placed by the two numbers that each view, named by a letter, gives."""
    for ax, (name, view) in zip(_panels(len(views), 3.6), views.items()):
        names: dict[tuple[float, float, int], list[str]] = {}
        for x1, x2 in [(0, 0), (0, 1), (1, 0), (1, 1)]:
            names.setdefault((*view(x1, x2), x1 ^ x2), []).append(f"{x1}{x2}")
        for (across, up, target), cases in names.items():
            ax.plot(across, up, "os"[target], color=f"C{target}", ms=12)
            label = f"{', '.join(cases)} → {target}"
            ax.annotate(label, (across, up), (0, 10), textcoords="offset points", ha="center")
        ax.margins(0.25)
        ax.set(xlabel=f"{name}1", ylabel=f"{name}2")
    plt.show()


def people(model: Any, units: Mapping[str, int]) -> None:
    """Each person of the family trees, placed by their weights into two of the person units."""
    _, ax = plt.subplots(figsize=(8.5, 5), layout="constrained")
    across, up = ([w.data for w in model.person.neurons[int(n) - 1].w] for n in units.values())
    families: dict[str, list[tuple[float, float, str]]] = {}
    for name, x, y in zip(PEOPLE, across, up):
        families.setdefault(NATIONALITY[name], []).append((y, x, name))
    # People who are alike lie on one spot, so the names stand in a column on each family's side.
    sides = sorted(families, key=lambda family: fmean(x for _, x, _ in families[family]))
    for family, column, align in zip(sides, (0.16, 0.84), ("right", "left")):
        colour = "C0" if family == "English" else "C1"
        for row, (y, x, name) in enumerate(sorted(families[family])):
            place, start = (column, (row + 0.5) / 12), (align == "right", 0.5)
            line = {"arrowstyle": "-", "color": colour, "alpha": 0.35, "relpos": start}
            style = {"color": colour, "fontsize": 9, "ha": align, "va": "center"}
            label = f"{name} ({GENERATION[name]})"
            ax.annotate(label, (x, y), place, textcoords=ax.transAxes, arrowprops=line, **style)
            ax.plot(x, y, "o", color=colour)
    xlabel, ylabel = (f"unit {unit}: {name}?" for name, unit in units.items())
    ax.set(xlabel=xlabel, ylabel=ylabel, title="English in blue, Italians in orange")
    ax.margins(0.36, 0.08)
    plt.show()


def _seconds(runs: Sequence[Function]) -> list[float]:
    """Each one's best time. They take turns, so that a busy moment cannot hit only one of them."""
    for run in runs:
        run()  # the first call may compile
    counts = [1 + int(0.01 / timeit(run, number=1)) for run in runs]
    rounds, start = [], perf_counter()
    while len(rounds) < 3 or perf_counter() - start < LEAST_SECONDS:
        rounds.append([timeit(run, number=count) / count for run, count in zip(runs, counts)])
    return [min(times) for times in zip(*rounds)]


def timings(runners: Mapping[str, Function]) -> None:
    """How long a call of each takes on this machine, after a first call to warm up."""
    seconds = _seconds(list(runners.values()))
    _, ax = plt.subplots(figsize=(6.5, 0.8 + 0.45 * len(runners)), layout="constrained")
    bars = ax.barh(list(runners), [1000 * each for each in seconds])
    ratios = [f" {float(f'{seconds[0] / each:.2g}'):,g} times as fast" for each in seconds[1:]]
    ax.bar_label(bars, ["", *ratios])
    ax.set(xlabel="milliseconds a call")
    ax.spines[["top", "right"]].set_visible(False)
    ax.invert_yaxis()
    plt.show()
