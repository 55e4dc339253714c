"""The errors that chalkgrad raises besides Python's own."""

from importlib import import_module
from typing import Any


class DomainError(ValueError):
    """An operation was given a number outside its domain, as in ``log(-1)``."""


class CannotFollow(TypeError):
    """Some code needs a bare float, so the gradient cannot be followed through it."""


class UndefinedDerivative(ArithmeticError):
    """There is no derivative here, or the evidence cannot settle whether there is one.

    ``left`` and ``right`` are the one-sided slopes, or None where there is none. ``undecided``
    is true when a derivative may exist after all.
    """

    def __init__(
        self,
        message: str,
        left: float | None = None,
        right: float | None = None,
        undecided: bool = False,
    ) -> None:
        super().__init__(message)
        self.left, self.right, self.undecided = left, right, undecided


def require(module: str, extra: str) -> Any:
    """Import an optional dependency, or say in one line how to install it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        gaps = " (it has no wheel for Intel Macs after Python 3.13, or Windows on ARM before 3.12)"
        what = f"{error.name}{gaps * (error.name == 'llvmlite')}"
        raise ImportError(
            f'This needs {what}. In the chalkgrad folder, run: pip install ".[{extra}]"'
        ) from None
