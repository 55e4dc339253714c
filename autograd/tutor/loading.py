"""Running only what a class needs: a statement runs when a name that it binds is first looked up.

Python looks for a global name in the module, and then in its builtins. Here a student's module
starts empty, and its builtins are a `Scope`, which runs statements to find what it is asked for.
So a plot, a test or a long training never runs, and neither does ``import torch``.
"""

import __future__

import ast
import builtins
import math
import sys
from collections.abc import Iterator, Sequence
from contextlib import chdir, suppress
from importlib.util import find_spec
from itertools import takewhile
from pathlib import Path
from types import ModuleType
from typing import Any

from autograd.tutor.probes import describe_error
from autograd.tutor.sources import DEFINITIONS, Source, Statement

# A dataclass looks for these in the module, and not in its builtins.
_FOR_DATACLASSES = ("ClassVar", "InitVar", "KW_ONLY", "typing", "dataclasses")


class Project:
    """The modules of one submission, which are under `root`. `outside` has those of the class.

    It imports them itself, so that the student's nn.py or autograd/ is not mistaken for ours.
    """

    def __init__(self, root: Path, sources: Sequence[Source], outside: Path) -> None:
        self.root, self.outside = root, outside
        self.sources = {source.path: source for source in sources}
        self.scopes: dict[Path, Scope] = {}
        self.failures: list[tuple[Source, str]] = []

    def scope(self, path: Path) -> "Scope":
        if path not in self.scopes:
            source = self.sources.get(path) or Source(path, None if path.exists() else "")
            self.scopes[path] = Scope(self, source)
            self.scopes[path].want(*filter(source.mentions, _FOR_DATACLASSES))
        return self.scopes[path]

    def module(self, stem: Path) -> ModuleType | None:
        """The package or the module at a path that has no ending."""
        file = stem.with_name(f"{stem.name}.py")
        if file.is_file() and not (stem / "__init__.py").is_file():
            return self.scope(file).module
        return self.scope(stem / "__init__.py").module if stem.is_dir() else None

    def home(self, name: str, importer: Path) -> Path | None:
        """The folder that holds a top-level module, or None to leave it to Python."""
        if name in sys.stdlib_module_names:
            return None

        def holds(folder: Path) -> bool:
            file = folder / f"{name}.py"
            return (file != importer and file.is_file()) or any((folder / name).glob("*.py"))

        own = [folder for folder in importer.parents if folder.is_relative_to(self.root)]
        # A classmate's file that happens to be called numpy.py must not stand in for NumPy.
        if name == "nn" or not find_spec(name):
            own += [f for path in self.sources for f in path.parents if f.is_relative_to(self.root)]
            own.append(self.outside)
        return next(filter(holds, own), None)


