"""The built-in function itself: it tries each routine in turn, by following its rows."""

import ctypes
import struct
from collections.abc import Callable
from functools import cache
from typing import Any

from autograd.compiler.boundary import python
from autograd.compiler.boundary.python import ASKS, CALLS, FUEL, REST, Python, pointer_to
from autograd.compiler.boundary.writing import Writing
from autograd.compiler.codegen import machine
from autograd.compiler.codegen.ir import FOREVER, Module, Writer
from autograd.compiler.trace import layouts, script
from autograd.compiler.trace.layouts import DATA, LIST_ITEMS, SIZE, TUPLE_ITEMS
from autograd.compiler.trace.script import Action

_NO_KEYWORDS: dict[str, Any] = {}

_new_function = ctypes.PYFUNCTYPE(
    ctypes.py_object, ctypes.c_char_p, ctypes.py_object, ctypes.c_void_p
)(("PyCFunction_NewEx", ctypes.pythonapi))


def built_in(routines: list[Any], miss: Any, f: Any, rest: Any) -> Callable[..., Any]:
    """A function that gives the result of the first routine to fit, or ``miss(args, keywords)``.

    The array `rest` says when to call `f` in place of `miss`.
    """
    if not layouts.HOLD:
        return lambda *args, **keywords: miss(args, keywords)
    return _new_function(_definition(), (routines, miss, f, rest), None)  # type: ignore[no-any-return]


@cache
def _definition() -> bytes:
    """A PyMethodDef: its name, its code, that it takes arguments and keywords, and no manual."""
    module = Module("entry")
    with module.function("follow", "ptr %routine, ptr %spent, ptr %rest", 1, "ptr") as w:
        _Follower(w)
    with module.function("entry", "ptr %self, ptr %args, ptr %given", 1, "ptr") as w:
        _Entry(w).write()
    code, name = machine.Code(str(module), machine.target), ctypes.create_string_buffer(b"compiled")
    definition = struct.pack("PPiP", ctypes.addressof(name), code.address("entry"), 3, 0)
    ctypes.pythonapi.Py_IncRef(ctypes.py_object((definition, name, code)))  # until Python ends
    return definition


class _Entry(Python):
    def write(self) -> None:
        w = self.w
        routines, miss, f, rest = (self.pointer("%self", TUPLE_ITEMS + n) for n in range(4))
        rest, none = self.pointer(rest, DATA), self.test("%given", "eq", "null")
        keywords = w.get(f"select i1 {none}, ptr {pointer_to(_NO_KEYWORDS)}, ptr %given")
        for index in self.times(self.whole(routines, SIZE)):
            self.attempt(self.pointer(routines, LIST_ITEMS), index, keywords, rest)
        with (
            w.when(self.test(left := self.whole(rest, REST), "sgt", 0, "i64")),
            w.when(self.test(self.whole(rest, ASKS), "eq", 0, "i64")),
        ):
            w.store(w.add(left, -1), rest, REST, "i64")
            w.do(f"ret ptr {self.api('ptr', 'PyObject_Call', f, '%args', '%given')}")
        both = w.local(2)
        w.store("%args", both, 0, "ptr")
        w.store(keywords, both, 1, "ptr")
        w.do(f"ret ptr {self.api('ptr', 'PyObject_Vectorcall', miss, both, 'i64 2', 'null')}")

    def attempt(self, routines: str, index: str, keywords: str, rest: str) -> None:
        w, owner = self.w, self.pointer(routines, index)
        routine = self.pointer(self.pointer(owner, TUPLE_ITEMS), DATA)
        w.store("%args", self.pointer(routine, python.REGISTERS), script.ARGS, "ptr")
        w.store(keywords, self.pointer(routine, python.REGISTERS), script.KEYWORDS, "ptr")
        room = w.add(8, self.whole(routine, python.MADE), 8)  # for what the call must let go of
        spent = self.api("ptr", "PyMem_Malloc", f"i64 {room}")
        with w.seldom(self.test(spent, "eq", "null")):
            w.do(f"ret ptr {self.api('ptr', 'PyErr_NoMemory')}")
        w.store("0", spent, kind="i64")
        # Python 3.11 may collect garbage, and so run any code, whenever it makes an object.
        collects = self.api("i32", "PyGC_Disable")
        result = w.get(f"call ptr @follow(ptr {routine}, ptr {spent}, ptr {rest})")
        with w.when(self.test(collects, "ne", 0, "i32")):
            self.api("i32", "PyGC_Enable")
        with w.when(fits := self.test(result, "ne", routine)):  # the next call tries it first
            w.store(self.pointer(routines), routines, index, "ptr")
            w.store(owner, routines, 0, "ptr")
            w.store(w.add(self.whole(routine, CALLS), 1), routine, CALLS, "i64")
        for each in self.times(self.whole(spent)):  # only now, after a fit, may a finaliser run
            self.api("void", "Py_DecRef", self.pointer(spent, w.add(each, 1)))
        self.api("void", "PyMem_Free", spent)
        with w.when(fits):
            w.do(f"ret ptr {result}")


class _Follower(Writing):
    """Writes the loop over a script's rows. It returns the result; or the routine, for a miss."""

    def __init__(self, w: Writer) -> None:
        self.w, self.onward, self.scratch = w, "next", w.local(1)
        words = python.ROWS, python.REGISTERS, python.INPUTS, python.OUTPUTS
        rows, self.registers, self.inputs, self.outputs = (
            self.pointer("%routine", n) for n in words
        )
        with w.loop(FOREVER, 3) as loop:
            row = w.at(rows, loop.index)
            action, self.how, holder, self.key, self.x, self.y = (w.small(row, n) for n in range(6))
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
        w.do("ret ptr %routine")
        w.start("failure")  # out of memory, and Python has been told
        w.do("ret ptr null")

    def act(self, action: Action) -> None:
        getattr(self, f"_{action.name.lower()}")()
        self.done()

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
                holder, self.key, self.x, self.y = (w.small(row, n) for n in range(4))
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
        attributes = self.api("ptr", "PyObject_GenericGetDict", holder, "null")
        self.api("void", "Py_DecRef", attributes)  # the instance keeps it
        looked_up(attributes)
        w.start("found")
        return w.get(f"phi ptr {', '.join(ways)}")

    def _run(self) -> None:
        """With no fuel left it misses, so that Python may look after it."""
        w, work = self.w, self.pointer("%routine", python.WORK)
        self.need(self.test(self.api("ptr", "PyErr_Occurred"), "eq", "null"))  # a huge int
        with w.when(self.test(code := self.pointer("%routine", python.CODE), "ne", "null")):
            w.store("0.0", work)
            w.do(f"call void {code}(ptr {work}, ptr {self.pointer('%routine', python.CONTEXT)})")
            self.need(w.get(f"fcmp ord double {w.load(work)}, 0.0"))
        with w.seldom(self.test(fuel := self.whole("%routine", FUEL), "eq", 0, "i64")):
            w.store("1", "%rest", ASKS, "i64")
            w.do("br label %miss")
        w.store(w.add(fuel, -1), "%routine", FUEL, "i64")

    def _return(self) -> None:
        self.api("void", "Py_IncRef", self.found)
        self.w.do(f"ret ptr {self.found}")
        self.w.start("returned")
