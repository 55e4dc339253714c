"""The way in and out of a compiled call: one built-in function of Python's, which follows scripts.

Moving thousands of floats in and out of lists and Values would take Python far longer than the
arithmetic takes. So machine code does it, through Python's C interface. It holds Python's lock
and runs no Python, so a call takes effect whole or not at all, even for other threads and Ctrl-C.
"""

from __future__ import annotations

import ctypes
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from autograd.compiler.codegen import machine
from autograd.compiler.codegen.ir import FOREVER, Index, Module, Writer
from autograd.compiler.trace import script
from autograd.compiler.trace.script import (
    CONTENT,
    DATA,
    DIMENSIONS,
    FLAGS,
    LIST_ITEMS,
    SHAPE,
    SIZE,
    STRIDES,
    TUPLE_ITEMS,
    TYPE,
    Action,
)
from autograd.engine import Value

# A variant is a tuple that starts with an array of these words.
ROWS, REGISTERS, WORK, INPUTS, OUTPUTS, CELL, CALLS, MADE, MOVED = range(9)

_ON_STACK = 64  # room for this many objects that a call must let go of at its end
_NO_KEYWORDS: dict[str, Any] = {}
_FLOAT64 = np.dtype(float)


class _Definition(ctypes.Structure):  # PyMethodDef
    _fields_ = (
        ("name", ctypes.c_char_p),
        ("code", ctypes.c_void_p),
        ("flags", ctypes.c_int),
        ("doc", ctypes.c_char_p),
    )


_new_function = ctypes.PYFUNCTYPE(
    ctypes.py_object, ctypes.c_void_p, ctypes.py_object, ctypes.c_void_p
)(("PyCFunction_NewEx", ctypes.pythonapi))
_open_capsule = ctypes.PYFUNCTYPE(
    ctypes.POINTER(ctypes.c_void_p), ctypes.py_object, ctypes.c_char_p
)(("PyCapsule_GetPointer", ctypes.pythonapi))
_NUMPY = {"PyArray_Scalar": 60, "PyArray_Empty": 184}  # its table of functions has a fixed order


def built_in(variants: list[Any], miss: Callable[[Any, Any], Any]) -> Callable[..., Any]:
    """A function that gives the result of the first variant to fit, or ``miss(args, keywords)``."""
    if not script.LAYOUTS_HOLD:
        return lambda *args, **keywords: miss(args, keywords)
    return _new_function(ctypes.addressof(_definition()), (variants, miss), None)  # type: ignore[no-any-return]


@cache
def _definition() -> _Definition:
    module = Module("entry")
    with module.function("follow", "ptr %variant, ptr %spent", 1, "ptr") as w:
        _Follower(w)
    with module.function("entry", "ptr %self, ptr %args, ptr %given", 1, "ptr") as w:
        _Python(w).dispatch()
    code = machine.Code(str(module), machine.target)
    definition = _Definition(b"compiled", code.address("entry"), 3, None)  # takes args and keywords
    ctypes.pythonapi.Py_IncRef(ctypes.py_object((definition, code)))  # needed until Python ends
    return definition


def _object(x: Any) -> str:
    return f"inttoptr (i64 {id(x)} to ptr)"


class _Python:
    """Writes calls of Python's C interface."""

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

    def dispatch(self) -> None:
        w, variants = self.w, self.pointer("%self", TUPLE_ITEMS)
        stack, none = w.local(_ON_STACK), self.test("%given", "eq", "null")
        keywords = w.get(f"select i1 {none}, ptr {_object(_NO_KEYWORDS)}, ptr %given")
        for index in self.times(self.whole(variants, SIZE)):
            items = self.pointer(variants, LIST_ITEMS)
            owner = self.pointer(items, index)
            variant = self.pointer(self.pointer(owner, TUPLE_ITEMS), DATA)
            w.store("%args", self.pointer(variant, REGISTERS), script.ARGS, "ptr")
            w.store(keywords, self.pointer(variant, REGISTERS), script.KEYWORDS, "ptr")
            room, before = self.whole(variant, MADE), w.label
            with w.seldom(is_large := self.test(room, "sge", _ON_STACK, "i64")):
                heap = self.api("ptr", "PyMem_Malloc", f"i64 {w.add(8, room, 8)}")
                with w.seldom(self.test(heap, "eq", "null")):
                    w.do(f"ret ptr {self.api('ptr', 'PyErr_NoMemory')}")
                inside = w.label
            spent = w.get(f"phi ptr [{stack}, %{before}], [{heap}, %{inside}]")
            w.store("0", spent, kind="i64")
            result = w.get(f"call ptr @follow(ptr {variant}, ptr {spent})")
            with w.when(fits := self.test(result, "ne", variant)):  # the next call tries it first
                w.store(self.pointer(items), items, index, "ptr")
                w.store(owner, items, 0, "ptr")
                w.store(w.add(self.whole(variant, CALLS), 1), variant, CALLS, "i64")
                for each in self.times(self.whole(spent)):  # only now may a finaliser run
                    self.api("void", "Py_DecRef", self.pointer(spent, w.add(each, 1)))
            with w.seldom(is_large):
                self.api("void", "PyMem_Free", spent)
            with w.when(fits):
                w.do(f"ret ptr {result}")
        both, miss = w.local(2), self.pointer("%self", TUPLE_ITEMS + 1)
        w.store("%args", both, 0, "ptr")
        w.store(keywords, both, 1, "ptr")
        w.do(f"ret ptr {self.api('ptr', 'PyObject_Vectorcall', miss, both, 'i64 2', 'null')}")


