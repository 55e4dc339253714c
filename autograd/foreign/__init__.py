"""Code that was not written for us: it calls math, NumPy or SciPy, and takes a Value for a float.

substitutes.py  what stands in for each function that needs bare floats
arrays.py       those for NumPy and SciPy, composed from the table
reach.py        finds the names through which a function can get at the originals
rebinding.py    lends those names to the substitutes, and gives them back
attempt.py      one call of the function, in which a Value passes for a float
following.py    `follow`, which puts these together and remembers what it found
"""

from autograd.foreign.following import follow as follow
from autograd.foreign.substitutes import number_array as number_array
from autograd.foreign.substitutes import substitute as substitute
