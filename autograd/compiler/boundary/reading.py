"""The actions of a script that check what a call brings, and read its numbers."""

from autograd.compiler.boundary.python import MOVED, Python, pointer_to
from autograd.compiler.codegen.ir import FOREVER
from autograd.compiler.trace import layouts
from autograd.compiler.trace.kinds import EXACT
from autograd.compiler.trace.layouts import CONTENT, DATA, SHAPE, SIZE, TYPE
from autograd.compiler.trace.values import WORDS
from autograd.engine import Value


class Reading(Python):
    """There is a method for each action. ``found`` is the object at the row's ``address``."""

    address: str
    found: str
    x: str
    y: str
    registers: str
    inputs: str

    def _same(self) -> None:
        self.need(self.test(self.found, "eq", self.register(self.x)))

    def _other(self) -> None:
        self.need(self.test(self.found, "ne", self.register(self.x)))

    def _equal(self) -> None:
        with self.w.seldom(self.test(self.found, "ne", wanted := self.register(self.x))):
            self.need(self.test(self.type_of(self.found), "eq", self.pointer(wanted, TYPE)))
            answer = self.api("i32", "PyObject_RichCompareBool", self.found, wanted, "i32 2")
            self.need(self.test(answer, "eq", 1, "i32"))

    def _length(self) -> None:
        self.need(self.test(self.whole(self.found, SIZE), "eq", self.y, "i64"))

    def _layout(self) -> None:
        w, wanted = self.w, self.table()
        flags = w.get(f"and i64 {w.small(w.at(self.found, layouts.FLAGS))}, {self.whole(wanted)}")
        self.need(self.test(flags, "eq", self.whole(wanted), "i64"))
        self.need(self.test(w.small(w.at(self.found, layouts.DIMENSIONS)), "eq", self.y, "i64"))
        for axis in self.times(self.y):
            for column, word in enumerate((SHAPE, layouts.STRIDES), 1):
                number = self.whole(self.pointer(self.found, word), axis)
                listed = self.whole(wanted, w.add(column, axis, 2))
                self.need(self.test(number, "eq", listed, "i64"))

    def _keep(self) -> None:
        self.w.store(self.found, self.registers, self.y, "ptr")

    def _bind(self) -> None:
        self.bind(self.register(self.x), self.y)

    def _leaf(self) -> None:
        self.bind(pointer_to(Value), self.x)
        self.need(self.test(self.pointer(self.found, WORDS["_rule"]), "eq", pointer_to(None)))
        data, grad = (self.pointer(self.found, WORDS[name]) for name in ("data", "grad"))
        self.need(self.test(self.type_of(data), "eq", pointer_to(float)))
        self.w.store(self.w.load(data, CONTENT), self.inputs, self.y)
        self.w.store(self.grad(grad), self.inputs, self.w.add(self.y, 1))

    def _distinct(self) -> None:
        """By a table of hashes, which is at this row's place; unless no object has moved."""
        w, listed, seen = self.w, self.table(), self.pointer(self.found, DATA)
        with w.seldom(self.test(self.whole("%routine", MOVED), "ne", 0, "i64")):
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
                        w.store(address, seen, at, "i64")
                        w.do("br label %placed")
                w.do("unreachable")
                w.start("placed")
            w.store("0", "%routine", MOVED, "i64")

    def _float(self) -> None:
        self.need(self.test(self.type_of(self.found), "eq", self.register(self.x)))
        self.w.store(self.w.load(self.found, CONTENT), self.inputs, self.y)

    def _number(self) -> None:
        self.need(self.test(self.type_of(self.found), "eq", self.register(self.x)))
        w, number = self.w, self.api("double", "PyFloat_AsDouble", self.found)
        self.need(w.get(f"fcmp olt double {w.intrinsic('fabs', number)}, {w.constant(EXACT)}"))
        w.store(number, self.inputs, self.y)

    def _grad(self) -> None:
        self.w.store(self.grad(self.found), self.inputs, self.y)

    def _floats(self) -> None:
        self.w.copy(self.address, self.w.at(self.inputs, self.y), self.x)

    # What the actions share

    def register(self, number: str) -> str:
        return self.pointer(self.registers, number)

    def table(self) -> str:
        return self.pointer(self.register(self.x), DATA)

    def need(self, condition: str, otherwise: str = "miss") -> None:
        onward = self.w.name("passed")
        odds = '!{!"branch_weights", i32 1000, i32 1}'
        self.w.do(f"br i1 {condition}, label %{onward}, label %{otherwise}, !prof {odds}")
        self.w.start(onward)

    def bind(self, kind: str, register: str) -> None:
        self.need(self.test(self.type_of(self.found), "eq", kind))
        with self.w.seldom(self.test(self.found, "ne", self.register(register))):
            self.w.store(self.found, self.registers, register, "ptr")
            self.w.store("1", "%routine", MOVED, "i64")

    def grad(self, x: str) -> str:
        """The number of a float, or of the 0 that ``p.grad = 0`` leaves."""
        w, is_float = self.w, self.test(self.type_of(x), "eq", pointer_to(float))
        self.need(w.get(f"or i1 {is_float}, {self.test(x, 'eq', pointer_to(0))}"))
        return w.get(f"select i1 {is_float}, double {w.load(x, CONTENT)}, double 0.0")

    def type_of(self, x: str) -> str:
        self.need(self.test(x, "ne", "null"))
        return self.pointer(x, TYPE)
