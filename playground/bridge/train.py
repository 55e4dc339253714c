"""Train: the very program that the page shows, run a few epochs at a time."""

from dataclasses import replace
from math import inf
from textwrap import indent
from time import perf_counter
from typing import Any

import nn
from autograd import draw
from autograd.viz.text import figure
from nn.plot import charts
from nn.plot.chart import Axis, Chart, Series
from nn.training import RUNAWAY
from playground.bridge.settings import Settings
from playground.bridge.svg import svg
from playground.bridge.working import chain_rule

CELLS = 20  # along each side of the boundary's grid
SECONDS = 0.025  # of training in a frame
MOST_DRAWN = 300  # points of the loss curve

PLANE = (-1.86, 1.86), (-1.5, 1.5)  # in the proportions of a chart's frame
NO_GRADIENTS = Chart("", Axis("layer", (0.7, 2.3), whole=True), Axis("", (0, 1)))
STUCK_AT_ZERO = (
    "Every weight is 0, so no gradient gets back to the hidden units. They put out 0, so the "
    "weights after them get none either. Only the last bias can move. Try Xavier."
)
FIT = "nn.fit(model, X, y, loss=nn.sse, optimizer=sgd,\n    epochs={}, batch_size=10, seed=0)"


class _Training:
    def __init__(self, settings: Settings) -> None:
        self.settings, self.code = settings, settings.code()
        self.failure, self.failed_at = "", 0
        self._start()

    def _start(self) -> None:
        self.names: dict[str, Any] = {}
        exec(self.code, self.names)
        self.model, self.X, self.y = (self.names[name] for name in ("model", "X", "y"))
        self.losses: list[float] = []

    @property
    def epochs(self) -> int:
        """Those that were begun."""
        return self.failed_at if self.failure else len(self.losses)

    def advance(self, epochs: int, seconds: float) -> None:
        """Train until there are so many `epochs`, or the time is up."""
        due = self.X and not self.failure and epochs > len(self.losses)
        if due and self._fit(epochs, perf_counter() + seconds):
            # fit judges a call by itself. One call for all the epochs says what the program would.
            for count in len(self.losses), len(self.losses) + 1:  # after an epoch, or within one
                self._start()
                self.failure, self.failed_at = self._fit(count, inf), count
                if self.failure:
                    break

    def _fit(self, epochs: int, deadline: float) -> str:
        """What went wrong, if anything."""

        def note(epoch: int, loss: float) -> bool:
            self.losses.append(loss)
            return self._has_run_away() or perf_counter() > deadline

        options = f"{epochs - len(self.losses)}, callback=note, progress=False, compiled=False"
        try:
            eval(FIT.format(options), self.names | {"note": note})
        except ArithmeticError as error:
            return str(error)
        return "The loss has run away." * self._has_run_away()

    def _has_run_away(self) -> bool:
        return bool(self.losses) and self.losses[-1] > RUNAWAY * max(self.losses[0], 1.0)

    def pick(self, case: int, weight: str) -> tuple[int, str]:
        """The case and the weight that were asked for, or ones that exist."""
        weights = [parameter.label for parameter in self.model.parameters()]
        return max(0, min(case, len(self.X) - 1)), weight if weight in weights else weights[0]

    def program(self, case: int, weight: str) -> str:
        """All that the page shows, as Python."""
        fit = f"history = {FIT.format(self.epochs)}\nprint(history)"
        if self.failure:
            fit = f"try:\n{indent(fit, '    ')}\nexcept ArithmeticError as error:\n    print(error)"
        case, weight = self.pick(case, weight)
        return (
            f"{self.code}\n{fit}\nprint(nn.gradient_flow(model, X, y))\n"
            f'E = nn.trace(model, X[{case}], y[{case}]).loss\nprint(explain(E, "{weight}"))\n'
        )

    def is_tame(self) -> bool:
        """Are the weights small enough that no chart overflows?"""
        return all(abs(weight.data) < 1e12 for weight in self.model.parameters())

    def boundary(self) -> Chart:
        groups = {k: [(a, b) for (a, b), y in zip(self.X, self.y) if y == k] for k in (-1, 1)}
        series = [Series(f"y = {figure(k)}", groups[k], joined=False, marked=True) for k in groups]
        areas = charts.decision_areas(self.model, *PLANE, 0.0, CELLS) if self.is_tame() else {}
        return Chart("", Axis("", PLANE[0]), Axis("", PLANE[1], whole=True), series, areas)

    def loss(self) -> Chart:
        count = len(self.losses)
        epochs = sorted({1, *range(count, 0, -1 - count // MOST_DRAWN)})
        chart = charts.loss([self.losses[epoch - 1] for epoch in epochs] if count else [1.0])
        (curve,) = chart.series
        points = [(epoch, loss) for epoch, (_, loss) in zip(epochs, curve.points)]
        x = chart.x._replace(limits=(0, max(count, 10)))
        top = 1.1 * max(1.0, *(loss for _, loss in points))
        y = chart.y if chart.y.log else chart.y._replace(limits=(0, top))
        return Chart("", x, y._replace(label=""), [curve._replace(points=points)] if count else [])


def _gradients(flow: Any) -> Chart:
    """The scale holds still unless the gradients leave it, so that their changes can be seen."""
    chart = charts.gradients(flow)
    sizes = [size for _, size in chart.series[0].points]
    y = Axis("", (min([0.002, *sizes]) / 2, 2 * max([5, *sizes])), log=True)
    return replace(chart, y=y)


_current: list[_Training] = []


def frame(
    settings: dict[str, str],
    epochs: int,
    case: int = 0,
    weight: str = "",
    hurry: bool = False,
    rewind: bool = True,
) -> dict[str, Any]:
    """The network after `epochs`, or after as many as one frame has time for.

    One that has had more stays as it is, unless it may `rewind`, and so be trained afresh.
    """
    if rewind and _current and _current[0].epochs > epochs:
        _current.clear()
    training = _reach(settings, epochs, SECONDS * (20 if hurry else 1))
    model, X, y, losses = training.model, training.X, training.y, training.losses
    remark = ""
    pictures = {"boundary": training.boundary(), "loss": training.loss(), "gradients": NO_GRADIENTS}
    summary = [f"loss {figure(loss)}" for loss in losses[-1:]]
    if X and training.is_tame():
        flow = nn.gradient_flow(model, X, y)
        pictures["gradients"] = _gradients(flow)
        right = sum(output * label > 0 for output, label in zip(nn.predict(model, X), y))
        summary.append(f"{right} of {len(X)} right")
        hidden = [(layer, unit) for layer in model.layers[:-1] for unit in layer.neurons]
        kinds = {(layer, *(weight.data for weight in unit.parameters())) for layer, unit in hidden}
        if dead := sum(layer.dead for layer in flow):
            summary.append(f"{dead} of {len(hidden)} units dead")
        if copies := len(hidden) - len(kinds):
            summary.append(f"{copies} of {len(hidden)} units are copies")
        weights = [w.data for layer in model.layers for unit in layer.neurons for w in unit.w]
        if hidden and not any(weights) and not any(layer.weight_max for layer in flow):
            remark = STUCK_AT_ZERO
    return {
        "epochs": training.epochs,
        "loss": repr(losses[-1]) if losses else "",
        "summary": " · ".join(summary),
        "failure": training.failure,
        "cases": X,
        "plane": PLANE,
        "charts": {name: svg(chart) for name, chart in pictures.items()},
        "remark": remark,
        "code": training.program(case, weight),
    }


def inspect(settings: dict[str, str], epochs: int, case: int, weight: str) -> dict[str, Any]:
    """One case in the network as it stands, and the chain rule for one weight."""
    training = _reach(settings, epochs, inf)
    model, (case, weight) = training.model, training.pick(case, weight)
    x, target = training.X[case], training.y[case]
    loss = nn.trace(model, x, target).loss
    pictures = {"network": nn.draw(model, x, target), "paths": draw(loss, weight)}
    return {
        "case": case,
        "cases": [
            f"{number}: ({figure(a, 2)}, {figure(b, 2)}) → {figure(label)}"
            for number, ((a, b), label) in enumerate(zip(training.X, training.y))
        ],
        "weight": weight,
        "weights": [parameter.label for parameter in model.parameters()],
        "chain": chain_rule(loss, weight),
        **{
            name: picture.pipe(format="svg", encoding="utf-8") for name, picture in pictures.items()
        },
    }


def _reach(settings: dict[str, str], epochs: int, seconds: float) -> _Training:
    wanted = Settings(**settings)
    if not _current or _current[0].settings != wanted:
        _current[:] = [_Training(wanted)]
    _current[0].advance(epochs, seconds)
    return _current[0]
