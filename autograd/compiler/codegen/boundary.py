"""The way in and out of a compiled call: a built-in function of Python's, written for one form.

Unpacking arguments in Python would take several times as long as most compiled functions do. So
the machine code reads them itself, through Python's C interface. It checks the type and the size
of everything before it looks inside, and returns NotImplemented if anything is not as compiled.
"""

from __future__ import annotations

import ctypes
import weakref
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any

import numpy as np

from autograd.compiler.codegen import machine
from autograd.compiler.codegen.ir import Index, Module, Writer
from autograd.compiler.codegen.machine import DATA, DIMENSIONS, DTYPE, FLAGS, SHAPE, TYPE
from autograd.compiler.plan.planner import FAULTS
from autograd.compiler.trace.forms import FIXED, Form

# Places in Python's own objects, in words, as its C macros such as PyList_GET_ITEM have them.
FLOAT = LENGTH = TYPE + 1
LIST_ITEMS, TUPLE_ITEMS = TYPE + 2, tuple.__basicsize__ // 8

_CONTIGUOUS_AND_ALIGNED = 0x101
_FAST_CALL = 0x80  # METH_FASTCALL


class _Definition(ctypes.Structure):  # PyMethodDef
    _fields_ = (
        ("name", ctypes.c_char_p),
        ("code", ctypes.c_void_p),
        ("flags", ctypes.c_int),
        ("doc", ctypes.c_char_p),
    )


# Python reads a function's definition even while it frees the function: so none is ever freed,
# but each is used again.
_spare_definitions: list[_Definition] = []
_new_function = ctypes.PYFUNCTYPE(
    ctypes.py_object, ctypes.c_void_p, ctypes.py_object, ctypes.c_void_p
)(("PyCFunction_NewEx", ctypes.pythonapi))
_open_capsule = ctypes.PYFUNCTYPE(
    ctypes.POINTER(ctypes.c_void_p), ctypes.py_object, ctypes.c_char_p
)(("PyCapsule_GetPointer", ctypes.pythonapi))


def built_in(plan: Any, arguments: Sequence[Form], result: Form) -> Callable[..., Any]:
    """A function that takes `arguments`, runs `plan` on their numbers, and returns a `result`."""
    module = Module(entry="entry")
    with module.function("entry", "ptr %self, ptr %arguments, i64 %count", 1, "ptr") as w:
        entry = _Entry(w)
        entry.write(plan, arguments, result)
    code = machine.Code(str(module), machine.target)
    try:
        definition = _spare_definitions.pop()
    except IndexError:
        definition = _Definition(b"compiled", None, _FAST_CALL, None)
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(definition))
    definition.code = code.address("entry")
    weakref.finalize(code, _spare_definitions.append, definition).atexit = False
    return _new_function(ctypes.addressof(definition), (code, entry.objects, plan), None)  # type: ignore[no-any-return]


@cache
def _address(function: str) -> str:
    if function == "PyArray_Empty":  # NumPy lists its functions in a table, whose order is fixed
        table = _open_capsule(np.empty.__self__._ARRAY_API, None)  # type: ignore[attr-defined]
        return f"inttoptr (i64 {table[184]} to ptr)"
    return f"inttoptr (i64 {ctypes.cast(ctypes.pythonapi[function], ctypes.c_void_p).value} to ptr)"


