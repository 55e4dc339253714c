"""Neurons, layers of them, the multilayer perceptron, embeddings and dropout."""

from __future__ import annotations

import math
import operator
import random
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

import autograd
from autograd import Value, dot, take, where
from autograd.operation import add_up, is_number, plain
from autograd.structure import contents, flatten
from nn.data import as_list, is_sequence
from nn.labels import label_layer, letters
from nn.module import Module

Activation = str | Callable[[Any], Any]
Init = str | Callable[[int, int, Any], float]

ACTIVATIONS: dict[str, Callable[[Any], Any] | None] = {"linear": None} | {
    name: getattr(autograd, name)
    for name in ("relu", "leaky_relu", "gelu", "sigmoid", "softplus", "tanh")
}

# Each draws one weight, given the layer's numbers of inputs and outputs and a random generator.
INITS: dict[str, Callable[[int, int, Any], float]] = {
    "uniform": lambda nin, nout, rng: rng.uniform(-1, 1),
    "xavier": lambda nin, nout, rng: rng.uniform(-1, 1) * math.sqrt(6 / (nin + nout)),
    "he": lambda nin, nout, rng: rng.gauss(0, math.sqrt(2 / nin)),
}


class Neuron(Module):
    """``activation(w[0]*x[0] + w[1]*x[1] + ... + b)``, or just the sum if `nonlin` is false.

    `activation` is a name or a function. `init` is "uniform", "xavier", "he", or a function
    ``(nin, nout, rng)`` that returns one weight. Without a `seed`, weights are drawn from the
    `random` module. With ``bias=False``, ``b`` is None.
    """

    sum_label = output_label = ""

    def __init__(
        self,
        nin: int,
        nonlin: bool = True,
        *,
        activation: Activation = "relu",
        bias: bool = True,
        init: Init = "uniform",
        seed: int | random.Random | None = None,
        _nout: int = 1,
    ) -> None:
        nin = whole_number(nin, "A number of inputs")
        if isinstance(nonlin, str) or callable(nonlin):
            raise TypeError(f"nonlin is True or False. To choose one, write activation={nonlin!r}.")
        draw, rng = _choose(INITS, init, "init"), _generator(seed)
        self.w = [Value(draw(nin, _nout, rng)) for _ in range(nin)]
        self.b = Value(0.0) if bias else None
        self.nonlin = bool(nonlin) and _choose(ACTIVATIONS, activation, "activation") is not None
        self.activation = activation

    @property
    def function(self) -> Callable[[Any], Any] | None:
        """The activation as a function, or None if the neuron is linear."""
        if not self.nonlin:
            return None
        return ACTIVATIONS[self.activation] if isinstance(self.activation, str) else self.activation

    def __call__(self, x: Any) -> Any:
        if type(x) is not list:
            x = as_list(x, self._fit_columns)
        if len(x) != len(self.w):
            raise _wrong_width(len(self.w), len(x))
        out = dot(self.w, x, 0.0 if self.b is None else self.b)
        if activate := self.function:
            if self.sum_label:
                out.label = self.sum_label
            out = activate(out)
        if self.output_label and isinstance(out, Value):
            out.label = self.output_label
        return out

    def __repr__(self) -> str:
        name = getattr(self.activation, "__name__", self.activation) if self.nonlin else "linear"
        kind = str(name).title().replace("_", "").replace("Relu", "ReLU")
        return f"{kind}Neuron({len(self.w)})"


class Layer(Module):
    """`nout` neurons that share `nin` inputs. It takes `Neuron`'s keywords.

    It returns a list of outputs, or the output itself if there is just one.
    """

    def __init__(
        self,
        nin: int,
        nout: int,
        *,
        seed: int | random.Random | None = None,
        _letters: Sequence[str] = "Wbah",
        **options: Any,
    ) -> None:
        nout, rng = whole_number(nout, "A number of units"), _generator(seed)
        self.neurons = [Neuron(nin, seed=rng, _nout=nout, **options) for _ in range(nout)]
        label_layer(self, _letters)

    def __call__(self, x: Any) -> Any:
        x = as_list(x, self._fit_columns)
        outputs = [neuron.__call__(x) for neuron in self.neurons]  # quicker than neuron(x)
        return outputs[0] if len(outputs) == 1 else outputs

    def __repr__(self) -> str:
        return f"Layer of [{', '.join(map(str, self.neurons))}]"


