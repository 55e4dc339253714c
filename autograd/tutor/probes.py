"""Small programs, run on a student's class and on ours, and what came of them."""

import math
import random
import re
import sys
import traceback
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from autograd.engine import Value
from autograd.tutor.findings import Finding
from autograd.tutor.mistakes import MISTAKES
from autograd.tutor.watch import PROBE_FILE, Runaway, Watch

TOLERANCE = 2e-5  # single precision passes
ROUGH_TOLERANCE = 2e-3  # for long programs, and for slopes found by differences
REPEATS = 48  # an order that comes up every third time is missed once in 300 million checks
_TUTOR = Path(__file__).parent
_ENDLESS = (Runaway, RecursionError)
_BUILT_IN = {"NoneType", "int", "float", "str", "tuple", "list", "set", "function", "method"}


class Probe(NamedTuple):
    """`code` is statements and then an expression, parted by semicolons; `point` its leaves."""

    code: str
    point: tuple[tuple[str, float], ...]
    own_definition: bool = False
    rough: bool = False
    calls: tuple[tuple[str, Callable[..., Any]], ...] = ()  # the functions that our side needs

    @classmethod
    def of(cls, code: str, **point: float) -> "Probe":
        """Of the leaves offered, keep those that the code uses."""
        used = re.findall(r"\w+", code)
        return cls(code, tuple(leaf for leaf in point.items() if leaf[0] in used))

    def lines(self) -> list[str]:
        *statements, expression = self.code.split("; ")
        return [*statements, f"out = {expression}"]


@lru_cache(maxsize=4096)
def truth(probe: Probe) -> tuple[float, dict[str, float]]:
    """The right value and gradients. Raises ValueError or ArithmeticError if there are none."""
    names = {name: Value(x) for name, x in probe.point}
    exec(compile("\n".join(probe.lines()), PROBE_FILE, "exec"), dict(probe.calls), names)
    out = names["out"] * Value(1.0)  # a teacher's reference may give a plain 0 on one side
    out.backward()
    return out.data, {name: names[name].grad for name, _ in probe.point}


def close(a: float, b: float, tolerance: float = TOLERANCE) -> bool:
    return math.isclose(a, b, rel_tol=tolerance, abs_tol=tolerance / 10)


@dataclass(frozen=True)
class Members:
    """How one class spells our ``Value(x)``, ``.data``, ``.grad`` and ``backward()``."""

    cls: Callable[..., Any]
    keywords: Mapping[str, object] = field(default_factory=dict)  # what a leaf needs besides x
    argument: str = ""  # the keyword of x, unless that comes first
    data: str = "data"
    grad: str = "grad"
    backward: str = "{}.backward()"
    functions: Mapping[str, Any] = field(default_factory=dict)  # those that our code calls
    methods: Mapping[str, str] = field(default_factory=dict)  # such as ln for log
    static: tuple[str, ...] = ()  # the exercises that are written in the class

    @property
    def name(self) -> str:
        name = getattr(self.cls, "__name__", "")
        return name if name.isidentifier() else "Value"

    def make(self, x: float) -> Any:
        if self.argument:
            return self.cls(**{self.argument: x}, **self.keywords)
        return self.cls(x, **self.keywords)

    def is_node(self, x: Any) -> bool:
        """A result may be of a sister class, which keeps no gradient."""
        kin = tuple(b for b in getattr(self.cls, "__mro__", ()) if b not in (object, float))
        return hasattr(x, self.data) and (hasattr(x, self.grad) or isinstance(x, kin))

    def data_of(self, node: Any) -> float:
        return read_number(getattr(node, self.data))

    def grad_of(self, node: Any) -> float:
        grad = getattr(node, self.grad, None)
        if grad is None or type(grad) is float:
            return grad or 0.0
        return self.data_of(grad) if self.is_node(grad) else read_number(grad)

    def spell(self, code: str) -> str:
        """Our code in the student's words."""
        names = {"data": self.data, "grad": self.grad, **self.methods}
        more = "".join(f", {name}={x!r}" for name, x in self.keywords.items())
        call = f"{self.name}({self.argument}{'=' * bool(self.argument)}"
        code = re.sub(r"\bValue\(([-\d.]+)\)", lambda m: f"{call}{m[1]}{more})", code)
        code = re.sub(r"(?<=[\w)]\.)[a-z]\w*", lambda m: names.get(m[0], m[0]), code)
        for name in self.static:
            code = re.sub(rf"(?<![\w.]){name}\(", f"{self.name}.{name}(", code)
        return re.sub(r"(\w+)\.backward\(\)", lambda m: self.backward.format(m[1]), code)

    def run(self, code: str, names: dict[str, Any]) -> None:
        exec(compile(self.spell(code), PROBE_FILE, "exec"), dict(self.functions), names)

    def __str__(self) -> str:
        """What was taken for what, or nothing if all the names are the usual ones."""
        usual = ["x.data", "x.grad", "x.backward()", *(f"x.{name}()" for name in self.methods)]
        usual += ["Value(2.5)"] * bool(self.keywords or self.argument)
        pairs = [f"{self.spell(ours)} for {ours}" for ours in usual if self.spell(ours) != ours]
        return f"Took {', '.join(pairs)}." if pairs else ""


