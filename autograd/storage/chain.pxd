# The types of calculus/chain.py, for Cython.
cimport cython
from autograd.storage.node cimport Node

@cython.locals(left=Node, right=Node)
cpdef slopes(Node node, set wanted, bint on_values)
