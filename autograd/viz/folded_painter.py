"""The boxes and arrows of a folded graph."""

import math
import textwrap
from collections import Counter, defaultdict
from collections.abc import Sequence

from autograd.engine import Value
from autograd.viz import style
from autograd.viz.digraph import Digraph
from autograd.viz.folding import Names, Parts, fold, stem
from autograd.viz.painter import Painter
from autograd.viz.style import ink
from autograd.viz.text import count, legible, root_mean_square


class FoldedPainter(Painter):
    """Paints a box for each group of nodes, and an arrow for all the edges between two groups."""

    crowded = False

    def folded(self, max_nodes: int, parts: Parts) -> Digraph:
        scene, (kinds, size) = self.scene, fold(self.scene, max_nodes, parts)
        self._named = {node for group in parts.values() for node in group}
        self.show, self.with_logits = self.show - {"slopes"}, False
        self._more_digits = {}  # no operands stand side by side
        picture = self.canvas(size.columns - 2)  # columns without slopes are narrower
        picture.graph_attr["ranksep"] = "0.45"
        groups, flows = defaultdict(list), defaultdict(list)
        ids = {kind: f"n{n}" for n, kind in enumerate(dict.fromkeys(map(kinds.get, scene.nodes)))}
        for node in scene.nodes:
            groups[kinds[node]].append(node)
            for edge in scene.edges(node):
                if (source := ids[kinds[edge.operand]]) != (target := ids[kinds[node]]):
                    flows[source, target].append(scene.share(node, edge))
        for kind, nodes in groups.items():
            names = kind if isinstance(kind, Names) else ()
            first, plain = nodes[0], len(nodes) == 1 and not names
            box = self.box(first, scene.grads.get(first)) if plain else self._group(nodes, names)
            style.add(picture, ids[kind], **box)
        sizes = {pair: _typical(shares) for pair, shares in flows.items()}
        scale = style.largest(sizes.values())
        drawn = []
        for (operand, user), shares in flows.items():
            line = style.stroke(sizes[operand, user], scale) | {"color": _common_colour(shares)}
            drawn.append(line if "grads" in self.show else {})
            style.add(picture, operand, user, **drawn[-1])
        note = (
            f"Folded: {count(len(scene.nodes), 'node')} in {len(groups)} boxes. A double "
            "box holds nodes that play the same part. To see more, pass wrt= or raise max_nodes."
        )
        key = [ink("both signs", style.MIXED), ink("|∂| ≈ root mean square", style.QUIET)]
        lines = [*self.legend(drawn), *([style.spread(key)] if "grads" in self.show else [])]
        notes = [ink(line) for line in textwrap.wrap(note, 90)]
        picture.attr(label=style.stack([ink(""), *notes, *lines]))
        return picture

    def _group(self, nodes: Sequence[Value], parts: Sequence[str]) -> dict[str, str]:
        """The figures in the box of one part of a model are those of its own Values."""
        scene, number = self.scene, self.notation.number
        results = [node for node in nodes if node in scene.records]
        own = [node for node in nodes if node in self._named] if parts else []
        size = count(len(nodes), "node" if results else "input")
        if own:
            kind = "result" if own[-1] in scene.records else "weight"
            lines = [ink(legible(parts[0]), bold=True), ink(count(len(own), kind))]
        elif parts:
            names = [parts[0], "…", parts[-1]] if len(parts) > 3 else parts
            rows = textwrap.wrap(legible("after " + ", ".join(names)), 18, break_long_words=False)
            lines = [*(ink(row, bold=True) for row in rows), ink(size)]
        else:
            stems = list(dict.fromkeys(map(stem, nodes)))
            title = ", ".join(map(legible, filter(None, stems))) if len(stems) <= 3 else ""
            lines = [ink(f"{title}: {size}" if title else size, bold=True)]
        if results and "formulas" in self.show:
            kinds = Counter(map(self.operation, results))
            names = ", ".join(name for name, _ in kinds.most_common(3))
            rows = textwrap.wrap(names + "…" * (len(kinds) > 3), 22, break_long_words=False)
            lines += [ink(row, style.QUIET) for row in rows]
        if "values" in self.show:
            values = [scene.values[node] for node in own or nodes]
            lines.append(ink(" to ".join(dict.fromkeys(number(f(values)) for f in (min, max)))))
        if corners := sum(bool(scene.corner(node)) for node in results):
            lines.append(ink(f"▲ {corners:,} at a kink or jump", style.MIXED, bold=True))
        if "grads" in self.show:
            grads = [scene.grads.get(node) for node in own or nodes]
            lines.append(ink(f"|∂| ≈ {number(_typical(grads) or 0.0)}", _common_colour(grads)))
            if idle := grads.count(None):  # not "dead": it may only have lost to a larger one
                lines.append(ink(f"{idle:,} without influence", style.DEAD))
        return {"label": style.stack(lines), "peripheries": "2"}


def _typical(gradients: Sequence[float | None]) -> float | None:
    if all(gradient is None for gradient in gradients):
        return None
    return root_mean_square([gradient or 0.0 for gradient in gradients])


def _common_colour(gradients: Sequence[float | None]) -> str:
    live = [gradient for gradient in gradients if gradient is not None]
    if not all(map(math.isfinite, live)):
        return style.FAULT
    low, high = min(live, default=0.0), max(live, default=0.0)
    return style.MIXED if low < 0 < high else style.colour((low or high) if live else None)
