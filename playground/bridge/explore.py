"""Explore: a program's last expression as a notebook shows it, with its leaves and chain rules."""

import re
from collections.abc import Iterator
from typing import Any

from autograd import Value, draw, stepper
from autograd.viz.digraph import Digraph
from autograd.viz.explanation import Explanation
from autograd.viz.scene import Scene
from autograd.viz.stepping import Stepper
from playground.bridge.leaves import PICTURED, Place, Watched
from playground.bridge.program import MOST_PRINTED
from playground.bridge.working import chain_rule, working

MOST_LEAVES = 100


class _Outcome:
    """What a program came to. It has a `scene` if that is a graph."""

    def __init__(self, code: str, seed: str) -> None:
        if not seed.isdecimal():
            raise ValueError("The link's random= needs a whole number, such as 0.")
        self.program = Watched(code, int(seed))
        self.shown = self.program.shown
        self.remarks = [*_remarks(self.program)]
        self.scene: Scene | None = None
        if isinstance(self.shown, Value):
            self._draw(self.shown)
        elif not isinstance(self.shown, PICTURED) and self.program.root is not None:
            try:
                self._draw(self.program.root)
            except TypeError as error:  # a rule written as a closure cannot be drawn
                self.remarks.append(str(error))
        if isinstance(self.shown, Stepper):
            self.scene = self.shown.scene

    def _draw(self, root: Value) -> None:
        self.program.label(root)
        try:
            self.shown = stepper(root)
        except ValueError:
            self.shown, self.scene = draw(root), Scene(root)
            self.remarks.append("This graph is too large to step through, so it is folded.")


def _remarks(program: Watched) -> Iterator[str]:
    """Where the program has not run just as it is written."""
    if program.python.split() != program.code.split():
        yield "Prompts such as >>> and commands such as !pip are passed over."
    if re.search(r"(?m)^\s*(from|import) +micrograd\b", program.python):
        yield "chalkgrad's autograd and nn stand in for micrograd."
    if lacking := ", ".join(dict.fromkeys(program.names["__lacking__"].values())):
        yield f"It ran without {lacking}, which the playground lacks."


def _has_an_engine(program: Watched) -> bool:
    return any(
        name == "Value" or hasattr(cls, "backward")
        for name, cls in program.names.items()
        if isinstance(cls, type) and not issubclass(cls, Value) and cls.__module__ == "__main__"
    )


_latest: dict[tuple[str, str], _Outcome] = {}  # of the last program that ended well


def run(code: str, seed: str = "0", chosen: str = "") -> dict[str, Any]:
    """Run `code`. For a graph, also derive the gradient at the node `chosen`, or at a leaf."""
    outcome = _Outcome(code, seed)
    program, shown, scene = outcome.program, outcome.shown, outcome.scene
    found: dict[str, Any] = {
        "text": program.text[:MOST_PRINTED],
        "leaves": [],
        "hasRoot": program.root is not None,
        "isRandom": program.is_random,
        "ownEngine": not scene and _has_an_engine(program),
    }
    if isinstance(shown, Stepper):
        found["stepper"] = shown.contents()
    elif isinstance(shown, Digraph):
        found["picture"] = _svg(shown)
    elif isinstance(shown, Explanation):
        found["working"] = working(shown)
    if scene:
        found["leaves"], count = _leaves(program, scene)
        if count > MOST_LEAVES:
            outcome.remarks.append(f"The first {MOST_LEAVES} of its {count:,} leaves are listed.")
        found["chain"] = _chain(scene, chosen, found["leaves"][0]["name"])
    _latest.clear()
    _latest[code, seed] = outcome
    return found | {"remark": " ".join(outcome.remarks)}


def chain(code: str, seed: str, chosen: str) -> dict[str, Any]:
    """The chain rule for another node of the graph on show."""
    scene = _outcome(code, seed).scene
    assert scene
    return _chain(scene, chosen, scene.names[scene.root])


def still(code: str, seed: str, step: int) -> dict[str, Any]:
    """The stepper's picture at one move."""
    frames = _outcome(code, seed).shown.frames()
    return {"picture": _svg(frames[min(step, len(frames) - 1)])}


def _outcome(code: str, seed: str) -> _Outcome:
    return _latest.get((code, seed)) or _Outcome(code, seed)  # Python may have been started afresh


def _chain(scene: Scene, chosen: str, otherwise: str) -> dict[str, Any]:
    nodes = {scene.names[node]: node for node in scene.nodes}
    name = chosen if chosen in nodes else otherwise
    return {"name": name, **chain_rule(scene.root, nodes[name])}


def _leaves(program: Watched, scene: Scene) -> tuple[list[dict[str, Any]], int]:
    """The first leaves, in the order of the program's text, and the number of them all."""
    every = [node for node in scene.nodes if not scene.edges(node)]
    places = program.places(scene, every[:MOST_LEAVES])
    last = Place(len(program.code), 0)
    leaves = sorted(every[:MOST_LEAVES], key=lambda v: (places.get(v, last).start, scene.names[v]))
    return [
        {
            "name": scene.names[leaf],
            "number": f"{scene.values[leaf]:.6g}",
            "exact": repr(scene.values[leaf]),
            "place": places[leaf]._asdict() if leaf in places else None,
        }
        for leaf in leaves
    ], len(every)


def _svg(picture: Digraph) -> str:
    return str(picture.pipe(format="svg", encoding="utf-8"))
