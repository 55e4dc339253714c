"""The operations that an engine may have, and the points at which each is tried."""

import math
import re
from collections.abc import Callable, Container, Iterable
from dataclasses import dataclass
from typing import Any, Literal

from autograd.tutor.probes import Probe

# Round numbers come first, to make the examples easy. No two in a graph are equal.
PAIRS = ((2.0, 3.0), (-1.3, 0.7), (0.37, -1.9), (-310.5, -42.25))
ANY = ((0.5,), (-0.8,), (1.7,), (-2.3,))
POSITIVE = ((4.0,), (0.3,), (1.7,))
SMALL = ((0.5,), (-0.8,), (0.3,))
ROUND = ((3.0,), (-1.3,), (0.37,))
BOTH_SIDES = ((2.0,), (-3.0,), (0.004,), (-0.004,), (25.0,))


# Activations with a constant that is a matter of choice: the usual one, the least and the most.
CHOICES: dict[str, tuple[Callable[[float, float], float], tuple[float, ...]]] = {
    "leaky_relu": (lambda x, c: max(x, c * x), (0.01, 0.0001, 0.5)),
    "gelu": (lambda x, c: x * math.erfc(-c * x / 2**0.5) / 2, (1, 0.85, 1.1)),  # or approximations
    "elu": (lambda x, c: x if x > 0 else c * math.expm1(x), (1, 0.01, 2)),
    "silu": (lambda x, c: x / (1 + math.exp(-c * x)), (1,)),
    "swish": (lambda x, c: x / (1 + math.exp(-c * x)), (1, 0.1, 10)),
}


@dataclass(eq=False)
class Operation:
    """One way to call one `method`: ``x - y``, ``x - 2`` and ``2 - x`` are three.

    Each of the `expressions` is tried at each of the `points`. The `extras` are tried too, but
    an engine may refuse them, as one with whole exponents refuses ``x ** 0.5``.
    """

    family: str
    method: str
    expressions: tuple[str, ...]
    points: tuple[tuple[float, ...], ...]
    form: Literal["plain", "constant", "reflected", "optional", "exercise"] = "plain"
    leaves: tuple[str, ...] = ("x", "y")
    extras: tuple[Probe, ...] = ()
    own_definition: bool = False  # its value is a matter of choice, as leaky_relu's slope is
    reference: Callable[..., Any] | None = None  # a teacher's version, for an exercise

    @property
    def name(self) -> str:
        return self.expressions[0]

    @property
    def operands(self) -> tuple[str, ...]:
        return self.leaves[: len(self.points[0])]

    @property
    def keeps_data(self) -> bool:
        """Can its result equal its operand? That trips an engine that compares nodes by data."""
        return self.family in ("relu", "abs") or self.own_definition

    def probes(self) -> list[Probe]:
        return [
            self.probe(expression, **dict(zip(self.leaves, point)))
            for expression in self.expressions
            for point in self.points
        ]

    def probe(self, code: str, **point: float) -> Probe:
        calls = ((self.method, self.reference),) if self.reference else ()
        return Probe.of(code, **point)._replace(own_definition=self.own_definition, calls=calls)

    def on(self, x: str, y: str = "y") -> str:
        """The expression with other operands."""
        return re.sub(r"\b[xy]\b", lambda found: x if found[0] == "x" else y, self.name)


def _arithmetic(symbol: str, name: str) -> list[Operation]:
    on_right, on_left = (f"x {symbol} 2", f"x {symbol} 0.25"), (f"2 {symbol} x", f"0.25 {symbol} x")
    return [
        Operation(symbol, f"__{name}__", (f"x {symbol} y",), PAIRS),
        Operation(symbol, f"__{name}__", on_right, ROUND, "constant"),
        Operation(symbol, f"__r{name}__", on_left, ROUND, "reflected"),
    ]


def _method(name: str, points: tuple[tuple[float, ...], ...], own: bool = False) -> Operation:
    return Operation(name, name, (f"x.{name}()",), points, own_definition=own)


