"""Running a function eagerly, for the calls that machine code does not settle; and saying why."""

from __future__ import annotations

import inspect
import linecache
import os
import sys
import traceback
import warnings
from collections.abc import Iterable
from contextlib import suppress
from types import FrameType
from typing import Any

import numpy as np

from autograd.compiler.trace.tape import CannotCompile
from autograd.context import Scope, current_scope
from autograd.engine import Value, topological_order
from autograd.operation import Function, is_number
from autograd.structure import contents, flatten, maker

_LIBRARIES = {"autograd", "nn", "numpy", *sys.stdlib_module_names}


def is_watched() -> bool:
    """Is a trace or a derivative under way? It must see each operation, so nothing may compile."""
    return current_scope.get() is not None


class Eager:
    """`f` itself. Of its results, a Value that depends on none from outside becomes its number."""

    def __init__(self, f: Function, transform: str) -> None:
        name = getattr(f, "__name__", type(f).__name__)
        is_ours = transform in ("fit", "predict")
        self.f, self.name = f, f"{transform}({'' if is_ours else name})"
        self.has_warned = self.may_have_effects = False

    def __call__(self, args: Any, keywords: Any) -> Any:
        with Scope() as scope:
            try:
                result = self.f(*args, **keywords)
            except AttributeError as error:
                # Compiled, `f` may write x.exp() of an argument. If it is pure, it can start again.
                wants_values = is_number(error.obj) and hasattr(Value, error.name or "")
                if self.may_have_effects or not wants_values:
                    raise
                items, rebuild = flatten((args, keywords))
                items = [Value(x) if type(x) in (float, int) else x for x in items]
                args, keywords = rebuild(items)
                result = self.f(*args, **keywords)
        return _Unwrapper(scope).plain(result)

    def warn(self, error: Exception) -> None:
        """Say, once, that `error` keeps the function from being compiled."""
        if not self.has_warned:
            self.has_warned = True
            frames = [frame for frame, _ in traceback.walk_stack(sys._getframe())]
            level = next((n for n, frame in enumerate(frames, 1) if _is_users(frame)), 1)
            message = f"{self.name} runs eagerly, and so slowly. {culprit(error, self.f)}"
            warnings.warn(message, RuntimeWarning, stacklevel=level)


class _Unwrapper:
    def __init__(self, scope: Scope) -> None:
        self.own, self.mark, self.all_own = scope.leaves, object(), True
        self.seen: set[int] = set()

    def plain(self, tree: Any) -> Any:
        """`tree` itself, if nothing in it changes."""
        if isinstance(tree, Value):  # as long as all is f's own, no node is visited twice
            leaves = topological_order(tree, self.mark if self.all_own else None)[1]
            if self.own.issuperset(map(id, leaves)):
                return tree.data
            self.all_own = False
        if isinstance(tree, np.ndarray) and tree.dtype != object:
            return tree
        if id(tree) in self.seen or (pairs := contents(tree)) is None:
            return tree
        self.seen.add(id(tree))
        before = [item for _, item in pairs]
        after = [*map(self.plain, before)]
        self.seen.remove(id(tree))
        return tree if all(a is b for a, b in zip(before, after)) else maker(tree)(after)


def culprit(error: BaseException, f: Any = None) -> str:
    """`error` in words, with the user's last line that it came through; or else that of `f`."""
    reason = str(error) if isinstance(error, CannotCompile) else f"{type(error).__name__}: {error}"
    place = _first_of_users([*traceback.walk_tb(error.__traceback__)][::-1])
    place = place or "".join(
        getattr(error, "__notes__", ()) if type(error) is CannotCompile else ()
    )
    with suppress(AttributeError):
        code = inspect.unwrap(f).__code__
        if not f.__module__.startswith("nn."):
            place = place or _place(code.co_filename, code.co_firstlineno)
    return f"{place}: {reason}" if place else reason


def place_of_call() -> str:
    """The line that the user's code has reached."""
    return _first_of_users(traceback.walk_stack(sys._getframe()))


def _first_of_users(frames: Iterable[tuple[FrameType, int]]) -> str:
    return next((_place(x.f_code.co_filename, line) for x, line in frames if _is_users(x)), "")


def _is_users(frame: FrameType) -> bool:
    return str(dict.get(frame.f_globals, "__name__")).partition(".")[0] not in _LIBRARIES


def _place(file: str, line: int) -> str:
    text = linecache.getline(file, line).strip()[:100]
    return f"In {os.path.basename(file)}, line {line}" + f" (`{text}`)" * bool(text)
