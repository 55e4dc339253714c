"""Running a function eagerly, for the calls that machine code does not settle."""

from __future__ import annotations

import sys
import warnings
from typing import Any

from autograd.compiler.trace.capture import OUR_FILES, culprit
from autograd.compiler.trace.forms import each_number, split_arguments, without_values
from autograd.compiler.trace.tape import CannotCompile, recording
from autograd.context import tie_listener
from autograd.engine import Value
from autograd.operation import Function


def is_watched() -> bool:
    """Is a trace or a derivative under way? It must see each operation, so nothing may compile."""
    return recording.get() is not None or tie_listener.get() is not None


class Eager:
    """`f` on the engine, from plain numbers to plain numbers."""

    def __init__(self, f: Function, transform: str) -> None:
        self.f, self.transform = f, transform
        self._warned = False

    def __call__(self, args: Any, keywords: Any, traceable: bool = True) -> Any:
        """A function may be written for Values or for floats: if one way fails, try the other."""
        makes_its_own = str(getattr(self.f, "__module__", "")).startswith("autograd.calculus")
        ways = [self._on_values, self._as_given]
        first, second = ways if traceable and not makes_its_own else ways[::-1]
        try:
            return without_values(first(args, keywords))
        except (TypeError, AttributeError) as error:
            try:
                return without_values(second(args, keywords))
            except (TypeError, AttributeError, CannotCompile):
                raise error from None

    def instead(self, error: Exception, args: Any, keywords: Any) -> Any:
        """The call whose trace raised `error`. If it fails on the engine too, that error counts."""
        return self(args, keywords, not isinstance(error, CannotCompile | TypeError))

    def _as_given(self, args: Any, keywords: Any) -> Any:
        return self.f(*args, **keywords)

    def _on_values(self, args: Any, keywords: Any) -> Any:
        form, parts = split_arguments((args, keywords))
        return self._as_given(*form.join(each_number(Value, part) for part in parts))

    def warn(self, error: Exception) -> None:
        """Say, once, that `error` keeps the function from being compiled."""
        if not self._warned:
            self._warned, level = True, 1
            while sys._getframe(level - 1).f_code.co_filename.startswith(OUR_FILES):
                level += 1
            name = getattr(self.f, "__name__", type(self.f).__name__)
            message = f"{self.transform}({name}) runs eagerly, and so slowly. {culprit(error)}"
            warnings.warn(message, RuntimeWarning, stacklevel=level)
