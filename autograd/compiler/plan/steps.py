"""The four kinds of step that a plan is made of. Whole numbers in them are counts or slots."""

from dataclasses import dataclass

from autograd.compiler.plan.layout import Matrix
from autograd.compiler.plan.nodes import EFFECTS, Node
from autograd.compiler.trace.lines import OPS

_COSTLY_OPERATORS = {"power", "remainder", "floor_divide"}


def is_cheap(node: Node) -> bool:
    """Does it take only a few instructions?"""
    if node.op in _COSTLY_OPERATORS or node.op == "dot":
        return is_small_power(node.exponent)
    return is_same_as_python(node.op)


def is_same_as_python(name: str) -> bool:
    """Does its quickest form give the very bits that Python does? Operators and straight pieces
    do, as does what a processor has an instruction for."""
    if name in EFFECTS or name in ("dot", "absolute", "sqrt"):
        return True
    return name in OPS and name != "power" and bool(OPS[name].symbol or OPS[name].piecewise)


def is_small_power(exponent: float) -> bool:
    return 0 < abs(exponent) <= 16 and exponent * 2 % 1 == 0


@dataclass
class Block:
    """Compute, or fetch, each of `nodes` in turn."""

    nodes: list[Node]


@dataclass
class Map:
    """Apply each of `ops` along runs of `count` slots, which start at `sources` and `results`."""

    ops: tuple[str, ...]
    exact: bool
    count: int
    sources: list[int]
    results: list[int]


@dataclass
class Dense:
    """``results = biases + matrix @ sources``. The biases are shared, or in slots, or 0."""

    matrix: Matrix
    units: int
    inputs: int
    exact: bool
    sources: int
    results: int
    biases: Matrix | int | None


@dataclass
class Outer:
    """Add the outer product of `deltas` and `sources` to the gradient of `matrix`."""

    matrix: Matrix
    units: int
    inputs: int
    deltas: int
    sources: int
    scratch: int


PlanStep = Block | Map | Dense | Outer
