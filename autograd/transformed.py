"""What grad, jit and their kin return."""

import sys
from contextlib import suppress
from functools import partial, update_wrapper
from operator import attrgetter
from types import MethodType
from typing import Any

from autograd.operation import Function


class Transformed(partial[Any]):
    """A function that pickles, unlike a closure. As a `partial`, it adds no Python to a call."""

    recipe: tuple[Function, tuple[Any, ...]]  # the call that made it

    @classmethod
    def of(cls, function: Function, transform: Function, f: Function, *options: Any) -> Any:
        """`function`, as the result of ``transform(f, *options)``."""
        if not callable(f):
            raise TypeError(
                f"{(name := transform.__name__)}() takes a function, not {type(f).__name__}. "
                f"Write {name}(f)(x), not {name}(f(x)); for a Value that is already computed, "
                "call its backward()."
            )
        made = cls(function)
        made.recipe = transform, (f, *options)
        return update_wrapper(made, f, updated=())

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        return self if instance is None else MethodType(self, instance)

    def __reduce__(self) -> Any:
        """By name if it is used as a decorator, since the name of `f` then leads here."""
        name = getattr(self, "__qualname__", "")
        with suppress(LookupError, AttributeError):
            if attrgetter(name)(sys.modules[self.__module__]) is self:
                return name
        return self.recipe

    def __repr__(self) -> str:
        return f"{self.recipe[0].__name__}({self.recipe[1][0]!r})"
