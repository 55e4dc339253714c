"""Explore: a program's last expression as a notebook shows it, with its leaves and chain rules."""

from contextlib import suppress
from typing import Any

from autograd import Value, draw, stepper
from autograd.viz.digraph import Digraph
from autograd.viz.explanation import Explanation
from autograd.viz.scene import Scene
from autograd.viz.stepping import Stepper
from playground.bridge.leaves import Place, Watched
from playground.bridge.program import MOST_PRINTED
from playground.bridge.working import chain_rule, working

MOST_LEAVES = 100


class _Outcome:
    """What a program came to. It has a `scene` if that is a graph."""

    def __init__(self, code: str) -> None:
        self.program = Watched(code)
        self.shown = self.program.shown
        self.remark = self.text = ""
        self.scene: Scene | None = None
        if isinstance(self.shown, Value):
            self._draw(self.shown)
        elif not isinstance(self.shown, Stepper | Digraph | Explanation):
            self.text = "" if self.shown is None else repr(self.shown)[:MOST_PRINTED]
            if self.program.root is not None:
                with suppress(TypeError):  # a rule written as a closure cannot be drawn
                    self._draw(self.program.root)
        if isinstance(self.shown, Stepper):
            self.scene = self.shown.scene

    def _draw(self, root: Value) -> None:
        self.program.label(root)
        try:
            self.shown = stepper(root)
        except ValueError:
            self.shown, self.scene = draw(root), Scene(root)
            self.remark = "This graph is too large to step through, so it is folded."


_latest: dict[str, _Outcome] = {}  # of the last program that ended well, by its code


def run(code: str, chosen: str = "") -> dict[str, Any]:
    """Run `code`. For a graph, also derive the gradient at the node `chosen`, or at a leaf."""
    outcome = _Outcome(code)
    shown, scene = outcome.shown, outcome.scene
    found: dict[str, Any] = {"remark": outcome.remark, "text": outcome.text, "leaves": []}
    if isinstance(shown, Stepper):
        found["stepper"] = shown.contents()
    elif isinstance(shown, Digraph):
        found["picture"] = _svg(shown)
    elif isinstance(shown, Explanation):
        found["working"] = working(shown)
    if scene:
        found["leaves"], count = _leaves(outcome.program, scene)
        if count > MOST_LEAVES:
            found["remark"] += f" The first {MOST_LEAVES} of its {count:,} leaves are listed."
        found["chain"] = _chain(scene, chosen, found["leaves"][0]["name"])
    _latest.clear()
    _latest[code] = outcome
    return found


def chain(code: str, chosen: str) -> dict[str, Any]:
    """The chain rule for another node of the graph on show."""
    scene = _outcome(code).scene
    assert scene
    return _chain(scene, chosen, scene.names[scene.root])


def still(code: str, step: int) -> dict[str, Any]:
    """The stepper's picture at one move."""
    frames = _outcome(code).shown.frames()
    return {"picture": _svg(frames[min(step, len(frames) - 1)])}


def _outcome(code: str) -> _Outcome:
    return _latest.get(code) or _Outcome(code)  # Python may have been started afresh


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
            "place": places[leaf]._asdict() if leaf in places else None,
        }
        for leaf in leaves
    ], len(every)


def _svg(picture: Digraph) -> str:
    return str(picture.pipe(format="svg", encoding="utf-8"))
