"""The base class of models: their parameters, their state and their mode."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from threading import RLock
from typing import Any, Self

from autograd import Value
from autograd.structure import Contents, attributes
from autograd.viz.parts import models
from nn.data import as_floats
from nn.inventory import Inventory, held_by, used_by
from nn.state import State, match_weights, plain_numbers, set_numbers


class Module:
    """A model. Its parameters are the leaf Values in its attributes, at any depth.

    >>> class Line(Module):
    ...     def __init__(self):
    ...         self.slope, self.height = Value(1.0), Value(0.0)
    ...     def __call__(self, x):
    ...         return self.slope * x[0] + self.height
    >>> Line().state_dict()
    {'slope': 1.0, 'height': 0.0}
    """

    training = True
    _fit_columns: list[str] | None = None  # those of the DataFrame that `fit` was given

    def __new__(cls, *arguments: Any, **options: Any) -> Self:
        module = super().__new__(cls)
        if not cls.__module__.startswith("nn."):  # so that draw(loss) can name this model's parts
            models[id(module)] = module
        return module

    def parameters(self) -> list[Value]:
        """Each parameter once, frozen or not, in the order of the attributes."""
        found = inventory(self)
        found.refuse_what_cannot_learn()
        return list(found.leaves)

    def named_parameters(self) -> list[tuple[str, Value]]:
        """Each parameter with the path to it, such as ``layers.0.neurons.2.w.1``."""
        places = inventory(self).leaves
        return [
            ("{}{}".format(*places.get(parameter, ("", index))), parameter)
            for index, parameter in enumerate(dict.fromkeys(self.parameters()))
        ]

    def named_modules(self) -> list[tuple[str, "Module"]]:
        """This Module, under the name "", and each one inside it with the path to it."""
        return modules_of(self)

    def zero_grad(self) -> None:
        """Set every parameter's gradient to 0, as each training step must."""
        for parameter in self.parameters():
            parameter.grad = 0.0

    def train(self, mode: bool = True) -> Self:
        """Set ``training``, here and in every Module inside. `Dropout` acts only while it is on."""
        if type(mode) is not bool:
            raise TypeError("train() only sets the mode, to True or False. To learn, use nn.fit.")
        for module in _with_a_mode(self):
            vars(module)["training"] = mode
        return self

    def eval(self) -> Self:
        """Turn ``training`` off, as `predict` does while it runs."""
        return Module.train(self, False)  # a subclass may have a train() of another kind

    def state_dict(self) -> dict[str, Any]:
        """A copy of the weights as plain numbers, by name."""
        weights = {name: as_floats(entry) for name, entry in self._state().items()}
        return State(weights, self._fit_columns) if self._fit_columns else weights

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Set the weights from a `state_dict`, whose entries may be arrays or tensors too.

        If a name, a shape or a number is wrong, this raises a ValueError and changes nothing.
        """
        if not isinstance(state, Mapping):
            raise TypeError(f"This takes the dict from state_dict(), not {type(state).__name__}.")
        weights = match_weights(self._state(), state)
        if isinstance(state, State):
            set_numbers(modules_of(self), state.numbers)
            if state.columns:
                vars(self)["_fit_columns"] = list(state.columns)
        for parameter, number in weights.items():
            parameter.data = number

    def _state(self) -> dict[str, Any]:
        """The parameters, arranged as in `state_dict`: each entry is a Value or nested lists."""
        state = dict(named := self.named_parameters())
        if len(state) < len(named):
            name = Counter(name for name, _ in named).most_common(1)[0][0]
            raise ValueError(
                f"Two weights are both called {name!r}, so one would be lost. Give their dict "
                'keys that differ as text, unlike 1 and "1".'
            )
        return state


def inventory(model: Any) -> Inventory:
    """The Values of `model`. A Module inside it may list its own parameters, as in micrograd."""

    def look_into(item: Any) -> Contents:
        if not isinstance(item, Module):
            return held_by(item)
        if item is model or type(item).parameters is Module.parameters:
            return attributes(item).items()
        return item.named_parameters()

    return Inventory(model, look_into)


def whole_state(model: Module) -> State:
    """The `state_dict`, and with it the plain numbers that the model keeps."""
    return State(model.state_dict(), model._fit_columns, plain_numbers(modules_of(model)))


@contextmanager
def in_mode(model: Any, training: bool) -> Iterator[None]:
    """Put every Module that `model` uses in that mode, and afterwards back in its own."""
    with nullcontext() if training else _evaluating:
        before = [(vars(module), vars(module).get("training")) for module in _with_a_mode(model)]
        try:
            for own, _ in before:
                own["training"] = training
            yield
        finally:
            for own, mode in before:
                own["training"] = mode
                if mode is None:
                    del own["training"]


def modules_of(model: Any) -> list[tuple[str, Module]]:
    """The model may also be a function, such as ``lambda x: softmax(net(x))``."""
    is_module = isinstance(model, Module)

    def look_into(item: Any) -> Contents:
        if type(item) is list and {*map(type, item)} == {Value}:
            return None  # most of a model, and `predict` comes here at each call
        if isinstance(item, Module):
            return attributes(item).items()
        return (None if is_module else used_by(item)) or held_by(item)

    holders = Inventory(model, look_into).holders.values()
    return [(path, holder) for path, holder in holders if isinstance(holder, Module)]


def _with_a_mode(model: Any) -> list[Module]:
    """A class of the user's may mean something else by ``training``, such as its data."""
    return [module for _, module in modules_of(model) if type(module.training) is bool]


def _renew_the_lock() -> None:
    global _evaluating
    _evaluating = RLock()


_evaluating = RLock()  # or one thread would turn dropout back on during another's prediction
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_renew_the_lock)
