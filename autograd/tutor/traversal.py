"""The checks of backward() as a whole: its seed, its reach, its order and its memory.

They are built from operations that have passed their own checks. Each returns a finding, or None.
"""

from collections.abc import Sequence

from autograd.tutor.findings import Finding
from autograd.tutor.operations import Operation
from autograd.tutor.probes import Engine, Outcome, Probe, close
from autograd.tutor.rules import chains

# In these programs @ stands for + or *, whichever the engine gets right. The paths to h are of
# equal weight where they can be, so it does not matter which of them an engine takes first.
UNEVEN = "h = x @ y; h @ (h @ a)"
SHARED = (
    "h = x @ y; h @ h",
    "h = x @ y; (h @ a) @ (h @ b)",
    UNEVEN,
    "h = x @ y; (h @ a) @ h",
    "h = x @ y; h @ (((h @ a) @ b) @ z)",
    "h = x @ y; (a @ (b @ (z @ h))) @ h",
    "h = x @ y; g = h @ h; k = g @ g; k @ k",
    "h = x @ y; unused = h @ a; h @ b",
)
LEAVES = {"x": 2.0, "y": 3.0, "z": 1.5, "a": 4.0, "b": 7.0}


def _probe(code: str, carrier: Operation, **point: float) -> Probe:
    return Probe.of(code.replace("@", carrier.family), **LEAVES | point)


def check_seed(engine: Engine, probes: Sequence[Probe], fresh_grad: float) -> Finding | None:
    """Does backward() get started? Tells `engine` of any fault that it can work around."""
    outcomes = [outcome for outcome in map(engine.run, probes) if not outcome.broken]
    for outcome in (outcome for outcome in outcomes if outcome.failed):
        if fresh_grad and _everywhere(outcome, offset=fresh_grad):
            return outcome.finding("grad_not_zero")
        if outcome.root_grad and _everywhere(outcome, scale=outcome.root_grad):
            return outcome.finding("wrong_seed")
        if outcome.silent:
            engine.seeded = True
            if any(engine.run(outcome.probe).grads.values()):
                return outcome.finding("root_not_seeded")
            engine.seeded = False
    if outcomes and all(outcome.silent for outcome in outcomes):
        spied = [engine.run(outcome.probe, spies=True) for outcome in outcomes]
        if any(outcome.written_early for outcome in spied):
            return None  # the rules are at fault, and their own check says so
        if spied[0].written and not outcomes[0].root_grad:
            return outcomes[0].finding("root_not_seeded")
        if len(outcomes) > 1 and not any(outcome.depths for outcome in spied):
            return outcomes[0].finding("rules_never_run")
    if any(outcome.probe.code == "x * y" and not outcome.failed for outcome in outcomes):
        engine.zero_is_one = engine.run(Probe.of("x * y", x=2.0, y=0.0)).grads.get("x") == 1
    failures = [outcome for outcome in outcomes if outcome.failed]
    if failures and all(grad == 1 for outcome in outcomes for grad in outcome.grads.values()):
        # A rule that forgets its slope gives ones too, but a seed overwrites what a rule adds.
        twice = failures[0].probe.code.replace("y", "x")
        if twice.count("x") == 2 and engine.run(Probe.of(twice, x=3.0)).grads == {"x": 1}:
            return failures[0].finding("reseeded")
    return None


def _everywhere(outcome: Outcome, scale: float = 1.0, offset: float = 0.0) -> bool:
    return all(close(g, outcome.true_grads[x] * scale + offset) for x, g in outcome.grads.items())


def check_reach(engine: Engine, operations: Sequence[Operation]) -> Finding | None:
    """Does a gradient pass through two operations in a row?"""
    outcomes = [
        outcome
        for outer in operations
        for inner in operations
        for outcome, _ in chains(engine, outer, inner)
    ]
    if not outcomes:
        return None
    # If the inner rule writes to x but x ends at 0, it did run, only too soon.
    if (worst := engine.run_in_every_order(outcomes[0].probe, spies=True)).varies:
        return worst.diagnosis("wrong_order" if "x" in worst.written else "operand_left_out")
    lost = [outcome for outcome in outcomes if "x" in outcome.lost_leaves]
    for outcome in lost:
        if "x" in engine.run(outcome.probe, spies=True).written:
            return outcome.finding("order_not_reversed", "x")
    if len(operations) > 1 and len(lost) == len(outcomes):
        return lost[0].finding("stops_early", "x")
    if all(close(o.grads.get("x", 0.0), 2 * o.true_grads["x"]) for o in outcomes):
        return outcomes[0].finding("doubled_gradient", "x")  # a loop and a recursion, both at once
    return None


def check_twins(engine: Engine, carrier: Operation) -> Finding | None:
    """Are nodes that hold the same number kept apart?"""
    probes = [
        _probe("x @ y", carrier, x=3.0),
        _probe("(x @ y) @ z", carrier, z=0.0 if carrier.family == "+" else 1.0),
        _probe("(x @ y) @ (a @ b)", carrier, a=3.0, b=2.0),
    ]
    for outcome in (outcome for outcome in map(engine.run, probes) if outcome.failed):
        apart = _probe(outcome.probe.code, carrier)
        if outcome.broken or not engine.run(apart).failed:  # or else the numbers are not to blame
            return outcome.diagnosis("hash_by_data")
    return None


def check_sharing(engine: Engine, carrier: Operation) -> Finding | None:
    """Does a node that is used twice pass its gradient on once, when that is complete?"""
    outcomes = (
        (engine.run_in_every_order if code == UNEVEN else engine.run)(_probe(code, carrier))
        for code in SHARED
    )
    outcome = next((outcome for outcome in outcomes if outcome.failed), None)
    if outcome is None or outcome.broken:
        return outcome.diagnosis("wrong_value") if outcome else None
    # Recursion and a list with repeats give the same numbers. The depth of the stack differs.
    depths = engine.run(_probe("(x @ y) @ z", carrier), spies=True).depths
    if depths.get("x", [0])[0] > depths.get("z", [0])[0] > 0:
        return outcome.finding("plain_recursion")
    if outcome.grads["x"] <= outcome.true_grads["x"]:
        return outcome.finding("wrong_order")
    # A walk that knows where it has been does not go below the shared node a second time.
    below = engine.run(_probe("h = (x @ y) @ z; (h @ a) @ (h @ b)", carrier), spies=True).depths
    return outcome.finding("listed_twice" if len(below.get("x", [])) == 1 else "no_visited_set")


def check_second_pass(engine: Engine, carrier: Operation, notes: list[str]) -> Finding | None:
    """With the gradients reset, is a second graph right? A tape may be kept, or be used up."""

    def run(code: str) -> Outcome:
        return engine.run(_probe(code, carrier))

    again = run("g = x @ y; g.backward(); x.grad = y.grad = 0.0; x @ z")
    if again.grads.get("y"):
        if not run("unused = y @ z; unused.grad = 1.0; x @ a").grads.get("y"):
            return again.finding("stale_state")
        notes.append(
            "backward() replays every operation ever recorded, those of earlier graphs too. "
            "Clear that record between the steps of training."
        )
    through = run("h = x @ y; g = h @ a; g.backward(); x.grad = y.grad = h.grad = 0.0; h @ b")
    if "x" in through.lost_leaves and not run("h = x @ y; g = a @ b; g.backward(); h").lost_leaves:
        return through.finding("stale_state", "x")
    return None