_OTHER_POWERS = (
    *(Probe.of(f"x ** {n}", x=x) for n in (-1, -2) for x in (2.0, -1.3)),
    *(Probe.of(f"x ** {n}", x=1.7) for n in (0.5, 2.5)),
)

OPERATIONS = [
    *_arithmetic("+", "add"),
    *_arithmetic("*", "mul"),
    Operation("**", "__pow__", ("x ** 2", "x ** 3"), ROUND, extras=_OTHER_POWERS),
    Operation("neg", "__neg__", ("-x",), ROUND),
    *_arithmetic("-", "sub"),
    *_arithmetic("/", "truediv"),
    Operation("**", "__pow__", ("x ** y",), ((2.0, 3.0), (1.7, -0.6)), "optional"),
    Operation("**", "__rpow__", ("2 ** x",), ROUND, "optional"),
    Operation("abs", "__abs__", ("abs(x)",), BOTH_SIDES),
    _method("relu", BOTH_SIDES),
    *(_method(name, ANY) for name in ("exp", "tanh", "sigmoid", "softplus", "expm1", "erf")),
    *(_method(name, ANY) for name in ("sin", "cos", "tan", "atan", "sinh", "cosh", "asinh")),
    *(_method(name, POSITIVE) for name in ("log", "log2", "log10", "log1p", "sqrt")),
    *(_method(name, SMALL) for name in ("asin", "acos", "atanh")),
    *(_method(name, ANY, own=True) for name in CHOICES),
]

SPELLINGS = {"div": "truediv", "rdiv": "rtruediv", "subtract": "sub", "multiply": "mul"}
SPELLINGS |= {"divide": "truediv", "power": "pow", "negative": "neg", "^": "**"}


@dataclass(frozen=True)
class Request:
    """What `ops` asks for: whole `families` such as ``"-"``, single `methods`, and `constants`."""

    families: frozenset[str] | None  # None stands for all that the engine has
    methods: frozenset[str] = frozenset()
    constants: bool = False
    unlisted: tuple[Operation, ...] = ()

    @classmethod
    def of(cls, ops: Iterable[str | Operation] | str | None) -> "Request":
        if ops is None:
            return cls(None)
        names = ops.replace(",", " ").split() if isinstance(ops, str) else list(ops)
        if not names:
            raise ValueError("ops is empty. Name some operations, or leave it out to examine all.")
        families, methods, unlisted = set(), set(), []
        for name in dict.fromkeys(names):
            if isinstance(name, Operation):
                unlisted.append(name)
                continue
            bare = str(name).strip("_").lower()
            bare = SPELLINGS.get(bare, bare)
            if any(operation.family == bare for operation in OPERATIONS):
                families.add(bare)
            elif any(operation.method == f"__{bare}__" for operation in OPERATIONS):
                methods.add(f"__{bare}__")
            elif not (isinstance(name, str) and name.isidentifier()) or name.startswith("__"):
                raise ValueError(
                    f"{name!r} is no operation that can be examined. Name an operator (+ - * / **)"
                    ", its method (add, radd, neg...), or a method of no arguments, such as tanh."
                )
            elif name != "constants":
                families.add(name)
                unlisted.append(_method(name, ((0.5,), (0.3,), (0.8,)), own=True))
        if not (families or methods or unlisted):
            raise ValueError('"constants" needs operators to go with it: ["+", "*", "constants"].')
        return cls(frozenset(families), frozenset(methods), "constants" in names, tuple(unlisted))

    def covers(self, operation: Operation, present: Container[str], takes_numbers: bool) -> bool:
        """Does the operation count towards the verdict on an engine with these methods?"""
        first = next((other for other in OPERATIONS if other.family == operation.family), operation)
        whole = first.method in present if self.families is None else first.family in self.families
        asked = whole or first.method in self.methods
        if operation.form in ("plain", "exercise"):
            return asked or operation.form == "exercise"
        if operation.form == "constant":
            return asked and (takes_numbers or self.constants)
        if operation.method != first.method and operation.method in self.methods:
            return True
        if operation.method in present:
            return asked or self.families is None
        return operation.form == "reflected" and whole and self.constants