class Spy(float):
    """A gradient that notes how deep the call stack is each time that something is added to it."""

    depths: list[int]

    def __new__(cls, depths: list[int], number: float = 0.0) -> "Spy":
        spy = super().__new__(cls, number)
        spy.depths = depths
        return spy

    def __add__(self, other: Any) -> Any:
        self.depths.append(sum(1 for _ in traceback.walk_stack(sys._getframe())))
        total = float(self) + other
        return Spy(self.depths, total) if type(total) is float else total

    __radd__ = __add__


@dataclass
class Outcome:
    """What an engine made of a probe. A number that it did not give is NaN."""

    probe: Probe
    true_value: float = math.nan
    true_grads: dict[str, float] = field(default_factory=dict)
    seeded: bool = False
    result: Any = None
    is_node: bool = False
    value: float = math.nan
    grads: dict[str, float] = field(default_factory=dict)
    root_grad: float = math.nan
    node_grads: bool = False  # a leaf's gradient is a node, though the root's is a plain number
    mutated: dict[str, float] = field(default_factory=dict)
    error: BaseException | None = None
    went_backward: bool = False
    varies: bool = False  # right on some runs, wrong on others
    excused: tuple[str, ...] = ()  # leaves that a fault of backward() is known to spoil
    # With spies in place of the leaves' gradients:
    written_early: bool = False
    written: set[str] = field(default_factory=set)
    depths: dict[str, list[int]] = field(default_factory=dict)

    def agree(self, a: float, b: float) -> bool:
        rough = self.probe.rough or self.probe.own_definition
        return close(a, b, ROUGH_TOLERANCE if rough else TOLERANCE)

    @property
    def wrong_value(self) -> bool:
        return not self.agree(self.value, self.true_value)

    @property
    def wrong_leaves(self) -> list[str]:
        wrong = [x for x, grad in self.grads.items() if not self.agree(grad, self.true_grads[x])]
        return [x for x in wrong if x not in self.excused]

    @property
    def lost_leaves(self) -> list[str]:
        return [x for x in self.wrong_leaves if self.grads[x] == 0]

    @property
    def silent(self) -> bool:
        """Did backward() finish, and leave every gradient at zero when it should not?"""
        return bool(self.lost_leaves) and not any(self.grads.values())

    @property
    def broken(self) -> bool:
        """Did it fail in some other way than by a wrong gradient?"""
        return bool(self.error or self.mutated or self.wrong_value)

    @property
    def slipped(self) -> bool:
        """Did it use a name that is not there? Any other exception may be a refusal."""
        return isinstance(self.error, NameError | AttributeError | ImportError)

    @property
    def failed(self) -> bool:
        return self.broken or bool(self.wrong_leaves)

    def finding(self, mistake: str, leaf: str | None = None) -> Finding:
        """This outcome as evidence of a mistake. `leaf` chooses the gradient to show."""
        if self.mutated:
            leaf, actual = next(iter(self.mutated.items()))
            quantity, expected = f"{leaf}.data", dict(self.probe.point)[leaf]
        elif self.went_backward:
            leaf = leaf or [*self.wrong_leaves, *self.true_grads][0]
            quantity, expected = f"{leaf}.grad", self.true_grads[leaf]
            actual = self.grads.get(leaf, math.nan)
        else:
            quantity, expected, actual = "out.data", self.true_value, self.value
        if self.error:
            instead = f"it {describe_error(self.error)}"
        elif not self.is_node:
            instead = f"out is a plain {type(self.result).__name__}, not a Value"
        else:
            instead = "is not a number" if math.isnan(actual) else f"is {actual + 0:.6g}"
        should = "be a number" if math.isnan(expected) else f"be {expected + 0:.6g}"
        verdict = f"should {should}, but {instead}"
        lines = [f"{name} = Value({x})" for name, x in self.probe.point] + self.probe.lines()
        if self.went_backward:
            lines += ["out.grad = 1.0"] * self.seeded + ["out.backward()"]
        point = ", ".join(f"{name} = {x:g}" for name, x in self.probe.point)
        what, hint = MISTAKES[mistake]
        return Finding(
            mistake,
            f"{what}. For `{self.probe.code}` at {point}, {quantity} {verdict}.",
            hint,
            "\n".join([*lines, f"{quantity}  # {verdict}"]),
            _for_report(expected),
            _for_report(actual),
            error=_error_text(self.error) if self.error else "",
        )

    def diagnosis(self, otherwise: str, leaf: str | None = None) -> Finding:
        """As `finding`, but a failure that speaks for itself is named first."""
        if self.error:
            node = type(self.result) if self.went_backward else None
            return self.finding(name_error(self.error, node))
        return self.finding("mutated_operand" if self.mutated else otherwise, leaf)