class MLP(Module):
    """Layers of the sizes `nouts`, each feeding the next.

    `activation` serves the hidden layers and `output` the last. A list gives one activation for
    each hidden layer, or for every layer. The other keywords are `Neuron`'s.

    >>> model = MLP(3, [4, 4, 1], activation="tanh", output="tanh", seed=0)
    >>> len(model.parameters())
    41
    """

    def __init__(
        self,
        nin: int,
        nouts: Sequence[int],
        *,
        activation: Activation | Sequence[Activation] = "relu",
        output: Activation = "linear",
        bias: bool = True,
        init: Init = "uniform",
        seed: int | random.Random | None = None,
    ) -> None:
        if is_number(nouts) or not (nouts := list(nouts)):
            raise ValueError("MLP() needs a list of layer sizes, as in MLP(2, [16, 1]).")
        if isinstance(activation, str) or not isinstance(activation, Sequence):
            _choose(ACTIVATIONS, activation, "activation")
            activation = [activation] * (len(nouts) - 1)
        if len(activation) not in (len(nouts) - 1, len(nouts)):
            raise ValueError(
                f"{len(activation)} activations do not fit {len(nouts)} layers. "
                "Give one for each layer, or one for each hidden layer."
            )
        if len(activation) == len(nouts) and output not in ("linear", activation[-1]):
            raise ValueError(
                f"The last layer is given both {activation[-1]!r} and output={output!r}. "
                "Leave one of them out."
            )
        options: dict[str, Any] = {"bias": bias, "init": init, "seed": _generator(seed)}
        self.layers = [
            Layer(m, n, activation=function, _letters=letters(depth, len(nouts)), **options)
            for depth, ((m, n), function) in enumerate(
                zip(pairwise([nin, *nouts]), [*activation, output]), 1
            )
        ]

    @classmethod
    def from_weights(
        cls,
        matrices: Sequence[Any],
        biases: Sequence[Any] | None = None,
        activation: Activation | Sequence[Activation] = "relu",
        output: Activation = "linear",
    ) -> MLP:
        """A network with the given weights: a matrix for each layer, a row for each receiving unit.

        `biases` has a list for each layer. None, for one layer or for all, means no biases.

        >>> MLP.from_weights([[[1, 2]]], biases=[[0.5]])([10, 100]).data
        210.5
        """
        try:
            nin, nouts = len(matrices[0][0]), [len(matrix) for matrix in matrices]
            widths = [{len(row) for row in matrix} for matrix in matrices]
            biases = [None] * len(nouts) if biases is None else list(biases)
        except (TypeError, LookupError):
            raise ValueError(
                "The weights must be a matrix for each layer, and the biases a list for each: "
                "from_weights([[[1, 2], [3, 4]], [[5, 6]]], [[0, 0], [0]])."
            ) from None
        for number, (found, needed) in enumerate(zip(widths, [nin, *nouts]), 1):
            if found != {needed}:
                raise ValueError(
                    f"Layer {number} has {needed} inputs, so each of its rows needs {needed} "
                    f"weights, but their lengths are {sorted(found)}. A row is a receiving unit."
                )
        if len(biases) != len(nouts):
            raise ValueError(f"There are {len(nouts)} layers, but biases for {len(biases)}.")
        model = cls(nin, nouts, activation=activation, output=output, init=lambda *_: 0.0)
        state = {}
        for depth, (layer, matrix, bias) in enumerate(zip(model.layers, matrices, biases)):
            state[f"{2 * depth}.weight"] = matrix
            if bias is not None:
                state[f"{2 * depth}.bias"] = bias
            else:
                for neuron in layer.neurons:
                    neuron.b = None
        model.load_state_dict(state)
        return model

    def __call__(self, x: Any) -> Any:
        if type(x) is not list and self._fit_columns:
            x = as_list(x, self._fit_columns)
        for layer in self.layers:
            x = layer(x)
        return x

    def __repr__(self) -> str:
        return f"MLP of [{', '.join(map(str, self.layers))}]"

    def _state(self) -> dict[str, Any]:
        """As in `torch.nn.Sequential`, where the activations take the odd numbers."""
        if not all(isinstance(layer, Layer) for layer in self.layers):
            return super()._state()
        state: dict[str, Any] = {}
        for depth, layer in enumerate(self.layers):
            state[f"{2 * depth}.weight"] = [list(neuron.w) for neuron in layer.neurons]
            if biases := [neuron.b for neuron in layer.neurons if neuron.b is not None]:
                state[f"{2 * depth}.bias"] = biases
        if others := {*self.parameters()} - {*self._slots()}:  # a subclass may have more
            state |= {name: value for name, value in self.named_parameters() if value in others}
        return state

    def _slots(self) -> list[Any]:
        """What stands in each neuron's weights and bias: a shared weight comes more than once."""
        neurons = [neuron for layer in self.layers for neuron in layer.neurons]
        return [w for neuron in neurons for w in (*neuron.w, neuron.b) if w is not None]


