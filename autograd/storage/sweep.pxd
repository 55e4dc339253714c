# The types of calculus/sweep.py, for Cython.
cimport cython
from autograd.storage.node cimport Node

@cython.locals(node=Node, value=Node, operand=Node)
cdef _descend(outputs, nodes, inputs, on_values)

cdef _with_own_top(above, Node value)