class _Follower(_Python):
    """Writes the loop over a script's rows. It returns the result; or the variant, for a miss.

    There is a method for each action. ``found`` is the object at the row's place, which is at
    ``address``. ``%spent`` counts and lists the objects to let go of afterwards.
    """

    def __init__(self, w: Writer) -> None:
        self.w = w
        self.onward = "next"  # where a row that is done goes
        self.scratch, self.collects = w.local(4), w.local(1)
        rows, self.registers, self.inputs, self.outputs = (
            self.pointer("%variant", word) for word in (ROWS, REGISTERS, INPUTS, OUTPUTS)
        )
        with w.loop(FOREVER, 6) as loop:
            row = w.get(f"getelementptr i32, ptr {rows}, i64 {loop.index}")
            action, self.how, holder, self.key, self.x, self.y = (
                self.small(w.get(f"getelementptr i32, ptr {row}, i64 {n}")) for n in range(6)
            )
            self.holder = self.register(holder)
            self.address = self.find()
            self.found = self.pointer(self.address)
            cases = " ".join(f"i64 {each.value}, label %{each.name}" for each in Action)
            w.do(f"switch i64 {action}, label %miss [{cases}]")
            known, row_parts = w.known, dict(vars(self))
            for each in Action:
                w.start(each.name)
                w.known = dict(known)
                vars(self).update(row_parts)
                self.act(each)
            w.start("next")
        w.do("unreachable")
        w.start("miss")
        self.api("void", "PyErr_Clear")
        w.do("ret ptr %variant")
        w.start("failure")  # out of memory, and Python has been told
        w.known = {}
        self.leave("null")

    def act(self, action: Action) -> None:
        getattr(self, f"_{action.name.lower()}")()
        self.done()

    def done(self) -> None:
        self.w.do(f"br label %{self.onward}")

    def word(self, how: int) -> str:
        """The address of a field, or of a list's item."""
        if how == script.FIELD:
            return self.w.at(self.holder, self.key)
        self.need(self.test(self.key, "ult", self.whole(self.holder, SIZE), "i64"))
        return self.w.at(self.pointer(self.holder, LIST_ITEMS), self.key)

    def _many(self) -> None:
        w, kind, count, rows = self.w, self.key, self.y, self.table()
        for index, (action, how) in enumerate(script.COMMON):
            with w.when(self.test(kind, "eq", index, "i64")), w.loop(count) as loop:
                row = w.at(rows, loop.index, 2)
                holder, self.key, self.x, self.y = (
                    self.small(w.get(f"getelementptr i32, ptr {row}, i64 {n}")) for n in range(4)
                )
                self.holder, self.how, self.onward = self.register(holder), str(how), w.name("row")
                self.address = self.word(how)
                self.found = self.pointer(self.address)
                self.act(action)
                w.start(self.onward)
        self.onward = "next"

    def find(self) -> str:
        """The address of the row's object. A place that is empty holds null."""
        w, holder, key, ways = self.w, self.holder, self.key, []

        def way(address: str) -> None:
            ways.append(f"[{address}, %{w.label}]")
            w.do("br label %found")

        def looked_up(found: str) -> None:
            w.store(found, self.scratch, kind="ptr")
            way(self.scratch)

        def case(how: int) -> Any:
            return w.when(self.test(self.how, "eq", how, "i64"))

        for how in script.FIELD, script.ITEM:
            with case(how):
                way(self.word(how))
        with case(script.ENTRY):
            looked_up(self.api("ptr", "PyDict_GetItem", holder, self.register(key)))
        with case(script.PICKED):
            way(w.at(self.pointer(holder, LIST_ITEMS), self.pick(key, self.whole(holder, SIZE))))
        with case(script.BYTES):
            looked_up(w.get(f"getelementptr i8, ptr {holder}, i64 {key}"))
        with (
            w.when(self.test(key, "ne", 0, "i64")),
            w.when(self.test(self.pointer(holder, key), "ne", "null")),
        ):
            way(w.at(holder, key))
        attributes = self.api("ptr", "PyObject_GenericGetDict", holder, "null")
        self.api("void", "Py_DecRef", attributes)  # the instance keeps it
        looked_up(attributes)
        w.start("found")
        return w.get(f"phi ptr {', '.join(ways)}")

    # Checks

    def _same(self) -> None:
        self.need(self.test(self.found, "eq", self.register(self.x)))

    def _other(self) -> None:
        self.need(self.test(self.found, "ne", self.register(self.x)))

    def _equal(self) -> None:
        self.equals(self.found, self.register(self.x))

    def _lacks(self) -> None:
        with self.w.when(self.test(self.found, "ne", "null")):
            has = self.api("i32", "PyDict_Contains", self.found, self.register(self.x))
            self.need(self.test(has, "eq", 0, "i32"))

    def _length(self) -> None:
        self.need(self.test(self.whole(self.found, SIZE), "eq", self.y, "i64"))

    def _keys(self) -> None:
        w, keys, cursor = self.w, self.register(self.x), self.scratch
        self._length()
        w.store("0", cursor, kind="i64")
        for index in self.times(self.y):
            self.api("i32", "PyDict_Next", self.found, cursor, w.at(cursor, 1), "null")
            self.equals(self.pointer(cursor, 1), self.pointer(w.at(keys, TUPLE_ITEMS), index))

    def _layout(self) -> None:
        w, wanted = self.w, self.table()
        flags = w.get(f"and i64 {self.small(w.at(self.found, FLAGS))}, {self.whole(wanted)}")
        self.need(self.test(flags, "eq", self.whole(wanted), "i64"))
        self.need(self.test(self.small(w.at(self.found, DIMENSIONS)), "eq", self.y, "i64"))
        for axis in self.times(self.y):
            for column, word in enumerate((SHAPE, STRIDES), 1):
                number = self.whole(self.pointer(self.found, word), axis)
                self.need(
                    self.test(number, "eq", self.whole(wanted, w.add(column, axis, 2)), "i64")
                )

    def _keep(self) -> None:
        self.w.store(self.found, self.registers, self.y, "ptr")

    def _bind(self) -> None:
        self.bind(self.register(self.x), self.y)

    def _leaf(self) -> None:
        self.bind(_object(Value), self.x)
        self.need(self.test(self.pointer(self.found, script.RULE_WORD), "eq", _object(None)))
        for index, word in enumerate((script.DATA_WORD, script.GRAD_WORD)):
            number = self.either(self.pointer(self.found, word))
            self.w.store(number, self.inputs, self.w.add(self.y, index))

    def _distinct(self) -> None:
        """By a table of hashes, which is at this row's place; unless no object has moved."""
        w, listed, seen = self.w, self.table(), self.pointer(self.found, DATA)
        with w.seldom(self.test(self.whole("%variant", MOVED), "ne", 0, "i64")):
            size = self.whole(self.pointer(self.found, SHAPE))
            clear = ("ptr", seen), ("i8", "0"), ("i64", w.add(0, size, 8)), ("i1", "false")
            w.do(w.declare("void", "llvm.memset.p0.i64", *clear))
            with w.loop(self.whole(self.pointer(self.register(self.x), SHAPE))) as each:
                address = self.whole(self.registers, self.whole(listed, each.index))
                start = w.get(f"lshr i64 {w.get(f'mul i64 {address}, -7046029254386353131')}, 32")
                with w.loop(FOREVER) as probe:
                    at = w.get(f"and i64 {w.add(start, probe.index)}, {w.add(size, -1)}")
                    self.need(self.test(other := self.whole(seen, at), "ne", address, "i64"))
                    with w.when(self.test(other, "eq", 0, "i64")):
                        with w.when(self.test(each.index, "slt", self.y, "i64")):
                            w.store(address, seen, at, "i64")
                        w.do("br label %placed")
                w.do("unreachable")
                w.start("placed")
            w.store("0", "%variant", MOVED, "i64")

    def _unset(self) -> None:
        self.api("i32", "PyContextVar_Get", self.found, "null", self.scratch)
        self.api("void", "Py_DecRef", value := self.pointer(self.scratch))
        self.need(self.test(value, "eq", _object(None)))

    # Reading numbers

    def _float(self) -> None:
        self.need(self.test(self.type_of(self.found), "eq", self.register(self.x)))
        self.w.store(self.w.load(self.found, CONTENT), self.inputs, self.y)

    def _number(self) -> None:
        self.need(self.test(self.type_of(self.found), "eq", self.register(self.x)))
        self.exactly(self.api("double", "PyFloat_AsDouble", self.found))

    def _either(self) -> None:
        self.w.store(self.either(self.found), self.inputs, self.y)

    def _floats(self) -> None:
        for index in self.times(self.x):
            self.w.store(self.w.load(self.address, index), self.inputs, self.w.add(self.y, index))

    def _scalar(self) -> None:
        scalar = self.api("ptr", "PyArray_Scalar", self.found, self.register(self.x), "null")
        self.need(self.test(scalar, "ne", "null"))
        number = self.api("double", "PyFloat_AsDouble", scalar)
        self.api("void", "Py_DecRef", scalar)
        self.exactly(number)

    def _row(self) -> None:
        w, array = self.w, self.found
        index = self.pick(self.x, self.whole(self.pointer(array, SHAPE)))
        offset = w.add(0, index, self.whole(self.pointer(array, STRIDES)))
        row = w.get(f"getelementptr i8, ptr {self.pointer(array, DATA)}, i64 {offset}")
        w.store(row, self.registers, self.y, "ptr")

    def _index(self) -> None:
        w, table = self.w, self.table()
        a, b = (w.load(self.inputs, self.whole(table, n)) for n in (1, 2))
        number = quotient = w.intrinsic("floor", w.get(f"fdiv double {a}, {b}"))
        results = [w.get(f"{name} double {a}, {b}") for name in ("fadd", "fsub", "fmul")]
        results.append(w.get(f"fsub double {a}, {w.get(f'fmul double {quotient}, {b}')}"))
        for code, result in enumerate(results):  # in the order of script.INDEXING
            chosen = self.test(self.whole(table), "eq", code, "i64")
            number = w.get(f"select i1 {chosen}, double {result}, double {number}")
        self.exactly(number)

    def _run(self) -> None:
        """When a program has counted its calls down, it misses once, so as to be promoted."""
        w, cell, work = self.w, self.pointer("%variant", CELL), self.pointer("%variant", WORK)
        self.need(self.test(self.api("ptr", "PyErr_Occurred"), "eq", "null"))  # a huge int
        with w.when(self.test(cell, "ne", "null")):
            self.need(self.test(left := self.whole(cell, 2), "ne", 0, "i64"))
            w.store(w.add(left, -1), cell, 2, "i64")
            w.store("0.0", work)
            w.do(f"call void {self.pointer(cell)}(ptr {work}, ptr {self.pointer(cell, 1)})")
            self.need(w.get(f"fcmp ord double {w.load(work)}, 0.0"))
        # Python 3.11 may collect garbage, and so run any code, whenever it makes an object.
        w.store(self.api("i32", "PyGC_Disable"), self.collects, kind="i32")

    # Making objects, and storing them

    def _new_float(self) -> None:
        w, number = self.w, self.w.load(self.outputs, self.x)
        with w.when(self.test(self.found, "eq", _object(float))):
            self.made(self.new("PyFloat_FromDouble", f"double {number}"))
            self.done()
        w.store(number, self.made(self.new("PyType_GenericAlloc", self.found, "i64 0")), CONTENT)

    def _new_int(self) -> None:
        w, number = self.w, self.w.get(f"fptosi double {self.w.load(self.outputs, self.x)} to i64")
        with w.when(self.test(self.found, "eq", _object(bool))):
            self.made(self.new("PyBool_FromLong", f"i64 {number}"))
            self.done()
        self.made(self.new("PyLong_FromLongLong", f"i64 {number}"))

    def _new_array(self) -> None:
        """The array at this place lists the size, the number of axes, and their lengths."""
        w, shape = self.w, self.pointer(self.found, DATA)
        self.api("void", "Py_IncRef", _object(_FLOAT64))  # NumPy takes this reference over
        axes = w.get(f"trunc i64 {self.whole(shape, 1)} to i32")
        array = self.new("PyArray_Empty", f"i32 {axes}", w.at(shape, 2), _object(_FLOAT64), "i32 0")
        ends = self.pointer(self.made(array), DATA), w.at(self.outputs, self.x)
        copy = *[("ptr", end) for end in ends], ("i64", w.add(0, self.whole(shape), 8))
        w.do(w.declare("void", "llvm.memcpy.p0.p0.i64", *copy, ("i1", "false")))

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
            w.when(self.test(self.pointer(old, TYPE), "eq", _object(float))),
            w.when(self.test(self.small(old), "eq", 1, "i64")),
        ):
            w.store(number, old, CONTENT)
            self.done()
        self.replace(self.new("PyFloat_FromDouble", f"double {number}"))

    def _put_double(self) -> None:
        self.w.store(self.w.load(self.outputs, self.x), self.address)

    def _return(self) -> None:
        self.api("void", "Py_IncRef", self.found)
        self.leave(self.found)
        self.w.start("returned")

    # What the actions share

    def register(self, number: str) -> str:
        return self.pointer(self.registers, number)

    def table(self) -> str:
        return self.pointer(self.register(self.x), DATA)

    def small(self, address: str) -> str:
        return self.w.get(f"sext i32 {self.w.get(f'load i32, ptr {address}')} to i64")

    def need(self, condition: str, otherwise: str = "miss") -> None:
        onward = self.w.name("passed")
        odds = '!{!"branch_weights", i32 1000, i32 1}'
        self.w.do(f"br i1 {condition}, label %{onward}, label %{otherwise}, !prof {odds}")
        self.w.start(onward)

    def bind(self, kind: str, register: str) -> None:
        self.need(self.test(self.type_of(self.found), "eq", kind))
        with self.w.seldom(self.test(self.found, "ne", self.register(register))):
            self.w.store(self.found, self.registers, register, "ptr")
            self.w.store("1", "%variant", MOVED, "i64")

    def either(self, x: str) -> str:
        """The number of a float or an int. A 0, as after `p.grad = 0`, needs no call."""
        w, kind, read, ways = self.w, self.type_of(x), self.w.name("read"), []
        for found, wanted in (kind, float), (x, 0), (kind, np.float64):
            with w.when(self.test(found, "eq", _object(wanted))):
                ways.append(f"[{w.load(x, CONTENT) if wanted else 0.0}, %{w.label}]")
                w.do(f"br label %{read}")
        self.need(self.test(kind, "eq", _object(int)))
        ways.append(f"[{self.exact(self.api('double', 'PyLong_AsDouble', x))}, %{w.label}]")
        w.do(f"br label %{read}")
        w.start(read)
        return w.get(f"phi double {', '.join(ways)}")

    def type_of(self, x: str) -> str:
        self.need(self.test(x, "ne", "null"))
        return self.pointer(x, TYPE)

    def equals(self, x: str, wanted: str) -> None:
        with self.w.seldom(self.test(x, "ne", wanted)):
            self.need(self.test(self.type_of(x), "eq", self.pointer(wanted, TYPE)))
            answer = self.api("i32", "PyObject_RichCompareBool", x, wanted, "i32 2")
            self.need(self.test(answer, "eq", 1, "i32"))

    def exact(self, number: str) -> str:
        size = self.w.intrinsic("fabs", number)
        self.need(self.w.get(f"fcmp olt double {size}, {self.w.constant(2.0**53)}"))
        return number

    def exactly(self, number: str) -> None:
        self.w.store(self.exact(number), self.inputs, self.y)

    def pick(self, source: str, count: str) -> str:
        """The index that an input holds, counted from the start."""
        w = self.w
        given = w.get(f"fptosi double {w.load(self.inputs, source)} to i64")
        wraps = w.get(f"zext i1 {self.test(given, 'slt', 0, 'i64')} to i64")
        self.need(self.test(index := w.add(given, wraps, count), "ult", count, "i64"))
        return index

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

    def leave(self, result: str) -> None:
        with self.w.when(self.test(self.small(self.collects), "ne", 0, "i64")):
            self.api("i32", "PyGC_Enable")
        self.w.do(f"ret ptr {result}")
