"""Each run starts clean: what a program changes in any module or class is put back after it."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from importlib import import_module
from operator import is_
from types import ModuleType
from typing import Any

_TABLES = dict, list, set
_IMMUTABLE_TYPE = 1 << 8
_unloaded: list[str] = []  # the modules that the last program was the first to import


@contextmanager
def left_as_found() -> Iterator[None]:
    """Restore the members of each module and class, and the dicts, lists and sets among them.

    ``sys.modules`` is one of those, so a module that was loaded meanwhile is forgotten.
    """
    for name in _unloaded:  # load them unspoilt and for good, or each run would wait for them
        with suppress(BaseException), redirect_stdout(None):
            import_module(name)
    modules = [module for module in sys.modules.values() if type(module) is ModuleType]
    classes = [(cls, vars(cls).copy()) for cls in _classes()]
    spaces = [*map(vars, modules), *(members for _, members in classes)]
    tables = [x for space in spaces for x in space.values() if type(x) in _TABLES]
    saved = {id(table): (table, table.copy()) for table in [*map(vars, modules), *tables]}
    loaded = {*sys.modules}
    try:
        yield
    finally:
        new = [name for name in sys.modules if name not in loaded]
        for table, copy in saved.values():
            if not _is_same(table, copy):
                _put_back(table, copy)
        for cls, members in classes:
            if not _is_same(vars(cls), members):
                _put_back(cls, members)
        _unloaded[:] = new


def _classes() -> list[type]:
    found: list[type] = [object]
    for cls in found:
        subclasses: list[type] = type.__subclasses__(cls)
        found += [sub for sub in subclasses if sub.__base__ is cls]
    return [cls for cls in found if not cls.__flags__ & _IMMUTABLE_TYPE]


def _is_same(now: Any, then: Any) -> bool:
    """By identity: ``==`` would run the program's code, and takes True for 1."""
    same = len(now) == len(then) and all(map(is_, now, then))
    return same and (type(then) is not dict or all(map(is_, now.values(), then.values())))


def _put_back(thing: Any, copy: Any) -> None:
    if isinstance(thing, type):
        for name in vars(thing).keys() - copy.keys():
            type.__delattr__(thing, name)
        for name, member in copy.items():
            if name not in vars(thing) or vars(thing)[name] is not member:
                type.__setattr__(thing, name, member)
    elif isinstance(thing, dict):  # never emptied: it may hold the builtins
        for key in thing.keys() - copy.keys():
            del thing[key]
        thing.update(copy)
    elif isinstance(thing, list):
        thing[:] = copy
    else:
        thing.clear()
        thing.update(copy)
