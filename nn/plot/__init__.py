"""Plots of training. Each draws on the matplotlib axes `ax`, or on new ones, and returns them."""

from collections.abc import Sequence
from typing import Any

from nn.plot import charts
from nn.plot.on_axes import paint

__all__ = ["boundary", "gradients", "hinton", "loss"]


def loss(histories: Any, ax: Any = None, *, log: bool | None = None) -> Any:
    """The loss by epoch: of a history from `fit`, a list of numbers, or a dict of those by name.

    A validation loss has a curve of its own. By default the scale is logarithmic if the losses
    are positive and span a factor of 30.

    >>> from matplotlib.figure import Figure
    >>> loss({"slow": [4, 3, 2], "fast": [4, 1, 0.01]}, Figure().subplots()).get_yscale()
    'log'
    """
    return paint(charts.loss(histories, log), ax)


def boundary(model: Any, X: Any, y: Any, ax: Any = None, *, threshold: float | None = None) -> Any:
    """The cases of a problem with two inputs, on the regions that `model` gives to each class.

    Of several outputs, the largest wins. One output is compared with `threshold`: by default
    halfway between the two labels, or 0 if those are 0 and 1 and the outputs fit them better as
    logits. The title tells which.

    >>> from matplotlib.figure import Figure
    >>> from nn import MLP
    >>> model = MLP.from_weights([[[1, -1]]])
    >>> boundary(model, [[0, 1], [1, 0]], [-1, 1], Figure().subplots()).get_title()
    'the boundary is where the output is 0'
    """
    return paint(charts.boundary(model, X, y, threshold), ax)


def gradients(flows: Any, ax: Any = None) -> Any:
    """The size of the gradient in each part: of an `nn.gradient_flow`, or a dict of them by name.

    A list of flows, one for each epoch, gives a grid of the parts against the epochs, with a
    colour for each size. So does a dict of more than ten.

    >>> from matplotlib.figure import Figure
    >>> from nn import MLP, gradient_flow
    >>> flow = gradient_flow(MLP(1, [3, 3, 1], activation="sigmoid", seed=0), [[1]], [0])
    >>> gradients(flow, Figure().subplots()).get_yscale()
    'log'
    """
    return paint(charts.gradients(flows), ax)


def hinton(
    weights: Any,
    ax: Any = None,
    *,
    rows: Sequence[Any] | None = None,
    columns: Sequence[Any] | None = None,
    largest: float | None = None,
) -> Any:
    """A square for each weight of a Layer or a matrix: its area is the size, its colour the sign.

    A Layer has a row for each unit. `rows` and `columns` are names. Diagrams that share a
    `largest` at least as great as their weights are drawn to one scale.

    >>> from matplotlib.figure import Figure
    >>> hinton([[1, -4], [0.5, 2]], Figure().subplots()).get_title()
    'orange +, blue −, full size 4'
    """
    return paint(charts.hinton(weights, rows, columns, largest), ax)
