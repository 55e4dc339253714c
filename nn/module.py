"""The base class of models: it finds their parameters."""

from collections.abc import Mapping
from math import isfinite
from typing import Any

from autograd import Value
from autograd.operation import is_number
from autograd.structure import Contents, contents
from nn.data import as_floats, as_list, is_finite, is_sequence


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

    def parameters(self) -> list[Value]:
        """Each parameter once, in the order of the attributes."""
        return list(self._places())

    def named_parameters(self) -> list[tuple[str, Value]]:
        """Each parameter with the path to it, such as ``layers.0.neurons.2.w.1``."""
        places = self._places()
        return [
            ("{}{}".format(*places.get(parameter, ("", index))), parameter)
            for index, parameter in enumerate(dict.fromkeys(self.parameters()))
        ]

    def zero_grad(self) -> None:
        """Set every parameter's gradient to 0, as each training step must."""
        for parameter in self.parameters():
            parameter.grad = 0.0

    def state_dict(self) -> dict[str, Any]:
        """A copy of the weights as plain numbers, by name."""
        return {name: as_floats(entry) for name, entry in self._state().items()}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Set the weights from a `state_dict`, whose entries may be arrays or tensors too.

        If a name, a shape or a number is wrong, this raises a ValueError and changes nothing.
        """
        if not isinstance(state, Mapping):
            raise TypeError(f"This takes the dict from state_dict(), not {type(state).__name__}.")
        own = self._state()
        missing, extra = [n for n in own if n not in state], [n for n in state if n not in own]
        if missing or extra:
            raise ValueError(
                f"These are the weights of another kind of model. Missing: {missing!r:.200}. "
                f"Unexpected: {extra!r:.200}."
            )
        numbers: dict[Value, float] = {}
        for name, entry in own.items():
            _match(entry, state[name], name, numbers)
        for parameter, number in numbers.items():
            parameter.data = number

    def _state(self) -> dict[str, Any]:
        """The parameters, arranged as in `state_dict`: each entry is a Value or nested lists."""
        return dict(self.named_parameters())

    def _places(self) -> dict[Value, tuple[str, Any]]:
        places: dict[Value, tuple[str, Any]] = {}
        _search(vars(self).items(), "", places, {id(self)})
        return places


def _search(pairs: Any, path: str, places: dict[Value, tuple[str, Any]], seen: set[int]) -> None:
    for key, item in pairs:
        if isinstance(item, Value):
            if item.is_leaf and item not in places:  # a stored result is not a parameter
                places[item] = path, key
        elif id(item) not in seen and (inside := _contents(item)):
            seen.add(id(item))
            _search(inside, f"{path}{key}.", places, seen)


def _contents(item: Any) -> Contents:
    if isinstance(item, Module):
        own_list = type(item).parameters is not Module.parameters
        return item.named_parameters() if own_list else vars(item).items()
    if isinstance(item, (str, float, int)) or getattr(item, "dtype", "O") != "O":
        return None
    if (pairs := contents(item)) and hasattr(item, "flat"):
        return [(".".join(map(str, index)), x) for index, x in pairs]
    return pairs


def _is_leaf(x: Any) -> bool:
    return isinstance(x, Value) and x.is_leaf


def _match(entry: Any, given: Any, name: str, numbers: dict[Value, float]) -> None:
    """Pair each parameter in `entry` with its number in `given`."""
    if type(entry) is list:
        items = as_list(given) if is_sequence(given) else None
        if items is None or len(items) != len(entry):
            found = f"{given!r:.40}" if items is None else len(items)
            raise ValueError(f"The shape of {name} is wrong: it needs {len(entry)}, not {found}.")
        for index, (part, item) in enumerate(zip(entry, items)):
            if type(item) is float and isfinite(item) and _is_leaf(part) and part not in numbers:
                numbers[part] = item  # the usual case, the short way
            else:
                _match(part, item, f"{name}[{index}]", numbers)
        return
    number = given.tolist() if hasattr(given, "tolist") else given
    if isinstance(number, Value | bool) or not is_number(number) or not is_finite(number):
        raise ValueError(f"{name} must be a finite number, not {given!r:.40}.")
    if not _is_leaf(entry):
        raise ValueError(f"{name} is not a parameter of this model, so it cannot be set.")
    if numbers.setdefault(entry, float(number)) != float(number):
        raise ValueError(f"{name} is a shared weight, but is given two different numbers.")
