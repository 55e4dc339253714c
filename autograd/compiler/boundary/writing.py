"""The actions of a script that make objects, and store them."""

import numpy as np

from autograd.compiler.boundary.python import pointer_to
from autograd.compiler.boundary.reading import Reading
from autograd.compiler.trace import script
from autograd.compiler.trace.layouts import CONTENT, DATA, TYPE

_FLOAT64 = np.dtype(float)


class Writing(Reading):
    """``%spent`` counts and lists the objects to let go of later."""

    how: str
    holder: str
    key: str
    outputs: str
    onward: str  # where a row that is done goes

    def _new_float(self) -> None:
        w, number = self.w, self.w.load(self.outputs, self.x)
        with w.when(self.test(self.found, "eq", pointer_to(float))):
            self.made(self.new("PyFloat_FromDouble", f"double {number}"))
            self.done()
        w.store(number, self.made(self.new("PyType_GenericAlloc", self.found, "i64 0")), CONTENT)

    def _new_array(self) -> None:
        """The array at this place lists the size, the number of axes, and their lengths."""
        w, shape = self.w, self.pointer(self.found, DATA)
        self.api("void", "Py_IncRef", pointer_to(_FLOAT64))  # NumPy takes this reference over
        axes = w.get(f"trunc i64 {self.whole(shape, 1)} to i32")
        array = self.new(
            "PyArray_Empty", f"i32 {axes}", w.at(shape, 2), pointer_to(_FLOAT64), "i32 0"
        )
        w.copy(w.at(self.outputs, self.x), self.pointer(self.made(array), DATA), self.whole(shape))

    def _new_list(self) -> None:
        self.made(self.new("PyList_New", f"i64 {self.x}"))

    def _new_tuple(self) -> None:
        self.made(self.new("PyTuple_New", f"i64 {self.x}"))

    def _call(self) -> None:
        self.made(self.new("PyObject_Call", self.found, self.register(self.x), "null"))

    def _put(self) -> None:
        w, new = self.w, self.register(self.x)
        with w.when(self.test(new, "ne", self.found)):
            self.api("void", "Py_IncRef", new)
            self.replace(new)

    def _put_float(self) -> None:
        """A float that nothing else refers to is overwritten, as Python itself does."""
        w, old, number = self.w, self.found, self.w.load(self.outputs, self.x)
        with (
            w.when(self.test(old, "ne", "null")),
            w.when(self.test(self.pointer(old, TYPE), "eq", pointer_to(float))),
            w.when(self.test(w.small(old), "eq", 1, "i64")),
        ):
            w.store(number, old, CONTENT)
            self.done()
        self.replace(self.new("PyFloat_FromDouble", f"double {number}"))

    def _put_double(self) -> None:
        self.w.store(self.w.load(self.outputs, self.x), self.address)

    def done(self) -> None:
        self.w.do(f"br label %{self.onward}")

    def new(self, function: str, *arguments: str) -> str:
        made = self.api("ptr", function, *arguments)
        self.need(self.test(made, "ne", "null"), "failure")
        return made

    def made(self, x: str) -> str:
        self.w.store(x, self.registers, self.y, "ptr")
        self.spend(x)
        return x

    def spend(self, x: str) -> None:
        count = self.w.add(self.whole("%spent"), 1)
        self.w.store(count, "%spent", kind="i64")
        self.w.store(x, "%spent", count, "ptr")

    def replace(self, new: str) -> None:
        """Hand a reference to `new` over to this row's place."""
        w, old = self.w, self.found
        with w.seldom(self.test(self.how, "eq", script.ENTRY, "i64")):
            self.api("void", "Py_IncRef", old)
            self.api("i32", "PyDict_SetItem", self.holder, self.register(self.key), new)
            self.api("void", "Py_DecRef", new)
        w.store(new, self.address, kind="ptr")
        with w.when(self.test(old, "ne", "null")):
            self.spend(old)
