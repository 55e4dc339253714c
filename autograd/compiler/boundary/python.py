"""Writing calls of Python's C interface."""

import ctypes
from typing import Any

import numpy as np

from autograd.compiler.codegen.ir import Index, Writer

# A routine is a tuple that starts with an array of these words. FUEL counts its calls down.
ROWS, REGISTERS, WORK, INPUTS, OUTPUTS, CODE, CONTEXT, CALLS, FUEL, MADE, MOVED = range(11)
# When none fits, so many calls go straight to the function, unless Python ASKS to see them.
REST, ASKS = range(2)

_open_capsule = ctypes.PYFUNCTYPE(
    ctypes.POINTER(ctypes.c_void_p), ctypes.py_object, ctypes.c_char_p
)(("PyCapsule_GetPointer", ctypes.pythonapi))
_NUMPY = {"PyArray_Empty": 184}  # its table of functions has a fixed order


def pointer_to(x: Any) -> str:
    return f"inttoptr (i64 {id(x)} to ptr)"


class Python:
    def __init__(self, w: Writer) -> None:
        self.w = w

    def api(self, returns: str, function: str, *arguments: str) -> str:
        """An argument with no type is a pointer."""
        if function in _NUMPY:
            table = _open_capsule(np.empty.__self__._ARRAY_API, None)  # type: ignore[attr-defined]
            address = table[_NUMPY[function]]
        else:
            address = ctypes.cast(ctypes.pythonapi[function], ctypes.c_void_p).value
        typed = [x if x.startswith(("i64", "i32", "double")) else f"ptr {x}" for x in arguments]
        call = f"call {returns} inttoptr (i64 {address} to ptr)({', '.join(typed)})"
        if returns != "void":
            return self.w.get(call)
        self.w.do(call)
        return ""

    def pointer(self, x: str, word: Index = 0) -> str:
        return self.w.load(x, word, "ptr")

    def whole(self, x: str, word: Index = 0) -> str:
        return self.w.load(x, word, "i64")

    def test(self, a: str, relation: str, b: Index, kind: str = "ptr") -> str:
        return self.w.get(f"icmp {relation} {kind} {a}, {b}")

    def times(self, count: str) -> Any:
        """The turns of a loop that may take none."""
        with self.w.when(self.test(count, "sgt", 0, "i64")), self.w.loop(count) as loop:
            yield loop.index
