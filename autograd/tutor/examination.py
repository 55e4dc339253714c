"""`check_engine`: which checks run in which order, and which failures merely follow from others."""

import inspect
import io
import math
import re
from collections.abc import Callable, Iterable
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import replace
from fractions import Fraction
from itertools import takewhile
from typing import Any

from autograd.tutor import rules, traversal
from autograd.tutor.combinations import check_combinations
from autograd.tutor.findings import EngineReport, Finding
from autograd.tutor.members import NoEngine, find_members, has, misspellings, with_exercises
from autograd.tutor.mistakes import MISTAKES
from autograd.tutor.operations import OPERATIONS, Operation, Request
from autograd.tutor.probes import Engine, Members, Probe

STAGES = ("value", "slope", "link", "upstream", "accumulation")  # the checks of each operation
PASSES = ("seed", "reach", "twins", "sharing", "second pass", "combinations")  # and of backward()
# After one of these, an operation passes no gradient that further checks could follow.
FATAL = {"graph_cut", "rule_called", "operand_left_out", "mutated_operand", "unwrapped_constant"}
FATAL |= {"rule_on_operand"}
FATAL |= {"raises", "endless_loop", "endless_recursion", "missing_operation", "hash_by_data"}
# Operations that can stand above another and send it a gradient other than 1.
OUTERS = {"x * y": "h * z", "x - y": "z - h", "x / y": "h / z", "-x": "-h", "x ** 2": "h ** 3"}
OUTERS |= {"x.sin()": "h.sin()", "x.exp()": "h.exp()", "x.tanh()": "h.tanh()"}


def check_engine(
    cls: Callable[..., Any], ops: Iterable[str | Operation] | str | None = None
) -> EngineReport:
    """Examine a Value class of any design by its behaviour, and name its mistakes.

    The class is built from one number, and has ``.data``, ``.grad`` and ``backward()`` under these
    or other names. By default the operations that it has are examined. `ops` names those that it
    must have, and the only ones that count: operators (``"+"``), their methods (``"add"``,
    ``"radd"``), other methods (``"tanh"``), ``"constants"`` for plain numbers as operands, and any
    `Exercise`.

    The report is truthy when all is right. Whatever the engine raises becomes a finding, an
    endless loop is stopped, and what it prints is dropped.

    >>> from autograd import Value
    >>> check_engine(Value, ["+", "tanh"])
    All correct. Score 100%. Examined: x + y, x + 2, 2 + x, x.tanh().
    """
    if not callable(cls):
        raise TypeError(
            f"check_engine() needs the class itself, not an object of type {type(cls).__name__}: "
            "check_engine(Value)."
        )
    request = Request.of(ops)
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
        try:
            members = find_members(cls)
        except NoEngine as lack:
            return report_lack(lack)
        return Examination(members, request).report()


def report_lack(lack: NoEngine) -> EngineReport:
    (what, hint), (call, problem) = MISTAKES["missing_interface"], lack.args
    message, example = f"{what}: {call} {problem}.", f"{call}  # {problem}"
    return EngineReport(0.0, [Finding("missing_interface", message, hint, example)], [], [])


