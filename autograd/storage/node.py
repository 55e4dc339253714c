"""A node's fields, in plain Python. node.pyx is the twin of this file in the compiled engine."""

from collections.abc import Iterable
from typing import Any


class Node:
    """What a Value stores. engine.py says what each field means."""

    __slots__ = (
        "__dict__", "_left", "_left_data", "_left_slope", "_mark", "_right", "_right_data",
        "_right_slope", "_rule", "data", "grad",
    )  # fmt: skip
    data: Any
    _rule: Any


blank: Any = object.__new__  # blank(Value) has nothing filled in
must_be_told = False  # only the twin must know what a node refers to


def filled(node: Node) -> None:
    """Tell that a blank has got its data and its operands."""


def leave_to_counts(thing: Any) -> None:
    """Tell that `thing` is in no cycle, so that the collector need not look at it."""


def holds(node: Node, things: Iterable[Any]) -> None:
    """Tell that `node` now refers to these `things` too."""
