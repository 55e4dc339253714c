# A solver
# Kepler's equation has no formula for E. The
# graph is one step of Newton's method, from
# the root that was found. Its slopes are
# those of the exact root.
from autograd import Value, find_root, sin

e = Value(0.3)  # the orbit's eccentricity
M = Value(1.0)  # the time, as an angle

E = find_root(lambda E: E - e * sin(E) - M, 1)
E
