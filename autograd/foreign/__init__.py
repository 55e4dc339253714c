"""Code that was not written for us: it calls math, NumPy or SciPy, and takes a Value for a float.

following.py    `follow`, which calls such code, and remembers what it needed. Start here
reach.py        finds the names by which it can get at math or NumPy
rebinding.py    lends those names to substitutes, and gives them back
attempt.py      one call, and the refusals that it runs into
afterwards.py   sees that the call took the path of floats, and left floats behind
state.py        what the call may change, so that a second start repeats no effect
passing.py      how a Value passes for a float: by type, in a set, to NumPy
substitutes.py  what stands in for each function and module
arrays.py       the same for NumPy and SciPy, by the rules in array_rules.py and matrices.py
"""

from autograd.lazy import lazy_names

__getattr__ = lazy_names(
    __name__, {"following": "follow", "substitutes": "number_array substitute"}
)
