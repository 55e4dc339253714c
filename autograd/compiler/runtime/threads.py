"""Using more cores. Threads serve, since machine code lets go of Python's lock."""

import ctypes
import os
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from queue import SimpleQueue
from threading import Thread

LONGEST_REST = 30  # times as long as the try that failed
_busy_until = _rest = 0.0

# Waking a thread that waits is far quicker than starting one, or than a future.
_offers: SimpleQueue[Callable[[], None]] = SimpleQueue()
_helpers: dict[Thread, set[int]] = {}  # and the cores that each may use


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def spare_cores() -> int:
    """None for a while after a thread was kept waiting: one alone is then quicker than two."""
    return cores() - 1 if time.perf_counter() >= _busy_until else 0


def report(since: float, were_kept_waiting: bool) -> None:
    """How a try with more threads went. One failure may be chance; after more, they rest for ever
    longer, so that the tries cost little."""
    global _busy_until, _rest
    now = time.perf_counter()
    _busy_until = now + _rest * (now - since) * were_kept_waiting
    _rest = min(3 * _rest + 2, LONGEST_REST) if were_kept_waiting else _rest // 2


def offer(task: Callable[[], None], helpers: int) -> None:
    """Have up to `helpers` other threads call `task`. They may come too late, or not at all."""
    if helpers <= 0 or not (spare := spare_cores()):
        return
    alive = [helper for helper in [*_helpers] if helper.is_alive()]  # none survives a fork
    elsewhere = _other_cores()
    with suppress(RuntimeError):  # the system may refuse a thread
        for _ in range(min(helpers, spare)):
            if alive:
                helper = alive.pop()
            else:
                helper = Thread(target=_help, name="chalkgrad", daemon=True)
                helper.start()
            if _helpers.get(helper) != elsewhere:
                _helpers[helper] = elsewhere
                _place(helper, elsewhere)
            _offers.put(task)


def _help() -> None:
    while True:
        _offers.get()()


def _other_cores() -> set[int]:
    """Linux likes to wake a thread on the core of its waker, even if that is about to be busy."""
    if sys.platform == "linux":
        return os.sched_getaffinity(0) - {_c_library().sched_getcpu()}
    return set()


def _place(thread: Thread, allowed: set[int]) -> None:
    if sys.platform == "linux" and allowed and thread.native_id:
        with suppress(OSError):
            os.sched_setaffinity(thread.native_id, allowed)


@cache
def _c_library() -> ctypes.PyDLL:
    return ctypes.PyDLL(None)
