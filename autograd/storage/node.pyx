"""The compiled twin of node.py: how a node is stored, and how it is freed.

Most of a graph's cost is the cycle collector's, and a node can be in a cycle only if it has an
attribute or a closure, or an operand that has. So only such nodes are tracked, as with tuples.
"""

from cpython.object cimport PyObject, PyObject_GenericSetAttr, PyTypeObject
from cpython.ref cimport Py_CLEAR, Py_INCREF, Py_XDECREF

cdef extern from "Python.h":
    object _PyObject_GC_New(PyTypeObject *)
    bint PyObject_IS_GC(object)
    bint PyObject_GC_IsTracked(object)
    void PyObject_GC_Track(PyObject *)
    void PyObject_GC_UnTrack(PyObject *)
    void PyObject_GC_Del(PyObject *)
    object PyObject_GenericGetDict(object, void *)
    int PyObject_GenericSetDict(object, object, void *) except -1

cdef enum:  # places among the fields of node.pxd
    MARK = 0
    ATTRIBUTES = 10

cdef inline PyObject **fields(PyObject *node) noexcept:
    return <PyObject **> (node + 1)


cdef class Node:
    def __cinit__(self):
        cdef PyObject *node = <PyObject *> self
        Py_CLEAR(fields(node)[ATTRIBUTES])
        if node.ob_type.tp_base is <PyTypeObject *> Node:  # a Value, and not of a user's subclass
            PyObject_GC_UnTrack(node)
            node.ob_type.tp_dealloc = free  # which goes round Cython's wrapper

    @property
    def __dict__(self):
        return PyObject_GenericGetDict(self, NULL)

    @__dict__.setter
    def __dict__(self, attributes):
        PyObject_GenericSetDict(self, attributes, NULL)


cdef Node blank(type kind):
    cdef Node node = <Node> _PyObject_GC_New(<PyTypeObject *> kind)
    for place in range(ATTRIBUTES):
        Py_INCREF(None)
        fields(<PyObject *> node)[place] = <PyObject *> None
    fields(<PyObject *> node)[ATTRIBUTES] = NULL
    return node


# Freeing a chain by recursion would overflow the stack, so nodes wait, linked by their marks.
cdef bint is_freeing = False
cdef PyObject *waiting = NULL

cdef void free(PyObject *node) noexcept:
    global is_freeing, waiting
    PyObject_GC_UnTrack(node)
    Py_CLEAR(fields(node)[MARK])
    fields(node)[MARK], waiting = waiting, node
    if is_freeing:
        return
    is_freeing = True
    while waiting is not NULL:
        node, waiting = waiting, fields(waiting)[MARK]
        for place in range(MARK + 1, ATTRIBUTES + 1):
            Py_XDECREF(fields(node)[place])
        kind = <PyObject *> node.ob_type
        PyObject_GC_Del(node)
        Py_XDECREF(kind)
    is_freeing = False


must_be_told = True

cdef inline void track(Node node) noexcept:
    if not PyObject_GC_IsTracked(node):
        PyObject_GC_Track(<PyObject *> node)

cdef void filled(Node node) noexcept:
    if type(node.data) is not float and PyObject_GC_IsTracked(node.data):
        track(node)
    elif PyObject_GC_IsTracked(node._left) or PyObject_GC_IsTracked(node._right):
        track(node)

cpdef leave_to_counts(thing):
    PyObject_GC_UnTrack(<PyObject *> thing)

cpdef holds(Node node, things):
    for thing in things:
        if PyObject_GC_IsTracked(thing):
            track(node)

def set_attribute(Node node, name, thing):
    PyObject_GenericSetAttr(node, name, thing)
    if PyObject_IS_GC(thing):
        track(node)
        if isinstance(thing, Node):  # perhaps one that uses this node, as in x.parent = y
            track(thing)


(<PyTypeObject *> Node).tp_dictoffset = sizeof(PyObject) + ATTRIBUTES * sizeof(PyObject *)
(<PyTypeObject *> Node).tp_dealloc = free
Node.__setattr__ = set_attribute  # set in the class, it would forbid object.__setattr__
