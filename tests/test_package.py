"""The package as a whole: what it imports, and what it does beside PyPI's `autograd`."""

import ast
import shutil
import subprocess
import sys
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import pytest

import autograd
import nn
from autograd.storage.node import Node

ROOT = Path(__file__).parent.parent
SOURCES = sorted(path for name in ("autograd", "nn") for path in (ROOT / name).rglob("*.py"))
CORE = {f"autograd.{path.stem}" for path in (ROOT / "autograd").glob("*.py")} | {"autograd"}
CORE |= {"autograd.storage", "autograd.storage.node"}


def python(code, *options, cwd=ROOT):
    command = [sys.executable, *options, "-c", code]
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True, check=True)


def module_name(path):
    return ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")


MODULES = {module_name(path): path for path in SOURCES}


def imported_by(path):
    """Every module that it names: inside functions and for type checking, too."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, "imports are absolute"
            for alias in node.names:
                inside = f"{node.module}.{alias.name}"
                yield inside if inside in MODULES else node.module


def test_no_imports_go_in_a_circle():
    imports = {name: set(imported_by(path)) - {name} for name, path in MODULES.items()}
    TopologicalSorter(imports).prepare()  # raises an error that lists the circle
    imports["autograd.graph"].add("autograd.engine")
    with pytest.raises(CycleError):
        TopologicalSorter(imports).prepare()


@pytest.mark.parametrize("module", MODULES)
def test_imports_point_one_way(module):
    home = ".".join(module.split(".")[:2])
    for name in imported_by(MODULES[module]):
        top = name.partition(".")[0]
        assert top not in ("tests", "benchmarks")
        if module.startswith("nn"):
            assert not name.startswith("autograd.compiler."), "the compiler has one front door"
        elif module in CORE - {"autograd"}:
            assert name in {*CORE, "autograd.foreign.arrays"} or top in sys.stdlib_module_names
        elif top == "autograd" and module != "autograd":
            assert name in CORE or name.startswith((home, "autograd.foreign"))
        else:
            assert top != "nn"


def test_few_files_touch_the_slots_of_a_node():
    private = {name for name in vars(Node) if name[0] == "_" != name[1]} - {"_mark", "_rule"}
    touching = {
        path.stem
        for path in SOURCES
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.Attribute) and node.attr in private
    }
    core = {"engine", "graph", "copying", "custom", "floats"}
    assert touching <= core | {"chain", "evaluation", "values"}


def test_importing_loads_only_the_engine_and_the_standard_library():
    code = "import sys; old = {*sys.modules}; import autograd, nn; print(*{*sys.modules} - old)"
    loaded = {name for name in python(code).stdout.split() if "cython" not in name}  # its types
    assert {name for name in loaded if name.split(".")[0] not in sys.stdlib_module_names} <= {
        *CORE,
        "nn",
    }


@pytest.mark.parametrize("package", [autograd, nn])
def test_every_public_name_exists_and_is_in_the_reference(package):
    reference = (ROOT / "docs/reference.md").read_text(encoding="utf-8")
    for name in package.__all__:
        assert getattr(package, name).__doc__
        assert f"`{name}(" in reference or f"`{name}`" in reference, name


def test_a_missing_extra_gives_the_install_command():
    code = """
import sys
sys.modules.update(numpy=None, llvmlite=None, matplotlib=None)
from autograd import *
from nn import *
import nn
model = MLP(1, [1])
options = dict(loss=mse, optimizer=SGD(model.parameters(), 0.1), epochs=2)
assert not fit(model, [[1]], [1], **options).compiled
for call in lambda: jit(exp)(1.0), lambda: fit(model, [[1]], [1], compiled=True, **options), lambda: nn.plot.loss([1]):
    try:
        call()
    except ImportError as error:
        print(error)
"""  # noqa: E501
    lines = python(code).stdout.splitlines()
    assert [line.partition("pip install ")[2] for line in lines] == ['".[fast]"'] * 2 + [
        '".[plot]"'
    ]


def test_no_module_takes_a_name_of_the_other_autograd():
    theirs = "core tracer util builtins extend test_util wrap_util differential_operators misc"
    assert not {*theirs.split(), "numpy", "scipy"} & {p.stem for p in (ROOT / "autograd").iterdir()}


def test_sharing_a_folder_with_the_other_autograd_warns(tmp_path):
    shutil.copytree(ROOT / "autograd", tmp_path / "autograd")
    assert python("import autograd", cwd=tmp_path).stderr == ""
    (tmp_path / "autograd/tracer.py").touch()
    assert "pip uninstall" in python("import autograd", cwd=tmp_path).stderr
    (tmp_path / "autograd/__init__.py").write_text("")  # theirs was installed second
    assert "pip uninstall" in python("import nn", cwd=tmp_path).stderr


@pytest.mark.skipif(autograd.storage.FORM != "compiled", reason="a plain class needs more room")
def test_a_node_stays_small_whatever_attributes_others_were_given():
    code = """
import tracemalloc
from autograd import Value
x = y = Value(0.5, label="x")
for number in range(25):
    setattr(x, f"note{number}", number)
tracemalloc.start()
for _ in range(10_000):
    y = (y * 0.99 + x).tanh()
y.backward()
print(tracemalloc.get_traced_memory()[0] / 30_000)
"""
    assert float(python(code).stdout) <= 180


def test_the_interpreters_settings_stay_as_they_are():
    """Also for a moment: each way to change one is replaced, and then every part is used."""
    code = """
import gc, sys, threading
changed = []
for module, names in [(gc, "enable disable freeze set_threshold"), (threading, "stack_size"),
                      (sys, "setrecursionlimit setswitchinterval")]:
    for name in names.split():
        def record(*args, name=name):
            if sys._getframe(1).f_globals["__name__"].split(".")[0] in ("autograd", "nn"):
                changed.append(name)
        setattr(module, name, record)
import pickle, nn
from autograd import *
from autograd import tutor
def deep(x):
    for _ in range(3000):
        x = x * 0.999 + 0.001
    return x
x = Value(0.5)
pickle.loads(pickle.dumps(y := deep(x))).backward()
hessian(deep)(0.5), jit(grad(deep))(0.5), vmap(exp)([1.0]), str(explain(x * x, x)), draw(y).source
model = nn.MLP(1, [2, 1])
for compiled in False, True:
    sgd = nn.SGD(model.parameters(), 0.1)
    nn.fit(model, [[1]], [1], loss=nn.mse, optimizer=sgd, epochs=2, compiled=compiled)
tutor.check_engine(Value)
exec("gc.freeze()", {"__name__": "autograd.planted", "gc": gc})
print(*changed)
"""
    assert python(code).stdout.split() == ["freeze"]
