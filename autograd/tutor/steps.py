"""`check_steps`: marking numbers worked by hand, as a fair teacher would."""

import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any, Literal

from autograd import graph
from autograd.engine import Value, topological_order
from autograd.errors import UndefinedDerivative
from autograd.operation import as_number
from autograd.tutor.hints import Path, hint
from autograd.tutor.spreads import Precision, Spread, exactly, union, written_as
from autograd.tutor.working import Use, Working

Kind = Literal["value", "grad"]
Verdict = Literal["correct", "follows", "trivial", "slip", "blank"]

_REMARKS = {
    "correct": "correct",
    "follows": "follows from an earlier slip",
    "trivial": "no mark: an earlier slip left only a 0 to work with",
}


@dataclass(frozen=True)
class Step:
    """One marked number. `expected` is what the sheet's own earlier numbers give, unrounded."""

    label: str
    kind: Kind
    given: float | None
    exact: float
    expected: float
    verdict: Verdict
    hint: str = ""

    def __str__(self) -> str:
        name = self.label if self.kind == "value" else f"gradient of {self.label}"
        if self.given is None:
            return f"{name}: not answered"
        remark = _REMARKS.get(self.verdict)
        if remark is None:
            remark = "SLIP."
            if math.isfinite(self.expected):
                remark += f" The numbers before it give {self.expected:.6g}."
        return f"{name} = {self.given:.12g}: {remark} {self.hint}".rstrip()


@dataclass(frozen=True, repr=False)
class StepReport:
    """The marked `steps`, values forward and then gradients backward. Truthy if all are correct."""

    steps: list[Step]

    def __bool__(self) -> bool:
        return bool(self.steps) and all(step.verdict == "correct" for step in self.steps)

    @property
    def slips(self) -> list[str]:
        """The labels at which an error entered."""
        return list(dict.fromkeys(step.label for step in self.steps if step.verdict == "slip"))

    @property
    def score(self) -> float:
        """The share of steps that are correct, or follow correctly from a slip."""
        earned = sum(step.verdict in ("correct", "follows") for step in self.steps)
        return earned / max(len(self.steps), 1)

    def __repr__(self) -> str:
        if not self.steps:
            return "Nothing to mark: give values= or grads=."
        verdict = "All correct" if self else "Not finished"
        if self.slips:
            verdict = f"An error entered at {', '.join(self.slips)}"
        return "\n".join([f"{verdict}. Score {self.score:.0%}.", *(f"  {s}" for s in self.steps)])


def check_steps(
    root: Value,
    values: Mapping[str, Any] | None = None,
    grads: Mapping[str, Any] | None = None,
    digits: int = 3,
    *,
    asked: tuple[Iterable[str], Iterable[str]] | None = None,
    figures: int | None = None,
) -> StepReport:
    """Mark `values` and `grads` of the graph under `root`, worked by hand and keyed by label.

    Any number on the way, written down or not, may be rounded or cut off to `digits` decimals or
    more. A wrong number that follows from an earlier slip is not a second slip, and earns its mark
    unless it only carries a 0. None or ``...`` is a blank. Labels may be typed plainly: ``"h1"`` or
    ``"h_1"`` finds h₁. No ``grad`` is changed.

    Any subset may be given. If `asked` lists the labels of the values and of the gradients that
    were set, one that is left out is a blank, and no other earns a mark. With `figures`, a large
    number may keep that many significant figures in place of the decimals.

    >>> w = Value(0.3, label="w")
    >>> h = (w * 0.9).sigmoid()
    >>> h.label = "h"
    >>> error = (h - 1) ** 2
    >>> bool(check_steps(error, {"h": 0.567}, {"h": -0.866, "w": -0.191}))
    True
    >>> check_steps(error, {"h": 0.567}, {"h": 0.866, "w": 0.191})
    An error entered at h. Score 67%.
      h = 0.567: correct
      gradient of h = 0.866: SLIP. The numbers before it give -0.866. Check the sign.
      gradient of w = 0.191: follows from an earlier slip
    """
    if not isinstance(root, Value):
        raise TypeError(
            f"check_steps() needs the Value at the end of the calculation, not a "
            f"{type(root).__name__}. For a network, pass nn.trace(model, x, target).loss."
        )
    if not isinstance(digits, int) or not 0 <= digits <= 15:
        raise ValueError(f"digits is a count of decimals, from 0 to 15, not {digits!r}.")
    if figures is not None and (not isinstance(figures, int) or figures < 1):
        raise ValueError(f"figures is a count of significant figures, not {figures!r}.")
    marker = _Marker(root, Precision(digits, figures))
    wanted_values, wanted_grads = asked or (None, None)
    forward = marker.mark("value", values, wanted_values)
    return StepReport([*forward, *marker.mark("grad", grads, wanted_grads)])