def _for_report(x: float) -> float | None:
    return float(f"{x + 0:.12g}") if math.isfinite(x) else None


def name_error(error: BaseException, node: type | None = None) -> str:
    """The mistake that an exception points to. `node` is the class, if backward() raised it."""
    if isinstance(error, Runaway):
        return "endless_loop"
    if isinstance(error, RecursionError):
        return "endless_recursion"
    if isinstance(error, NotImplementedError) or "'ellipsis'" in str(error):  # a blank left as ...
        return "missing_operation"
    if right := re.match(r"unsupported operand type.*: '(?:int|float)' and '(\w+)'", str(error)):
        if node and right[1] == node.__name__:
            return "node_for_number"
        if not node and right[1] not in _BUILT_IN:
            return "missing_reflected"
    # Defining __eq__, as a dataclass does, takes the hash away.
    unhashable = re.search(r"unhashable type: '(?!list|set|dict)", str(error))
    return "hash_by_data" if isinstance(error, TypeError) and unhashable else "raises"


def describe_error(error: BaseException, placed: bool = True) -> str:
    """An exception in a few words that are the same on every run."""
    if isinstance(error, _ENDLESS):
        return "never finishes"
    frames = traceback.extract_tb(error.__traceback__)
    own = [f for f in frames if f.filename != PROBE_FILE and Path(f.filename).parent != _TUTOR]
    # The last line in the engine's own file: that of a library would mean nothing.
    places = [f" (line {f.lineno}, in {f.name})" for f in own if f.filename == own[0].filename]
    return f"raises {_error_text(error)}{''.join(places[-1:]) * placed}"


def _error_text(error: BaseException) -> str:
    if isinstance(error, _ENDLESS):
        return ""
    text = re.sub(r" at 0x\w+", "", " ".join(str(error).split()))[:200].rstrip(".")
    return f"{type(error).__name__}{': ' * bool(text)}{text}"


def read_number(x: Any) -> float:
    """Data or a gradient as a float, whatever type of number the engine keeps."""
    if not isinstance(x, str):
        with suppress(TypeError, ValueError, OverflowError):
            return float(x.item() if getattr(x, "shape", None) else x)  # an array of one number
    return math.nan


