"""What surrounds a calculation: other threads, the calls of grad, jit or vmap, and the terminal."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from threading import RLock
from typing import Any

one_at_a_time = RLock()  # held while marks and gradients are written
if hasattr(os, "register_at_fork"):  # the thread that holds it does not exist in a forked child
    os.register_at_fork(after_in_child=one_at_a_time._at_fork_reinit)  # type: ignore[attr-defined]

Listener = Callable[..., Any] | None

# While set, it is called with (op, operands, condition) when Values may have met a corner of an
# operation, and at each comparison; the condition says whether they tie. Strict `grad` listens.
tie_listener: ContextVar[Listener] = ContextVar("tie_listener", default=None)

# While grad calls a function, the `floats.Pretence` by which its Values pass for floats.
current_pretence: ContextVar[Any] = ContextVar("current_pretence", default=None)

current_scope: ContextVar[Scope | None] = ContextVar("current_scope", default=None)


class Scope:
    """``with Scope(inputs):`` surrounds one call of a function by grad, jit or vmap.

    ``leaves`` has the id of each leaf that was made meanwhile: any other is from outside.
    """

    __slots__ = ("_token", "inputs", "is_traced", "leaves", "outer")

    def __init__(self, inputs: Sequence[Any] = (), is_traced: bool = False) -> None:
        self.inputs, self.outer = inputs, current_scope.get()
        self.is_traced: bool = is_traced or bool(self.outer and self.outer.is_traced)
        self.leaves: set[int] = set()

    def __enter__(self) -> Scope:
        self._token = current_scope.set(self)
        return self

    def __exit__(self, *error: object) -> None:
        current_scope.reset(self._token)
        if self.outer:
            self.outer.leaves |= self.leaves

    def varies(self, value: object) -> bool:
        """Is it an input of this call, or of one around it?"""
        if not isinstance(self.inputs, dict):
            self.inputs = {id(x): x for x in self.inputs}  # type: ignore[assignment]
        return id(value) in self.inputs or bool(self.outer and self.outer.varies(value))


def cores() -> int:
    """How many this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def printable(text: str) -> str:
    """`text`, with an escape for each character that `print` could not write."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    return text.encode(encoding, "backslashreplace").decode(encoding)
