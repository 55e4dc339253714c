# The types of graph.py, for Cython.
cimport cython
from autograd.storage.node cimport Node

@cython.locals(v=Node)
cpdef list unlisted(rule, mark)

@cython.locals(operand=Node)
cpdef pass_back(Node node)

@cython.locals(leaf=Node)
cpdef all_finite(Node root, leaves)

@cython.locals(leaf=Node)
cpdef add_earlier_gradients(leaves, before)

@cython.locals(node=Node)
cpdef spend(nodes, barred_from=*)

@cython.locals(node=Node, leaf=Node, left=Node, right=Node)
cpdef replay(nodes, leaves, numbers)

cpdef bint is_leaf(Node node)

cpdef set_rule(Node node, op, operands)