class _Entry:
    """Writes the function. ``objects`` are those whose addresses are in its code."""

    def __init__(self, w: Writer) -> None:
        self.w = w
        self.objects: list[Any] = []

    def write(self, plan: Any, arguments: Sequence[Form], result: Form) -> None:
        w = self.w
        self.objects.append(array := plan.work())
        work = f"inttoptr (i64 {machine.data(array)} to ptr)"
        self.expect("i64", "%count", len(arguments))
        slot = plan.inputs
        for index, form in enumerate(arguments):
            self.read(w.load("%arguments", index, "ptr"), form, w.at(work, slot))
            slot += form.size
        self.expect("ptr", self.api("ptr", "PyErr_Occurred"), "null")  # a huge int
        w.store("0.0", work, FAULTS)
        w.do(f"call void inttoptr (i64 {plan.cell[0]} to ptr)(ptr {work}, i64 {plan.cell[1]})")
        self.unless(f"fcmp ord double {w.load(work, FAULTS)}, 0.0", "miss")
        built = self.build(result, w.at(work, plan.outputs))
        self.leave(work, built)
        w.start("miss")
        self.api("void", "PyErr_Clear")
        self.leave(work, self.shared(NotImplemented))
        w.start("failure")  # out of memory, and Python has been told
        self.leave(work, "null")

    def read(self, x: str, form: Form, numbers: str) -> None:
        """Copy the numbers of the object `x` to `numbers`, if it has this form."""
        w = self.w
        if form.kind is FIXED:
            return self.expect("ptr", x, self.object(form.detail))
        kind, matches = w.load(x, TYPE, "ptr"), "false"
        for allowed in (float, int, np.float64) if form.kind is float else (form.kind,):
            match = w.get(f"icmp eq ptr {kind}, {self.object(allowed)}")
            matches = w.get(f"or i1 {matches}, {match}")
        self.expect("i1", matches, "true")
        if form.kind is float:
            with w.when(is_int := w.get(f"icmp eq ptr {kind}, {self.object(int)}")):
                w.store(self.api("double", "PyLong_AsDouble", f"ptr {x}"), numbers)
            with w.when(w.get(f"xor i1 {is_int}, true")):
                w.store(w.load(x, FLOAT), numbers)
            return None
        if form.kind is np.ndarray:
            return self.read_array(x, form, numbers)
        if form.kind is dict:
            return self.read_dict(x, form, numbers)
        self.expect("i64", w.load(x, LENGTH, "i64"), len(form.items))
        contents = self.contents(x, form)
        for index, item, place in self.items(form, numbers):
            self.read(w.load(contents, index, "ptr"), item, place)

    def contents(self, x: str, form: Form) -> str:
        """Where a list or a tuple keeps the addresses of its items."""
        return self.w.load(x, LIST_ITEMS, "ptr") if form.kind is list else self.w.at(x, TUPLE_ITEMS)

    def read_dict(self, x: str, form: Form, numbers: str) -> None:
        """Its keys must be the very same objects, in the same order."""
        w, cursor = self.w, self.w.local(3)  # a position, a key and a value
        self.expect("i64", self.api("i64", "PyDict_Size", f"ptr {x}"), len(form.items))
        w.store("0", cursor, kind="i64")
        for index, item, place in self.items(form, numbers):
            self.api(
                "i32", "PyDict_Next", f"ptr {x}", *[f"ptr {w.at(cursor, n)}" for n in range(3)]
            )
            self.expect("ptr", w.load(cursor, 1, "ptr"), self.key(form, index))
            self.read(w.load(cursor, 2, "ptr"), item, place)

    def key(self, form: Form, index: Index) -> str:
        return self.w.load(self.w.at(self.object(form.detail), TUPLE_ITEMS), index, "ptr")

    def build(self, form: Form, numbers: str) -> str:
        """A new object of this form, made of `numbers`."""
        w = self.w
        if form.kind is FIXED:
            return self.shared(form.detail)
        if form.kind is float:
            return self.new("PyFloat_FromDouble", f"double {w.load(numbers)}")
        if form.kind is bool:
            return self.new(
                "PyBool_FromLong", f"i64 {w.get(f'fptosi double {w.load(numbers)} to i64')}"
            )
        if form.kind is np.ndarray:
            array = self.new_array(form.detail)
            w.copy(numbers, w.load(array, DATA, "ptr"), form.size)
            return array
        if form.kind is dict:
            return self.build_dict(form, numbers)
        x = self.new("PyList_New" if form.kind is list else "PyTuple_New", f"i64 {len(form.items)}")
        contents = self.contents(x, form)
        for index, item, place in self.items(form, numbers):
            w.store(self.build(item, place), contents, index, "ptr")
        if form.kind in (list, tuple):
            return x
        named = self.new("PyObject_CallObject", f"ptr {self.object(form.kind)}", f"ptr {x}")
        self.api("void", "Py_DecRef", f"ptr {x}")
        return named

    def build_dict(self, form: Form, numbers: str) -> str:
        x = self.new("PyDict_New")
        for index, item, place in self.items(form, numbers):
            value = f"ptr {self.build(item, place)}"
            self.api("i32", "PyDict_SetItem", f"ptr {x}", f"ptr {self.key(form, index)}", value)
            self.api("void", "Py_DecRef", value)
        return x

    def new_array(self, shape: tuple[int, ...]) -> str:
        lengths = self.w.local(len(shape))
        for axis, length in enumerate(shape):
            self.w.store(str(length), lengths, axis, "i64")
        dtype = self.shared(np.dtype(float))  # NumPy takes this reference over
        return self.new(
            "PyArray_Empty", f"i32 {len(shape)}", f"ptr {lengths}", f"ptr {dtype}", "i32 0"
        )

    def items(self, form: Form, numbers: str) -> Iterator[tuple[Any, Form, str]]:
        """(index, form, place of the numbers) for each item: in a loop, if they are all alike."""
        if len(set(form.items)) == 1 and form.items[0].size:
            with self.w.loop(len(form.items)) as loop:
                yield loop.index, form.items[0], self.w.at(numbers, loop.index, form.items[0].size)
            return
        offset = 0
        for index, item in enumerate(form.items):
            yield index, item, self.w.at(numbers, offset)
            offset += item.size

    def read_array(self, array: str, form: Form, numbers: str) -> None:
        w = self.w
        flags = w.get(f"and i32 {w.load(array, FLAGS, 'i32')}, {_CONTIGUOUS_AND_ALIGNED}")
        self.expect("i32", flags, _CONTIGUOUS_AND_ALIGNED)
        self.expect("ptr", w.load(array, DTYPE, "ptr"), self.object(np.dtype(float)))
        self.expect("i32", w.load(array, DIMENSIONS, "i32"), len(form.detail))
        for axis, length in enumerate(form.detail):
            self.expect("i64", w.load(w.load(array, SHAPE, "ptr"), axis, "i64"), length)
        w.copy(w.load(array, DATA, "ptr"), numbers, form.size)

    def expect(self, kind: str, found: str, wanted: Index) -> None:
        self.unless(f"icmp eq {kind} {found}, {wanted}", "miss")

    def api(self, returns: str, function: str, *arguments: str) -> str:
        call = f"call {returns} {_address(function)}({', '.join(arguments)})"
        if returns != "void":
            return self.w.get(call)
        self.w.do(call)
        return ""

    def new(self, function: str, *arguments: str) -> str:
        made = self.api("ptr", function, *arguments)
        self.unless(f"icmp ne ptr {made}, null", "failure")
        return made

    def object(self, x: Any) -> str:
        self.objects.append(x)
        return f"inttoptr (i64 {id(x)} to ptr)"

    def shared(self, x: Any) -> str:
        """One more reference to `x`."""
        self.api("void", "Py_IncRef", f"ptr {self.object(x)}")
        return self.object(x)

    def unless(self, test: str, label: str) -> None:
        passed, onward = self.w.get(test), self.w.name("passed")
        self.w.do(f"br i1 {passed}, label %{onward}, label %{label}")
        self.w.start(onward)

    def leave(self, work: str, result: str) -> None:
        self.w.do(f"ret ptr {result}")
