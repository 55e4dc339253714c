"""Writing LLVM's intermediate representation, as text: functions, loops, loads and stores."""

from __future__ import annotations

import itertools
import struct
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass

Index = int | str  # a whole number, or the name of a register that holds one
FOREVER = 2**62  # the end of a loop that is left in another way

# Without these, LLVM splits 512-bit vectors in two on some processors.
_ATTRIBUTES = 'nounwind alignstack(64) "prefer-vector-width"="512" "min-legal-vector-width"="512"'


class Module:
    """Functions and declarations, by name. Only the `entries` are called from outside."""

    def __init__(self, *entries: str) -> None:
        self.entries = entries
        self.parts: dict[str, str] = {}
        self.serials = itertools.count()  # of registers and labels
        self._helpers: dict[object, str] = {}

    @contextmanager
    def function(
        self, name: str, parameters: str, width: int, returns: str = "void"
    ) -> Iterator[Writer]:
        yield (writer := Writer(self, width))
        if returns == "void":
            writer.do("ret void")
        body = "\n".join(writer.lines)
        header = f"define {'internal ' * (name not in self.entries)}{returns} @{name}({parameters})"
        self.parts[name] = f"{header} {_ATTRIBUTES} {{\n{body}\n}}"

    def helper(self, key: tuple[object, ...], write: Callable[[str], None]) -> str:
        """The name of the function that `key` describes. `write` defines it, the first time."""
        if key not in self._helpers:
            self._helpers[key] = f"{key[0]}.{len(self._helpers)}"
            write(self._helpers[key])
        return self._helpers[key]

    def __str__(self) -> str:
        return "\n\n".join(self.parts.values())


@dataclass
class Loop:
    """``values`` are carried round the loop: set them to those of the next turn."""

    index: str
    values: list[str]