Answers = dict[Value, tuple[str, float | None]]  # for a node: the label as typed, and the number


class _Marker:
    """Works the sheet several ways at once.

    `honest` makes no slip, those `carrying` go on from each slip along every path, and `literal`
    takes each number as it is written, to say what the next should have been.
    """

    def __init__(self, root: Value, precision: Precision) -> None:
        self.root, self.precision = root, precision
        self.nodes, self.leaves = topological_order(root)
        self.honest, self.literal = Working(precision), Working(None)
        self.carrying = [Working(precision), Working(precision, by_input=True)]
        self.workings = (self.literal, self.honest, *self.carrying)
        self.records = {node: graph.record(node) for node in self.nodes}
        self.named: dict[object, list[Value]] = defaultdict(list)
        for node in (node for node in (*self.leaves, *self.nodes) if node.label):
            for spelling in _spellings(node.label):
                self.named[spelling].append(node)
        self.exact = {root: root.data}  # as computed: a weight may have been updated since
        self.uses: dict[Value, list[Use]] = defaultdict(list)
        for node, record in self.records.items():
            if graph.is_by_hand(node):
                graph.refuse_closure()
            for index, operand in enumerate(record.operands):
                if operand is not None:
                    self.exact[operand] = record.numbers[index]
                    self.uses[operand].append((node, record, index))
        if not all(map(math.isfinite, self.exact.values())):
            raise ValueError("This graph holds a number that is not finite. Check its inputs.")

    def _read(self, answers: Mapping[str, Any] | None, argument: str) -> Answers:
        if answers is not None and not hasattr(answers, "items"):
            raise TypeError(f'{argument} maps labels to numbers, as in {{"h1": 0.761}}.')
        found: Answers = {}
        for label, number in () if answers is None else answers.items():
            node = self._find(label)
            if node in found:
                raise ValueError(f"{found[node][0]!r} and {label!r} name the same node. Keep one.")
            if number is None or number is ...:
                found[node] = (label, None)
                continue
            number = number.data if isinstance(number, Value) else number
            number = as_number(number, f"{argument}[{label!r}] of check_steps")
            if not math.isfinite(number):
                raise ValueError(f"{argument}[{label!r}] is {number}. For a blank, write None.")
            found[node] = (label, number)
        return found

    def _find(self, label: object) -> Value:
        matches = next(filter(None, map(self.named.get, _spellings(label))), [])
        if len(matches) == 1:
            return matches[0]
        if matches:
            raise ValueError(f"{len(matches)} nodes have the label {label!r}. Give each its own.")
        known = [_plainly(node.label) for node in (*self.leaves, *self.nodes) if node.label]
        near = get_close_matches(_plainly(label), known, 5, 0.5) or known[:20]
        remedy = f"Try one of: {', '.join(near)}." if near else "Set .label on the nodes to mark."
        raise ValueError(f"No node has the label {label!r}. {remedy}")

    def mark(
        self, kind: Kind, given: Mapping[str, Any] | None, asked: Iterable[str] | None
    ) -> Iterator[Step]:
        answers = self._read(given, f"{kind}s")
        owed = answers if asked is None else {self._find(label): (label, None) for label in asked}
        answers = owed | answers
        for node, exact in self._forward() if kind == "value" else self._backward(answers):
            step = self._settle(node, answers, kind, exact)
            if step and (node in owed or step.verdict == "slip"):
                yield step

    def _forward(self) -> Iterator[tuple[Value, float]]:
        """Work each node's value from those settled so far, and give the exact one."""
        for node in (*self.leaves, *self.nodes):
            record, exact = self.records.get(node), self.exact[node]
            for working in self.workings:
                working.values[node] = working.value(record) if record else exactly(exact)
            yield node, exact

    def _backward(self, answers: Answers) -> Iterator[tuple[Value, float]]:
        if not answers:
            return
        flow = graph.Flow(self.root, self.nodes, self.leaves)
        for node in (*reversed(self.nodes), *filter(answers.__contains__, self.leaves)):
            exact, uses = flow.grads.get(node, 0.0), self.uses[node]
            if node in answers and not math.isfinite(exact):
                raise UndefinedDerivative(flow.problem())
            for working in self.workings:
                working.grads[node] = working.grad(uses) if uses else exactly(1.0)
            yield node, exact

    def _settle(self, node: Value, answers: Answers, kind: Kind, exact: float) -> Step | None:
        """Judge the number given for a node, if any, and decide what is carried on from it."""
        literal, *tables = (w.grads if kind == "grad" else w.values for w in self.workings)
        label, given = answers.get(node, ("", None))
        expected = _number(literal[node])
        if given is None:
            for table in tables:
                table[node] = self.honest.carried(table[node])
            return Step(label, kind, None, exact, expected, "blank") if node in answers else None
        right, *following = (written_as(t[node], given, self.precision.at(given)) for t in tables)
        # The writer goes on from the number as written, or from what the calculator still holds.
        literal[node], as_written = exactly(given), self.honest.carried(exactly(given))
        honest = tables[0]
        honest[node] = union(as_written + right) if right else self.honest.carried(honest[node])
        for working, table, fitting in zip(self.carrying, tables[1:], following):
            table[node] = union(as_written + right + fitting)
            if kind == "value" and not fitting:
                working.astray.add(node)
        verdict: Verdict = "correct" if right else "follows" if any(following) else "slip"
        if verdict == "follows" and self._is_trivial(node, kind, given):
            verdict = "trivial"
        cause = self._hint(node, kind, given, expected) if verdict == "slip" else ""
        return Step(label, kind, given, exact, expected, verdict, cause)

    def _is_trivial(self, node: Value, kind: Kind, given: float) -> bool:
        """Does the step start from zeros, or end in one that no relu or the like decided on?"""
        values, grads, zero = self.literal.values, self.literal.grads, exactly(0.0)
        if kind == "value":
            op, operands, _, _ = self.records[node]
            computed = [values[v] for v in operands if v is not None and v in self.records]
            if computed and all(spread == zero for spread in computed):
                return True
            decided = op.piecewise
        else:
            users = [user for user, record, _ in self.uses[node] if record.op.piecewise]
            decided = values[node] != zero and any(grads[user] != zero for user in users)
        return not decided and bool(written_as(zero, given, self.precision.at(given)))

    def _hint(self, node: Value, kind: Kind, given: float, expected: float) -> str:
        literal = self.literal
        paths = [
            Path(
                user.label or graph.describe(user),
                record.op.name,
                _number(literal.grads[user]),
                _number(literal.slope(user, record, index)),
            )
            for user, record, index in (self.uses[node] if kind == "grad" else ())
        ]
        value, leaves = _number(literal.values[node]), [self.exact[leaf] for leaf in self.leaves]
        return hint(given, expected, self.precision.at(given), paths, value, leaves)


def _plainly(label: object) -> str:
    return unicodedata.normalize("NFKC", str(label)).strip()


def _spellings(label: object) -> Iterable[tuple[int, object]]:
    """Ever looser: W₁₂ as it is, as W12, and then with no regard to the marks in W_{1,2}."""
    return enumerate([label, _plainly(label), re.sub(r"[\s_^,{}]", "", _plainly(label))])


def _number(spread: Spread) -> float:
    """The one number that a working without rounding has, or NaN if a slip left the domain."""
    return spread[0][0] if spread else math.nan
