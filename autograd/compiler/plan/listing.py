"""A plan in words."""

from __future__ import annotations

from collections.abc import Iterator

from autograd.compiler.plan.nodes import OPS, Node
from autograd.compiler.plan.planner import Plan
from autograd.compiler.plan.steps import Block, Dense, Map, PlanStep


class Listing(str):
    __repr__ = str.__str__  # so that a notebook shows the lines


def listing(plan: Plan) -> Listing:
    """``s[i]`` is a slot, ``w[i]`` a shared number, and ``t5`` one that stays in a register."""
    names: dict[Node, str] = {}

    def name(node: Node) -> str:
        if node.op == "constant":
            return f"{node.number:.15g}"
        if node.op == "shared":
            return f"w[{plan.layout.places[node]}]"
        if node in plan.homes:
            return f"s[{plan.homes[node][0]}]"
        return names.setdefault(node, f"t{len(names)}")

    def statements(node: Node) -> Iterator[str]:
        xs, ws = [name(x) for x in node.operands], [name(w) for w in node.weights]
        if node.op in ("require", "forbid"):
            yield f"{node.op} {xs[0]}"
        elif node.op == "accumulate":
            yield f"gradient of {ws[0]} += {xs[0]}"
        elif node.op == "outer":
            yield from (f"gradient of {w} += {xs[0]} * {x}" for w, x in zip(ws, xs[1:]))
        elif plan.is_computed_in_block(node):
            terms = xs[:1] + [f"{w} * {x}" for w, x in zip(ws, xs[1:])]
            yield f"{name(node)} = {' + '.join(terms) if ws else OPS[node.op].spell(xs)}"
        if node in plan.checked:
            yield f"check {name(node)}"
        for slot in plan.copies(node):
            if name(node) != f"s[{slot}]":
                yield f"s[{slot}] = {name(node)}"

    lines = [f"inputs {', '.join(_slots(*run) for run in plan.inputs)}"]
    for step in plan.steps:
        if isinstance(step, Block):
            lines += ["block", *(f"    {line}" for node in step.nodes for line in statements(node))]
        else:
            lines += _loop(step)
    lines.append(f"outputs {', '.join(_slots(*run) for run in plan.outputs)}")
    return Listing("\n".join(lines))


def _loop(step: PlanStep) -> list[str]:
    assert not isinstance(step, Block)
    if isinstance(step, Map):
        sources = ", ".join(_slots(start, step.count) for start in step.sources)
        lines = [
            f"    {_slots(y, step.count)} = {op}({sources})"
            for op, y in zip(step.ops, step.results)
        ]
        return ["map, exactly" if step.exact else "map", *lines]
    matrix = f"{step.units}x{step.inputs} matrix at w[{step.matrix.start}]"
    sources = _slots(step.sources, step.inputs)
    if isinstance(step, Dense):
        biases = "" if step.biases is None else " + biases"
        return ["dense", f"    {_slots(step.results, step.units)} = ({matrix}) @ {sources}{biases}"]
    return ["outer", f"    gradient of {matrix} += {_slots(step.deltas, step.units)} x {sources}"]


def _slots(start: int, count: int) -> str:
    return f"s[{start}]" if count == 1 else f"s[{start}:{start + count}]"