class Writer:
    """The body of one function, which computes on vectors of `width` floats."""

    def __init__(self, module: Module, width: int) -> None:
        self.module, self.width = module, width
        self.floats, self.ints, self.bits = (self.vector(kind) for kind in ("double", "i64", "i1"))
        self.lines = ["entry:"]
        self.label = "entry"
        self.known: dict[str, str] = {}  # the register that holds an expression already

    def scalar(self) -> Writer:
        """One that writes arithmetic on single floats into the same function."""
        writer = Writer(self.module, 1)
        writer.lines = self.lines
        return writer

    def vector(self, kind: str) -> str:
        return kind if self.width == 1 else f"<{self.width} x {kind}>"

    def typed(self, vectors: Sequence[str]) -> str:
        return ", ".join(f"{self.floats} {vector}" for vector in vectors)

    def name(self, prefix: str = "%r") -> str:
        return f"{prefix}{next(self.module.serials)}"

    def do(self, statement: str) -> None:
        self.lines.append(statement)

    def get(self, expression: str) -> str:
        """A new register that holds `expression`."""
        self.lines.append(f"{(name := self.name())} = {expression}")
        return name

    def let(self, expression: str) -> str:
        """Like `get`, for an expression that gives the same each time: it is written once."""
        if expression not in self.known:
            self.known[expression] = self.get(expression)
        return self.known[expression]

    def call(self, name: str, *arguments: str) -> None:
        self.do(f"call void @{name}({', '.join(arguments)})")

    def declare(self, returns: str, name: str, *arguments: tuple[str, str]) -> str:
        """The expression that calls a function from elsewhere on (type, register) pairs."""
        kinds = ", ".join(kind for kind, _ in arguments)
        # "nobuiltin" keeps LLVM from replacing a function of C's by one that rounds differently.
        traits = "" if name.startswith("llvm.") else " nounwind nobuiltin"
        self.module.parts[name] = f"declare {returns} @{name}({kinds}){traits}"
        return f"call {returns} @{name}({', '.join(map(' '.join, arguments))})"

    # Control

    def start(self, label: str) -> None:
        self.do(f"{label}:")
        self.label = label

    @contextmanager
    def loop(self, stop: Index, step: Index = 1, carry: Sequence[str] = ()) -> Iterator[Loop]:
        """``for index in range(0, stop, step)``, which must take at least one turn."""
        if isinstance(stop, int) and isinstance(step, int) and stop <= step:
            yield Loop("0", list(carry))
            return
        before, top, after = self.label, self.name("loop"), self.name("after")
        self.do(f"br label %{top}")
        self.start(top)
        place, names = len(self.lines), [self.name() for _ in range(len(carry) + 1)]
        loop = Loop(names[0], names[1:])
        yield loop
        following = self.get(f"add nsw i64 {loop.index}, {step}")
        more = self.get(f"icmp slt i64 {following}, {stop}")
        self.do(f"br i1 {more}, label %{top}, label %{after}")
        kinds = ["i64", *[self.floats] * len(carry)]
        self.lines[place:place] = [
            f"{name} = phi {kind} [{first}, %{before}], [{then}, %{self.label}]"
            for name, kind, first, then in zip(
                names, kinds, ["0", *carry], [following, *loop.values]
            )
        ]
        self.start(after)

    def seldom(self, condition: str) -> AbstractContextManager[None]:
        """`when`, laid out for a condition that is mostly false."""
        return self.when(condition, ', !prof !{!"branch_weights", i32 1, i32 1000}')

    @contextmanager
    def when(self, condition: str, hint: str = "") -> Iterator[None]:
        inside, after, known = self.name("then"), self.name("after"), dict(self.known)
        self.do(f"br i1 {condition}, label %{inside}, label %{after}{hint}")
        self.start(inside)
        yield
        if not self.lines[-1].startswith(("ret ", "br ")):
            self.do(f"br label %{after}")
        self.start(after)
        self.known = known

    def any(self, bits: str) -> str:
        mask = self.let(f"bitcast {self.bits} {bits} to i{self.width}")
        return self.let(f"icmp ne i{self.width} {mask}, 0")

    # Whole numbers and memory. Offsets count floats, not bytes.

    def add(self, a: Index, b: Index, times: Index = 1) -> str:
        """``a + b * times``."""
        return self.let(f"add nsw i64 {a}, {self.let(f'mul nsw i64 {b}, {times}')}")

    def least(self, a: Index, b: Index) -> str:
        return self.let(self.declare("i64", "llvm.smin.i64", ("i64", str(a)), ("i64", str(b))))

    def at(self, pointer: str, offset: Index, times: int = 1) -> str:
        """The address of ``pointer[offset * times]``."""
        if offset in (0, "0") or times == 0:
            return pointer
        if times != 1:
            offset = offset * times if isinstance(offset, int) else self.add(0, offset, times)
        return self.let(f"getelementptr double, ptr {pointer}, i64 {offset}")

    def load(self, pointer: str, offset: Index = 0, kind: str = "") -> str:
        return self.get(f"load {kind or self.floats}, ptr {self.at(pointer, offset)}, align 8")

    def small(self, pointer: str, index: Index = 0) -> str:
        """An item of an array of 32-bit numbers."""
        item = self.get(f"getelementptr i32, ptr {pointer}, i64 {index}")
        return self.get(f"sext i32 {self.get(f'load i32, ptr {item}')} to i64")

    def store(self, value: str, pointer: str, offset: Index = 0, kind: str = "") -> None:
        self.do(f"store {kind or self.floats} {value}, ptr {self.at(pointer, offset)}, align 8")

    def local(self, count: int) -> str:
        """Room for `count` words, set aside once when the function starts."""
        self.lines[0] += f"\n{(name := self.name())} = alloca [{count} x i64], align 64"
        return name

    def increase(self, pointer: str, amount: str) -> str:
        """Add to the one float at `pointer`, and give the sum."""
        total = self.let(f"fadd double {self.load(pointer, kind='double')}, {amount}")
        self.store(total, pointer, kind="double")
        return total

    def copy(self, source: str, destination: str, count: Index) -> None:
        size = 8 * count if isinstance(count, int) else self.add(0, count, 8)
        arguments = ("ptr", destination), ("ptr", source), ("i64", str(size)), ("i1", "false")
        self.do(self.declare("void", "llvm.memcpy.p0.p0.i64", *arguments))

    # Vectors

    def constant(self, number: float) -> str:
        return self._in_all_lanes("double", f"0x{struct.pack('>d', number).hex()}")

    def whole(self, number: int) -> str:
        return self._in_all_lanes("i64", str(number))

    def _in_all_lanes(self, kind: str, text: str) -> str:
        # Spelled out, since the LLVM of llvmlite 0.44 has no `splat`.
        return text if self.width == 1 else f"<{', '.join([f'{kind} {text}'] * self.width)}>"

    def spread(self, scalar: str, kind: str = "double") -> str:
        """A vector with `scalar` in every lane."""
        if self.width == 1:
            return scalar
        first = self.let(f"insertelement {self.vector(kind)} poison, {kind} {scalar}, i32 0")
        pair = f"{self.vector(kind)} {first}, {self.vector(kind)} poison"
        return self.let(f"shufflevector {pair}, <{self.width} x i32> zeroinitializer")

    def shuffle(self, a: str, b: str, lanes: Sequence[int], size: int = 0) -> str:
        """The chosen `lanes` of two vectors of `size` floats, laid end to end."""
        kind = f"<{size or self.width} x double>"
        mask = ", ".join(f"i32 {lane}" if lane >= 0 else "i32 poison" for lane in lanes)
        return self.let(f"shufflevector {kind} {a}, {kind} {b}, <{len(lanes)} x i32> <{mask}>")

    def total(self, vectors: Sequence[str]) -> str:
        """Their sum, taken in pairs."""
        if len(vectors) == 1:
            return vectors[0]
        return self.let(
            f"fadd {self.floats} {self.total(vectors[::2])}, {self.total(vectors[1::2])}"
        )

    def sum_of_lanes(self, vector: str) -> str:
        if self.width == 1:
            return vector
        name = f"llvm.vector.reduce.fadd.v{self.width}f64"
        call = self.declare("double", name, ("double", "-0.0"), (self.floats, vector))
        return self.let(call.replace("call", "call reassoc", 1))  # in any order

    def intrinsic(self, name: str, *vectors: str) -> str:
        suffix = "f64" if self.width == 1 else f"v{self.width}f64"
        arguments = [(self.floats, vector) for vector in vectors]
        return self.let(self.declare(self.floats, f"llvm.{name}.{suffix}", *arguments))
