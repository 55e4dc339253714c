"""How hard a graph is to lay out. Layout cannot be interrupted, so this is judged beforehand."""

from collections.abc import Container
from typing import Any, NamedTuple

MOST_BOXES, MOST_SPAN = 400, 2000  # either takes a few seconds
EDGES_PER_BOX, SPAN_PER_BOX = 3, 20


class Size(NamedTuple):
    """The `span` adds up how many of the `columns` each edge crosses: time grows as its square."""

    boxes: int
    edges: int
    columns: int
    span: int

    def fits(self, max_nodes: int) -> bool:
        rationed = self.edges <= EDGES_PER_BOX * max_nodes and self.span <= SPAN_PER_BOX * max_nodes
        return self.boxes <= max_nodes and rationed

    def can_be_laid_out(self) -> bool:
        return self.fits(MOST_BOXES) and self.span <= MOST_SPAN

    def check(self, remedy: str) -> None:
        if not self.can_be_laid_out():
            raise ValueError(
                f"{self.boxes:,} nodes with {self.edges:,} edges that cross {self.span:,} columns "
                f"in all are too many to lay out: the limits are {MOST_BOXES}, "
                f"{EDGES_PER_BOX * MOST_BOXES:,} and {MOST_SPAN:,}. {remedy}, or pass wrt= to keep "
                "only the paths to one Value."
            )


def measure(operands: dict[Any, Any]) -> Size:
    depths = distances(operands)
    spans = [abs(depths[operand] - depths[box]) for box in operands for operand in operands[box]]
    return Size(len(operands), len(spans), max(depths.values()) + 1, sum(spans))


def distances(operands: dict[Any, Any], free: Container[Any] = ()) -> dict[Any, int]:
    """The longest path from the root to each box, inputs first. A step to a `free` one is none."""
    depths = dict.fromkeys(operands, 0)
    for box in reversed(operands):
        depth = depths[box]
        for operand in operands[box]:
            if depths[operand] <= depth:
                depths[operand] = depth + (operand not in free)
    return depths