class Examination:
    """`marks` and `passes` hold the checks made so far: a finding, or None for a pass."""

    def __init__(self, members: Members, request: Request) -> None:
        exercises = [op.method for op in request.unlisted if op.reference]
        members = with_exercises(members, exercises)
        self.engine, self.members = Engine(members), members
        leaf = members.make(2.5)
        self.kind, self.fresh_grad = type(leaf), members.grad_of(leaf)
        self.everything = [op for op in OPERATIONS if op.method not in exercises]
        self.everything += request.unlisted
        self.present = {op.method for op in self.everything if self._has(self.kind, op)}
        self.misspelt = misspellings(self.kind, {op.method for op in OPERATIONS} - self.present)
        if request.families is None:  # an operator that was meant to be there is owed
            request = replace(request, methods=request.methods | set(self.misspelt))
        self.request = request
        self.counted: list[Operation] = []  # the others serve only to build graphs with
        self.probes: dict[Operation, list[Probe]] = {}
        self.built_on: dict[Operation, list[Operation]] = {}
        self.result_kinds: set[type] = set()
        self.marks: dict[Operation, dict[str, Finding | None]] = {}
        self.passes: dict[str, Finding | None] = {}
        self.notes: list[str] = []

    def report(self) -> EngineReport:
        self._survey()
        if not self.counted:
            nothing = self.engine.forward(OPERATIONS[0].probes()[0]).finding("missing_operation")
            return EngineReport(0.0, [self._spelt(nothing)], [], [])
        self._check_values()
        self._check_gradients()
        findings = [*map(self._spelt, self._findings())]
        unfinished = [op for op in self.counted if self._passed(op) and self._credit(op) < 1]
        if waiting := [op.name for op in unfinished if findings]:
            self.notes.append(f"Mend the above, to have these examined: {', '.join(waiting)}.")
        if absent := [op.name for op in OPERATIONS if self._is_excused(op)]:
            self.notes.append(f"Not written, and not counted: {', '.join(absent)}.")
        uncallable = [op for op in self.everything if op.method not in self.present]
        if odd := [op.name for op in uncallable if op.method in vars(self.kind)]:
            self.notes.append(f"Not examined, since they cannot be called so: {', '.join(odd)}.")
        notes = [*filter(None, [str(self.members)]), *map(self.members.spell, self.notes)]
        score = self._score() if findings else 1.0
        return EngineReport(score, findings, [op.name for op in self.counted], notes, waiting)

    def _spelt(self, finding: Finding) -> Finding:
        spell = self.members.spell
        return replace(finding, message=spell(finding.message), example=spell(finding.example))

    def _has(self, kind: type, op: Operation) -> bool:
        if op.reference:
            return op.method in (*self.members.static, *self.members.functions)
        return has(kind, self.members.methods.get(op.method, op.method))

    def _is_excused(self, op: Operation) -> bool:
        """Is it an operator that a finished engine has, but this one neither has nor owes?"""
        usual = op.form in ("plain", "reflected") and op.method[0] == "_" and op.family != "abs"
        wanted = self.request.families is None or op.family in self.request.families
        return usual and wanted and op.method not in self.present and op not in self.counted

    def _survey(self) -> None:
        """Find out which operations the engine has, and which it builds from which."""
        calls, takes_numbers = {}, False
        for op in (op for op in self.everything if op.method in self.present):
            first = self.engine.forward(op.probes()[0])
            called = self.engine.watch.called
            refused = first.error is not None or math.isnan(first.value)
            if op.name == "x ** y" and refused and not first.slipped:
                continue
            calls[op] = called
            takes_numbers |= op.form == "reflected" or (op.form == "constant" and not refused)
            extras = map(self.engine.forward, op.extras)
            self.probes[op] = op.probes() + [o.probe for o in extras if o.slipped or not o.error]
            if first.is_node:
                self.result_kinds.add(type(first.result))
        self.counted = [
            op
            for op in self.everything
            if self.request.covers(op, self.present, takes_numbers)
            and (op in calls or op.name != "x ** y")
        ]
        if not (takes_numbers or self.request.constants) and any(o.name == "x ** y" for o in calls):
            # An engine that takes no plain number anywhere need not take one as an exponent.
            square = next(op for op in calls if op.name == "x ** 2")
            if self.engine.forward(square.probes()[0]).error:
                self.counted = [op for op in self.counted if op is not square]
        names = {op: self.members.methods.get(op.method, op.method) for op in calls}
        found = {op: self.members.functions.get(name) for op, name in names.items()}
        methods = {op: inspect.unwrap(found[op] or getattr(self.kind, names[op])) for op in calls}
        uses = {
            op: [
                other
                for other in calls
                if other.form not in ("optional", "exercise")
                and (
                    getattr(methods[other], "__code__", None) in calls[op]
                    or (op.form != "plain" == other.form and methods[other] is methods[op])
                )
            ]
            for op in calls
        }
        # Simple ones first. Two that call each other cannot both pass the blame on.
        for op in sorted(uses, key=lambda op: len(uses[op])):
            self.built_on[op] = [other for other in uses[op] if other in self.built_on]

    def _check_values(self) -> None:
        owed = {op.family for op in self.counted if op.form == "plain" and op not in self.built_on}
        for op in self.built_on:
            finding = rules.check_value(self.engine, op, self.probes[op])
            inherited = finding and (
                _operator_refused(finding.error) in owed
                or not all(self._passed(part, "value") for part in self._parts(op))
            )
            self.marks[op] = {} if inherited else {"value": finding}
        for op in (op for op in self.counted if op not in self.marks):
            is_reflected = op.form in ("reflected", "optional")
            mistake = "missing_reflected" if is_reflected else "missing_operation"
            finding = self.engine.forward(op.probes()[0]).finding(mistake)
            name = self.misspelt.get(op.method, op.method.strip("_"))
            if op.method in self.misspelt or (name != op.method and has(self.kind, name)):
                finding = replace(finding, hint=f"Python calls {op.method}, and yours is {name}.")
            self.marks[op] = {} if op.form == "constant" else {"value": finding}

    def _check_gradients(self) -> None:
        engine, passes = self.engine, self.passes
        sound = [op for op in self.built_on if self._passed(op, "value")]
        basic = [op for op in sound if not (self.built_on[op] or op.keeps_data or op.reference)]
        first_probes = [self.probes[op][0] for op in basic or sound]
        passes["seed"] = traversal.check_seed(engine, first_probes, self.fresh_grad)
        if passes["seed"] and not engine.seeded:
            return
        for op in basic:
            self._check_slope(op)
        if chainable := [op for op in self._working("slope") if self._on_results(op)][:2]:
            passes["reach"] = traversal.check_reach(engine, chainable)
        for check in (self._check_link, self._check_upstream):
            for op in basic:
                check(op)
        # In a graph of sums every gradient is 1, so there a missing upstream does no harm.
        adder = self._carrier("slope", "link", families="+")
        if carrier := self._carrier("slope", "link", "upstream") or adder:
            passes["twins"] = traversal.check_twins(engine, carrier)
        for op in basic:
            self._check_accumulation(op)
        if (carrier := self._carrier(*STAGES)) and not passes.get("twins"):
            passes["sharing"] = traversal.check_sharing(engine, carrier)
            passes["second pass"] = traversal.check_second_pass(engine, carrier, self.notes)
        for op in (op for op in sound if op not in basic):
            self._check_dependent(op)
        if stranded := [op.name for op in sound if op in self.counted and not self._on_results(op)]:
            self.notes.append(
                f"Some results are not of your class, so these work on leaves only: "
                f"{', '.join(stranded)}."
            )
        if not self._findings():
            if nodes := [op.name for op in basic if engine.run(self.probes[op][0]).node_grads]:
                self.notes.append(
                    f"These leave a node in .grad, where a number is usual: {', '.join(nodes)}."
                )
            usable = [op for op in self.counted if self._on_results(op) and op.name != "x ** y"]
            passes["combinations"] = check_combinations(engine, usable)

    def _check_dependent(self, op: Operation) -> None:
        """Check what a fault elsewhere could make look wrong. A failure counts if none does."""
        parts = self._parts(op)
        # Inside -, / and the like no node is used twice; inside a tanh made of exp, some are.
        is_tree = op.family in ("+", "-", "*", "/", "neg")
        needs = STAGES[:-1] if is_tree else STAGES
        walks = ("reach",) if is_tree else ("reach", "twins", "sharing")
        if any(part.name in self.engine.erratic for part in parts):
            return
        if self.built_on[op] and any(self.passes.get(name) for name in walks):
            return
        if op.keeps_data and self.passes.get("twins"):
            self.probes[op] = [p for p in self.probes[op] if p.point[0][1] < 0] or self.probes[op]
        self._check_slope(op)
        self._check_link(op)
        self._check_upstream(op)
        self._check_accumulation(op)
        if not all(self._passed(part, *needs, if_checked=True) for part in parts):
            self.marks[op] = dict(takewhile(lambda mark: not mark[1], self.marks[op].items()))
        elif self.marks[op].get("accumulation") and not all(map(self._passed, parts)):
            del self.marks[op]["accumulation"]

    def _check_slope(self, op: Operation) -> None:
        own_rule = not self.built_on[op]
        self.marks[op]["slope"] = rules.check_slope(self.engine, op, self.probes[op], own_rule)

    def _check_link(self, op: Operation) -> None:
        if self._is_dead(op) or self.passes.get("reach"):
            return
        if not self._on_results(op) or (op.keeps_data and self.passes.get("twins")):
            return
        inners = self._working("slope")
        if inners and not self.engine.run(self.probes[op][0]).lost_leaves:
            self.marks[op]["link"] = rules.check_link(self.engine, op, inners[0])

    def _check_upstream(self, op: Operation) -> None:
        if self._is_dead(op) or self.passes.get("reach"):
            return
        outers = {other.name for other in self._working("slope", "link")}
        outer = next((code for name, code in OUTERS.items() if name in outers), None)
        if outer is None and "x + y" in outers and not self.engine.run(_TWICE).failed:
            outer = "h + h"
        if outer:
            right = self._passed(op, "slope") and not self.passes.get("twins")
            finding = rules.check_upstream(self.engine, op, self.probes[op], outer, right)
            self.marks[op]["upstream"] = finding

    def _check_accumulation(self, op: Operation) -> None:
        if self._is_dead(op):
            return
        outer = self._carrier("slope", "link")
        if outer or op.operands == ("x", "y"):
            probe, trusted = self.probes[op][0], self._passed(op, "slope")
            finding = rules.check_accumulation(self.engine, op, probe, outer, trusted)
            if outer and op.name.endswith("]") and self._passed(op):
                finding = finding or rules.check_together(self.engine, op, outer)
            self.marks[op]["accumulation"] = finding

    def _passed(self, op: Operation, *stages: str, if_checked: bool = False) -> bool:
        """Did it pass these checks? With none named: has nothing been found against it?"""
        marks = self.marks[op]
        if not stages:
            return not any(marks.values())
        if if_checked and "slope" in marks:
            return not any(marks.get(stage) for stage in stages)
        return all(stage in marks and not marks[stage] for stage in stages)

    def _is_dead(self, op: Operation) -> bool:
        finding = self.marks[op]["slope"]
        return op.name in self.engine.erratic or (finding is not None and finding.mistake in FATAL)

    def _parts(self, op: Operation) -> list[Operation]:
        """What it is built on, of the operations whose faults get reported in their own right."""
        return [part for part in self.built_on[op] if part in self.counted]

    def _on_results(self, op: Operation) -> bool:
        # A subclass may inherit operations that return its base class, without the new methods.
        return all(self._has(kind, op) for kind in self.result_kinds)

    def _working(self, *stages: str) -> list[Operation]:
        """The operations with rules of their own that passed these checks."""
        return [
            op
            for op, parts in self.built_on.items()
            if not (parts or op.keeps_data) and op.form == "plain" and self._passed(op, *stages)
        ]

    def _carrier(self, *stages: str, families: str = "+*") -> Operation | None:
        """A sum or a product that can be trusted so far, to build larger graphs with."""
        return next((op for op in self._working(*stages) if op.family in set(families)), None)

    def _findings(self) -> list[Finding]:
        """One finding for each mistake, with the first example of it. Each exception is one."""

        def kind(finding: Finding) -> tuple[str, str, str]:
            return finding.mistake, finding.hint, finding.error * (finding.mistake == "raises")

        merged = {kind(finding): finding for finding in self.passes.values() if finding}
        for op in self.counted:
            for finding in filter(None, self.marks[op].values()):
                first = merged.setdefault(kind(finding), finding)
                names = tuple(dict.fromkeys((*first.operations, op.name)))
                merged[kind(finding)] = replace(first, operations=names)
        return [
            replace(f, message=f"{f.message} So too in {', '.join(f.operations[1:])}.")
            if len(f.operations) > 1
            else f
            for f in merged.values()
        ]

    def _credit(self, op: Operation) -> Fraction:
        return Fraction(sum(not finding for finding in self.marks[op].values()), len(STAGES))

    def _score(self) -> float:
        """Three quarters for the operations and one for backward(). No check, no credit."""
        # In fractions, since a sum of floats falls on either side of 0.725, by Python's version.
        operations = sum(map(self._credit, self.counted), Fraction()) / len(self.counted)
        backward = Fraction(sum(not finding for finding in self.passes.values()), len(PASSES))
        return min(math.floor(75 * operations + 25 * backward + Fraction(1, 2)), 99) / 100


def _operator_refused(error: str) -> str:
    """The family of the operator that Python says it cannot apply, if any."""
    found = re.search(r"operand type\S* for (unary -|[-+*/]+)", error)
    return found[1].replace("unary -", "neg") if found else ""


_TWICE = Probe.of("x + x", x=3.0)
