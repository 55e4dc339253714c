"""Folding a large graph: nodes that play the same part become one box."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping
from itertools import chain

from autograd.engine import Value
from autograd.operation import TABLE
from autograd.viz.parts import weight_in
from autograd.viz.scene import Scene
from autograd.viz.size import Size, distances, measure
from autograd.viz.text import SUBSCRIPTS

BANDS = 8  # the boxes that a long chain is cut into
INDEX = SUBSCRIPTS + "0123456789,_"
MOST_SINGLED_OUT = 4
BOXES_PER_PART = 3  # its own, and room for those in which parts meet

Parts = Mapping[str, Collection[Value]]


class Names(tuple[str, ...]):
    """The kind of a node that comes from these parts of a model."""


def stem(node: Value) -> str:
    """A label without its index: W for W₁₂."""
    return str(node.label or "").rstrip(INDEX)


def fold(scene: Scene, max_nodes: int, parts: Parts) -> tuple[dict[Value, Hashable], Size]:
    """Each node's kind, in the finest grouping that fits: by `parts`, or by the graph's shape."""
    operands = scene.operands()
    alone = {scene.root, scene.fault}
    if len(scene.wanted) <= min(MOST_SINGLED_OUT, max_nodes - 4):
        alone.update(scene.wanted)
    by_parts = _by_parts(scene, max_nodes, parts) if parts else ()
    for kinds in chain(by_parts, _groupings(scene, operands, alone, max_nodes)):
        kinds |= {node: node for node in alone if node in kinds}
        feeding: dict[Hashable, set[Hashable]] = {kinds[node]: set() for node in operands}
        if len(feeding) <= max_nodes:
            for node, kind in kinds.items():
                feeding[kind].update(map(kinds.__getitem__, operands[node]))
            size = measure({kind: feeding[kind] - {kind} for kind in feeding})
            if size.fits(max_nodes) and size.can_be_laid_out():
                break
    return kinds, size


def _by_parts(scene: Scene, max_nodes: int, named: Parts) -> Iterator[dict[Value, Hashable]]:
    """A node goes with the part whose weight it multiplies, or else with its operands' parts."""
    wholes: dict[str, list[Value]] = defaultdict(list)  # block.q and block.k make block
    for name, parameters in named.items():
        wholes[name.rpartition(".")[0] or name] += parameters
    if BOXES_PER_PART * len(named) > max_nodes and len(wholes) > 1:
        named = wholes
    none = frozenset[str]()
    sources: dict[Value | None, frozenset[str]] = {}
    for name, parameters in named.items():
        sources |= dict.fromkeys(parameters, frozenset([name]))
    weights = {node for node in sources if node not in scene.records}
    for node, record in scene.records.items():
        weight = weight_in(record, weights)
        found = {sources.get(v, none) for v in (record.operands if weight is None else [weight])}
        sources.setdefault(node, found.pop() if len(found) == 1 else none.union(*found))
    titles = {
        own: Names(name for name in named if name in own) for own in {none, *sources.values()}
    }
    yield {node: titles[sources.get(node, none)] for node in scene.nodes}
    yield {node: Names(titles[sources.get(node, none)][-1:]) for node in scene.nodes}


def _groupings(
    scene: Scene, operands: dict[Value, list[Value]], alone: set[Value | None], max_nodes: int
) -> Iterator[dict[Value, Hashable]]:
    """Ways to sort the nodes into kinds, from fine to coarse."""
    whole = _whole_sums(scene, operands)
    results = [node for node in scene.nodes if operands[node]]
    heights = dict.fromkeys(scene.nodes, 0)
    for node in results:
        heights[node] = max(map(heights.__getitem__, operands[node])) + (node not in whole)
    depths = distances(operands, whole)

    def by(kind: Callable[[Value], Hashable], leaves_by_use: bool = True) -> dict[Value, Hashable]:
        kinds = {node: kind(node) for node in results if node not in whole}
        kinds |= {part: kinds[node] for part, node in whole.items()}
        used: dict[Hashable, set[Value]] = defaultdict(set)
        for node in results if leaves_by_use else ():
            used[kinds[node]].update(operands[node])
        uses: dict[Value, list[Hashable]] = {v: [] for v in scene.nodes if v not in kinds}
        for user, nodes in used.items():
            for leaf in nodes & uses.keys():
                uses[leaf].append(user)
        return kinds | {v: ("leaf", leaves_by_use and stem(v), *uses[v]) for v in uses}

    records, tallest = scene.records, heights[scene.root]
    if tallest <= max_nodes:
        yield by(lambda v: (heights[v], depths[v], records[v].op.name, stem(v)))
        yield by(lambda v: (heights[v], records[v].op.name))
        yield by(lambda v: heights[v])
    bands = max(1, min(BANDS, max_nodes - len(alone) - 1))
    yield by(lambda v: (heights[v] - 1) * bands // tallest)
    yield by(lambda v: (heights[v] - 1) * bands // tallest, leaves_by_use=False)


def _whole_sums(scene: Scene, operands: dict[Value, list[Value]]) -> dict[Value, Value]:
    """For each partial sum in a chain such as Python's `sum` makes, the sum that it is part of."""
    sums = {node for node, record in scene.records.items() if record.op is TABLE["add"]}
    uses = Counter(chain.from_iterable(operands.values())) if sums else Counter()
    whole: dict[Value, Value] = {}
    for node in reversed(scene.nodes):
        for part in operands[node] if node in sums else ():
            if part in sums and uses[part] == 1 and operands[part] and not part.label:
                whole[part] = whole.get(node, node)
    return whole