class Engine:
    """A student's class under examination.

    Two faults of backward() can be worked around, so that the rest can be examined. While
    `seeded`, the root's gradient is set beforehand. While `zero_is_one`, a gradient that should
    be 0 is not looked at: ``if self.grad == 0: self.grad = 1`` runs at every node.
    """

    def __init__(self, members: Members) -> None:
        self.members = members
        self.watch = Watch()
        self.seeded = self.zero_is_one = False
        self.erratic: set[str] = set()  # the code of probes that were right only sometimes
        self._random = random.Random(0)
        self._kept: list[object] = []  # alive to the end, so that no two nodes share an id

    def forward(self, probe: Probe) -> Outcome:
        return self._run(self._expect(probe), backward=False)

    def run(self, probe: Probe, spies: bool = False) -> Outcome:
        return self._run(self._expect(probe), spies=spies)

    def run_in_every_order(self, probe: Probe, spies: bool = False) -> Outcome:
        """The worst of many runs. A set of nodes is ordered by their addresses, so those vary."""
        first = self.run(probe, spies)
        outcomes, work = [first], []
        while len(outcomes) < REPEATS and not isinstance(outcomes[-1].error, _ENDLESS):
            work.append(self.watch.lines)
            if len(work) == 6 and work == sorted(set(work)):
                break  # more work each time means a growing tape, and a tape has only one order
            with suppress(Exception):
                self._shuffle_free_memory()
            blank = Outcome(probe, first.true_value, first.true_grads)
            outcomes.append(self._run(blank, spies=spies))
        failures = [outcome for outcome in outcomes if outcome.failed]
        worst = min(failures, key=lambda o: (o.wrong_leaves, str(o.grads)), default=first)
        worst.varies = 0 < len(failures) < len(outcomes)
        if worst.varies:
            self.erratic.add(probe.code)
        return worst

    def _shuffle_free_memory(self) -> None:
        # Python hands out the block that was freed last, so the next nodes land in random places.
        spares = [self.members.make(1.0) for _ in range(24)]
        spares.sort(key=lambda _: self._random.random())
        self._kept.append(spares.pop())

    def _expect(self, probe: Probe) -> Outcome:
        if not probe.own_definition:
            return Outcome(probe, *truth(probe))

        def value(leaf: str = "", step: float = 0.0) -> float:
            point = tuple((name, x + step * (name == leaf)) for name, x in probe.point)
            return self._run(Outcome(probe._replace(point=point)), backward=False).value

        slopes = {x: (value(x, 1e-3) - value(x, -1e-3)) / 2e-3 for x, _ in probe.point}
        return Outcome(probe, value(), slopes)

    def _run(self, outcome: Outcome, backward: bool = True, spies: bool = False) -> Outcome:
        point, members = dict(outcome.probe.point), self.members
        outcome.seeded = self.seeded
        if self.zero_is_one:
            outcome.excused = tuple(x for x, grad in outcome.true_grads.items() if grad == 0)
        leaves: dict[str, Any] = {}
        planted = {name: Spy([]) for name in point if spies}

        def written() -> set[str]:
            return {x for x, spy in planted.items() if getattr(leaves[x], members.grad) is not spy}

        def experiment() -> None:
            leaves.update({name: members.make(x) for name, x in point.items()})
            for name, spy in planted.items():
                setattr(leaves[name], members.grad, spy)
            # A property may keep a copy of the spy, and then nothing can be learned from it.
            for name in written():
                del planted[name]
            names = dict(leaves)
            self._kept.append(names)
            members.run("\n".join(outcome.probe.lines()), names)
            outcome.result = out = names["out"]
            outcome.is_node = members.is_node(out)
            outcome.value = members.data_of(out) if outcome.is_node else math.nan
            outcome.written_early = spies and bool(written())
            if backward and not outcome.wrong_value:
                outcome.went_backward = True
                members.run("out.grad = 1.0; " * self.seeded + "out.backward()", names)
                outcome.grads = {name: members.grad_of(leaf) for name, leaf in leaves.items()}
                outcome.root_grad, outcome.written = members.grad_of(out), written()
                top, *rest = (getattr(x, members.grad, 0.0) for x in (out, *leaves.values()))
                outcome.node_grads = type(top) in (int, float) and type(out) in map(type, rest)
            data = {name: members.data_of(leaf) for name, leaf in leaves.items()}
            outcome.mutated = {name: x for name, x in data.items() if not close(x, point[name])}

        outcome.error = self.watch.run(experiment)
        outcome.depths = {name: spy.depths for name, spy in planted.items() if spy.depths}
        return outcome
