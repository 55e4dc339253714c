# The types of compiler/trace/symbols.py, for Cython.
from autograd.storage cimport node as storage