class Embedding(Module):
    """A table of `count` vectors, each of `width` weights. They start standard normal.

    An index gives its vector, and a list of indices a list of vectors.

    >>> letters = Embedding(27, 2, seed=0)
    >>> len(letters(26)), len(letters([1, 2, 3]))
    (2, 3)
    """

    def __init__(self, count: int, width: int, seed: int | random.Random | None = None) -> None:
        count, width = whole_number(count, "count"), whole_number(width, "width")
        rng = _generator(seed)
        self.weight = [[Value(rng.gauss(0, 1)) for _ in range(width)] for _ in range(count)]

    def __call__(self, index: Any) -> list[Any]:
        if not is_number(index):
            if not is_sequence(index):
                raise TypeError(
                    f"An Embedding takes indices, not {index!r:.40}. Number the tokens from 0."
                )
            return [*map(self, as_list(index))]
        index, count = plain(index), len(self.weight)
        try:  # -1 must not pass for the last row
            return list(take(self.weight, where(index < 0, count, index)))
        except (IndexError, TypeError, OverflowError):
            raise NoSuchRow(
                f"There is no row {index} in {self}: its indices are the whole numbers from 0 to "
                f"{count - 1}."
            ) from None

    def __repr__(self) -> str:
        return f"Embedding({len(self.weight)}, {len(self.weight[0])})"


class NoSuchRow(IndexError, ValueError):
    """An IndexError as in PyTorch, and a ValueError as all bad data is in `fit`."""


class Dropout(Module):
    """In training, sets each number to 0 with probability `p`, and divides the rest by 1 - p.

    It takes a number or nested lists of them. Without a `seed`, it draws from the `random` module.

    >>> dropout = Dropout(0.5, seed=0)
    >>> dropout([1.0] * 4), dropout.eval()([1.0] * 4)
    ([2.0, 2.0, 0.0, 0.0], [1.0, 1.0, 1.0, 1.0])
    """

    def __init__(self, p: float = 0.5, seed: int | random.Random | None = None) -> None:
        if not is_number(p) or not 0 <= p <= 1:
            raise ValueError(f"p is the probability of dropping a number: 0 to 1, not {p!r}.")
        self.p, self.rng = p, None if seed is None else _generator(seed)

    def __call__(self, x: Any) -> Any:
        numbers, rebuild = flatten(as_list(x) if contents(x) is None and is_sequence(x) else x)
        if self.training:
            draw, scale = (self.rng or random).random, 1 / (1 - self.p) if self.p < 1 else 0.0
            numbers = [number * ((draw() >= self.p) * scale) for number in numbers]
        return rebuild(numbers)

    def __repr__(self) -> str:
        return f"Dropout({self.p})"


_OWN_CALLS = {kind: kind.__call__ for kind in (Neuron, Layer, MLP)}


def is_built_in(model: Any) -> bool:
    """Is it an MLP, a Layer or a Neuron with named activations, and nothing overridden?

    Such a model is a pure function of its weights and its input, and calls no foreign code.
    """
    if type(model) not in _OWN_CALLS or type(model).__call__ is not _OWN_CALLS[type(model)]:
        return False
    if type(model) is MLP:
        return all(map(is_built_in, model.layers))
    if type(model) is Layer:
        return all(type(neuron) is Neuron and is_built_in(neuron) for neuron in model.neurons)
    return model.function in ACTIVATIONS.values()


def layers_of(model: Any) -> list[list[Neuron]]:
    """The neurons of a built-in model, layer by layer."""
    if type(model) is MLP:
        return [neurons for layer in model.layers for neurons in layers_of(layer)]
    return [model.neurons if type(model) is Layer else [model]]


def neurons_of(model: Any) -> list[Neuron]:
    return [neuron for neurons in layers_of(model) for neuron in neurons]


def on_floats(model: Any) -> Callable[[Any], Any]:
    """A built-in model as a function of plain numbers: it builds no graph."""
    layers = [
        [([*map(plain, n.w)], 0.0 if n.b is None else plain(n.b), n.function) for n in neurons]
        for neurons in layers_of(model)
    ]

    def forward(x: Any) -> Any:
        for units in layers:
            inputs, x = as_list(x), []
            for weights, bias, activate in units:
                if len(inputs) != len(weights):
                    raise _wrong_width(len(weights), len(inputs))
                out = add_up(map(operator.mul, weights, inputs), bias)
                x.append(activate(out) if activate else out)
        return x[0] if len(x) == 1 else x

    return forward


def whole_number(number: Any, name: str, least: int = 1) -> int:
    if not hasattr(number, "__index__") or number < least:
        raise ValueError(f"{name} must be a whole number, {least} or more, not {number!r}.")
    return operator.index(number)


def _wrong_width(needed: int, given: int) -> ValueError:
    return ValueError(
        f"This neuron takes {needed} inputs, but was given {given}. "
        "Pass one case at a time, or build the model with that many inputs."
    )


def _choose(known: dict[str, Any], choice: Any, what: str) -> Any:
    if callable(choice):
        return choice
    if not isinstance(choice, str) or choice not in known:
        raise ValueError(f"Unknown {what} {choice!r}. Give a function, or: {', '.join(known)}.")
    return known[choice]


def _generator(seed: Any) -> Any:
    if seed is None:
        return random
    return seed if hasattr(seed, "uniform") else random.Random(operator.index(seed))
