"""Derivatives of functions, to any order, or the reason why there is none.

transforms   grad, value_and_grad, jacobian, hessian: arguments in, results out
evaluation   one call of the function, and the graph that it leaves
chain        the slopes of that graph, on any kind of number
sweep        the same for many outputs at once
ties         noticing that a call met a kink, a jump, an edge or an equal comparison
sides        calling the function again just left and right of such a point; the verdict
series       the numbers that stand for "just left" and "just right"
expansions   the table's operations on those numbers
iterations   noticing that a slope is that of an unfinished iteration
refusals     the errors that report all these
roots        find_root
solvers      SciPy's, with the derivatives of their answers
sensitivities  those of an integral or a differential equation
check        gradcheck
"""

from autograd.calculus import solvers  # noqa: F401
from autograd.calculus.check import gradcheck
from autograd.calculus.roots import find_root
from autograd.calculus.transforms import grad, hessian, jacobian, value_and_grad

__all__ = ["find_root", "grad", "gradcheck", "hessian", "jacobian", "value_and_grad"]