class Scope(dict[str, Any]):
    """The builtins of one module.

    What a statement binds is kept here in `bound`, since one that is `waiting` may yet change it.
    A name enters the module when it is looked up, and all that will change it has run.
    """

    def __init__(self, project: Project, source: Source) -> None:
        super().__init__(__import__=self._import, __build_class__=builtins.__build_class__)
        self.project, self.source = project, source
        is_own = source.path.is_relative_to(project.root) and source.path.exists()
        self.folder = source.path.parent if is_own else Path()  # where its statements run
        self.module = ModuleType(str(source.path))
        self.names = vars(self.module)
        self.names.update(__builtins__=self, __file__=str(source.path), __getattr__=self._attribute)
        self.waiting = {*source.statements}
        self.bound: dict[str, Any] = {}
        self.errors: dict[str, BaseException] = {}
        self.asked: set[str] = set()  # by other modules, just now
        self.position = math.inf  # the index of the statement that is running
        self.end = math.inf  # and of the last one that adds to the class

    def load(self, name: str, definition: Statement) -> Any:
        """What `definition` binds to the name, with all that is added before it is bound again."""
        later = [s for s in self.source.about(name) if s.index > definition.index]
        additions = [*takewhile(lambda s: name not in s.binds, later)]
        self.waiting -= {*later} - {*additions}
        self.end = [definition, *additions][-1].index
        self._catch_up(name)
        if name in self.errors or name not in self.bound:
            raise self.errors.get(name) or NameError(f"importing the file does not define {name}")
        return self[name]

    def want(self, *names: str) -> None:
        """Bring into the module those of the names that can be had."""
        for name in names:
            with suppress(Exception):
                self[name]

    def __missing__(self, name: str) -> Any:
        for value in self._meanings(name):
            if self.position == math.inf or self.waiting.isdisjoint(self.source.about(name)):
                self.names[name] = value
            return value
        raise self.errors.get(name) or KeyError(name)

    def _meanings(self, name: str) -> Iterator[Any]:
        self._catch_up(name)
        if name in self.bound:
            yield self.bound[name]
        for node in (star.node for star in reversed(self.source.about("*"))):
            if isinstance(node, ast.ImportFrom) and not name.startswith("_"):
                with suppress(Exception):
                    module = self._import(node.module or "", fromlist=["*"], level=node.level)
                    if name in getattr(module, "__all__", [name]):
                        yield getattr(module, name)
        if hasattr(builtins, name):
            yield getattr(builtins, name)
        # The cells of a notebook need not have been run from the top down.
        for statement in self.source.about(name):
            self._run(statement)
        if name in self.bound:
            yield self.bound[name]
        if name == "display":  # a builtin in a notebook
            yield lambda *objects, **options: None

    def _catch_up(self, name: str) -> None:
        for s in self.source.about(name):
            # A demonstration may go on to use the names that the class took from math: e = a * b.
            reused = s.index > self.end and name in s.binds and not isinstance(s.node, DEFINITIONS)
            if reused or s.index >= self.position:
                break
            self._run(s)

    def _run(self, statement: Statement) -> None:
        if statement not in self.waiting:
            return
        self.waiting.remove(statement)
        position, self.position, tracer = self.position, statement.index, sys.gettrace()
        sys.modules[self.module.__name__] = self.module  # a dataclass looks for it there
        sys.settrace(None)  # these lines are not those of the operation that is being watched
        try:
            for name in statement.binds:
                self._catch_up(name)
            # Annotations stay text: `other: Value` works in a notebook, from the second run on.
            tree, flags = ast.Module([statement.node], []), __future__.annotations.compiler_flag
            with chdir(self.folder):
                exec(compile(tree, str(self.source.path), "exec", flags, True), self.names)
            for name in statement.binds:
                self.errors.pop(name, None)
        except (Exception, SystemExit) as error:
            self.errors.update(dict.fromkeys(statement.binds, error))
            cause = describe_error(error, placed=False)
            self.project.failures.append((self.source, f"{statement.place}, which {cause}"))
        finally:
            self.position = position
            if position == math.inf:
                sys.modules.pop(self.module.__name__, None)
            sys.settrace(tracer)
        for name in (statement.binds | statement.changes) & self.names.keys():
            self.bound[name] = self.names.pop(name)

    def _attribute(self, name: str) -> Any:
        """A name that another module asks for: one of this module's, or else a submodule."""
        if not name.startswith("__") and name not in self.asked:
            self.asked.add(name)  # two modules may each import * from the other
            try:
                with suppress(KeyError):
                    if self.source.about(name) or not hasattr(builtins, name):
                        return self[name]
            finally:
                self.asked.remove(name)
        path = self.source.path
        if path.stem == "__init__" and (module := self.project.module(path.parent / name)):
            return module
        raise AttributeError(f"{path.name} has no {name}")

    def _import(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> ModuleType:
        path, parts = self.source.path, name.split(".")
        home = path.parents[level - 1] if level else self.project.home(parts[0], path)
        if home is None:
            return builtins.__import__(name, fromlist=fromlist)
        if not (module := self.project.module(home.joinpath(*parts))):
            raise ModuleNotFoundError(f"No module named {'.' * level + name!r}")
        for problem in vars(module)["__builtins__"].source.problems:
            raise ImportError(f"{parts[-1]}.py: {problem.cause}")
        return module if fromlist else self.project.module(home / parts[0]) or module
