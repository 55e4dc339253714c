"""Code that was not written for us: it calls math, NumPy or SciPy, and takes a Value for a float.

following.py    `follow`, which calls such code, once. Start here
reach.py        finds the names by which it can get at math, NumPy or SciPy
rebinding.py    lends those names to substitutes, and gives them back
substitutes.py  what stands in for each function and module
arrays.py       arrays of Values, and NumPy's functions on them
checking.py     NumPy has the last word: each call is also made on the bare numbers
rooms.py        arrays of floats in which a Value can be stored
ufuncs.py, formulas.py                       ufuncs, in terms of the table
array_rules.py, matrices.py, elimination.py  other functions that need floats

SciPy's solvers need derivatives, so their substitutes are in calculus/.
"""

from autograd.lazy import lazy_names

_LAZY = {"substitutes": "passing_for substitute", "arrays": "number_array release"}
__getattr__ = lazy_names(__name__, _LAZY)
