cdef class Node:
    cdef public object _mark, _rule, data, grad
    cdef public Node _left, _right
    cdef public object _left_data, _left_slope, _right_data, _right_slope
    cdef object attributes  # the __dict__, which is made only when one is set


cdef bint must_be_told
cdef Node blank(type kind)
cdef void filled(Node node) noexcept
cpdef holds(Node node, things)
cpdef leave_to_counts(thing)
