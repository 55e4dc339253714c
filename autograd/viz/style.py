"""The look that all pictures share: colours, widths, labels and the legend."""

import html
import math
import textwrap
from collections.abc import Iterable, Sequence

from autograd.viz.digraph import Digraph
from autograd.viz.lettering import FONT, FONT_SIZE, cell, width
from autograd.viz.text import legible

# Orange and blue stay apart under every kind of colour blindness. A picture brings its own paper,
# so that it reads the same in a dark notebook.
POSITIVE, NEGATIVE, MIXED, FAULT = "#b84a00", "#1560bd", "#6b4f9e", "#d0021b"
INK, QUIET, DEAD, PAPER = "#1a1a1a", "#5c6370", "#8b9099", "#ffffff"
LIT, GLOW, FADED, ALARM, RULE = "#fff3bf", "#ffe066", "#f1f2f4", "#ffe0e0", "#d0d3d9"

Point = tuple[float, float]

THIN = {"color": QUIET, "penwidth": "0.9", "arrowsize": "0.7"}  # a line that shows no gradient
# The node that holds an edge's label. Without its margin, a dash of the edge looks like a minus.
SLOPE = {"shape": "none", "style": "", "margin": "0.05,0", "class": "slope"}
UNSEEN = {"shape": "point", "style": "invis"}


def canvas(**attributes: str) -> Digraph:
    font = {"fontname": FONT, "fontsize": str(FONT_SIZE), "fontcolor": INK}
    box = {"shape": "box", "style": "rounded,filled", "fillcolor": PAPER, "color": QUIET}
    return Digraph(
        "picture",
        format="svg",
        graph_attr={"bgcolor": PAPER, "pad": "0.1", **font, **attributes},
        node_attr={**box, "margin": "0.07,0.05", "width": "0", "height": "0", **font},
        edge_attr={"color": QUIET, **font},
    )


def pinned_canvas() -> Digraph:
    """A canvas on which every node and edge has its `pos`, in points."""
    return canvas(layout="nop2", outputorder="edgesfirst", notranslate="true")


def add(picture: Digraph, *ids: str, **attributes: str) -> None:
    """A node, or edges from each of `ids` to the next. `Digraph.node` takes far longer to quote."""
    pairs = [f"{k}={x}" if x[:1] == "<" else f'{k}="{x}"' for k, x in attributes.items()]
    picture.body.append(f"\t{' -> '.join(ids)} [{' '.join(pairs)}]\n")


def put(picture: Digraph, label: str, centre: Point, **look: str) -> str:
    """A node on a pinned canvas. Returns its id."""
    add(picture, name := f"t{len(picture.body)}", label=label, pos=point(centre), **look)
    return name


def write(picture: Digraph, lines: Iterable[str], centre: Point, style: str = "") -> None:
    """Bare text on a pinned canvas. If its `style` is "filled", it hides what lies under it."""
    put(picture, stack(lines), centre, shape="plain", style=style)


def colour(gradient: float | None) -> str:
    """By sign. None stands for a dead path."""
    if gradient is None:
        return DEAD
    if not math.isfinite(gradient):
        return FAULT
    return POSITIVE if gradient > 0 else NEGATIVE if gradient < 0 else QUIET


def largest(numbers: Iterable[float | None]) -> float:
    return max((abs(x) for x in numbers if x and math.isfinite(x)), default=1.0)


def stroke(gradient: float | None, scale: float, widest: float = 5.0) -> dict[str, str]:
    """An edge's attributes. Width grows as the square root, to keep small gradients in sight."""
    if not gradient:
        return THIN | {"color": DEAD, "style": "dashed"}
    size = 0.0 if math.isnan(gradient) else min(abs(gradient) / scale, 1.0)
    width = 0.9 + (widest - 0.9) * math.sqrt(size)
    return THIN | {"color": colour(gradient), "penwidth": f"{width:.2f}"}


def point(place: Point) -> str:
    return f"{place[0]:.1f},{place[1]:.1f}"


def size(width: float, height: float) -> dict[str, str]:
    """The attributes of a node of so many points."""
    return {"width": f"{width / 72:.4f}", "height": f"{height / 72:.4f}", "fixedsize": "shape"}


def route(points: Sequence[Point], head: float = 0.0) -> dict[str, str]:
    """The attributes of an edge along a Bézier curve, ending in an arrowhead `head` points long."""
    if not head:
        return {"pos": " ".join(map(point, points)), "dir": "none"}
    *start, control, tip = points
    behind = next((p for p in reversed(points) if math.dist(p, tip) > 1), start[0])
    scale = head / (math.dist(behind, tip) or 1.0)
    dx, dy = (behind[0] - tip[0]) * scale, (behind[1] - tip[1]) * scale
    curve = [*start, *[(x + dx, y + dy) for x, y in (control, tip)]]
    return {"pos": f"e,{point(tip)} {' '.join(map(point, curve))}"}


# Labels are Graphviz's HTML-like kind. Users' text enters them through `ink` alone.

_GAP = '<tr><td fixedsize="true" width="1" height="3"></td></tr>'


def ink(text: str, color: str = INK, bold: bool = False) -> str:
    """A run of `text`, which stays text. A line of a label is one run, or several in a row."""
    escaped = html.escape(text or " ").replace("\\", "\\\\")
    return f'<font color="{color}">{f"<b>{escaped}</b>" if bold else escaped}</font>'


def room(*lines: str) -> float:
    """How many points the widest of the `lines` takes, with its margins."""
    return max(map(width, lines)) + 4


def stack(*groups: Iterable[str], padding: int = 1) -> str:
    """A label of centred lines, with a rule between one group and the next."""
    rows = ("".join(f"<tr>{cell(line, padding)}</tr>" for line in group) for group in groups)
    body = f"{_GAP}<hr/>{_GAP}".join(rows)
    return f'<<table border="0" color="{RULE}" cellspacing="0" cellpadding="0">{body}</table>>'


def spread(entries: Iterable[str]) -> str:
    """A line of a legend."""
    return ink(" " * 5).join(entries)


def alarm(problem: str) -> list[str]:
    return [ink(legible(line), FAULT) for line in textwrap.wrap(problem, 70, max_lines=6)]


def mark(corner: str) -> list[str]:
    return [ink(f"▲ at a {corner}", MIXED, bold=True)] if corner else []


def key(quantity: str, dashed: bool) -> list[str]:
    """The legend's entries for the colours and widths of `quantity`."""
    signs = [ink(f"{quantity} > 0", POSITIVE), ink(f"{quantity} < 0", NEGATIVE)]
    dashes = [ink("dashed: no gradient passes", DEAD)] * dashed
    return [*signs, ink("wider: larger", QUIET), *dashes]
