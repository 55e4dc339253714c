"""chalkgrad: a scalar autodiff engine to read, draw and teach with. Start reading at engine.py.

>>> x = Value(3.0)
>>> (x * x).backward()
>>> x.grad
6.0
"""

from typing import TYPE_CHECKING

from autograd import storage as storage  # first, since it chooses the form of the engine

# isort: split
from autograd import math as math
from autograd.arithmetic import FUNCTIONS
from autograd.custom import primitive as primitive
from autograd.engine import Value as Value
from autograd.errors import DomainError as DomainError
from autograd.errors import UndefinedDerivative as UndefinedDerivative
from autograd.lazy import lazy_names
from autograd.structure import take as take

__version__ = "0.3.0"

_LAZY = {
    "calculus": "grad value_and_grad jacobian hessian gradcheck find_root",
    "compiler": "jit vmap",
    "tutor": "",
    "viz": "draw explain stepper",
}

if TYPE_CHECKING:
    from autograd.calculus import find_root as find_root
    from autograd.calculus import grad as grad
    from autograd.calculus import gradcheck as gradcheck
    from autograd.calculus import hessian as hessian
    from autograd.calculus import jacobian as jacobian
    from autograd.calculus import value_and_grad as value_and_grad
    from autograd.compiler import jit as jit
    from autograd.compiler import vmap as vmap
    from autograd.ops import *  # noqa: F403
    from autograd.viz import draw as draw
    from autograd.viz import explain as explain
    from autograd.viz import stepper as stepper
else:
    globals().update(FUNCTIONS)
    __getattr__ = lazy_names(__name__, _LAZY)
    __all__ = ["DomainError", "UndefinedDerivative", "Value", "primitive", "take"]
    __all__ += [*FUNCTIONS, *" ".join(_LAZY.values()).split()]

    def __dir__():
        return sorted({*__all__, *_LAZY})
