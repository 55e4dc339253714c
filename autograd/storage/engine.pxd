# The types of engine.py, for Cython.
cimport cython
from autograd cimport graph
from autograd.storage cimport node as storage
from autograd.storage.node cimport Node

cdef object ADD, SUBTRACT, MULTIPLY, DIVIDE, POWER, NEGATIVE, Many


cdef class Value(Node):
    pass


@cython.locals(node=Value)
cdef Value record(rule, result, left, x, left_slope, right, y, right_slope)

@cython.locals(value=Value)
cdef number_in(operand)
cdef compare(op, Value value, other)
cdef Value of_one(op, Value value)
cdef of_two(op, left, right)
cdef Value of_many(many)

@cython.locals(node=Node, left=Node, right=Node, nodes=list, leaves=list, waiting=list)
cpdef tuple topological_order(Value root, mark=*)

@cython.locals(node=Node)
cpdef propagate(Value root, list nodes, list leaves)
