"""The engine in plain Python and compiled: the same numbers, the same source, and no leak."""

import gc
import inspect
import os
import shutil
import subprocess
import sys
import threading
import traceback
import tracemalloc
from pathlib import Path

import pytest

import autograd
from autograd import Value, total

ROOT = Path(__file__).parents[2]
is_compiled = pytest.mark.skipif(autograd.storage.FORM != "compiled", reason="it is not compiled")


def python(code, cwd=ROOT, **variables):
    command, variables = [sys.executable, "-c", code], os.environ | variables
    return subprocess.check_output(command, cwd=cwd, env=variables, text=True)


@is_compiled
def test_both_forms_give_the_same_bits():
    code = """
import autograd
from autograd import Value, grad
from autograd.operation import TABLE
from tests.autograd.test_ops import apply, points
from tests.programs import random_program
print(autograd.storage.FORM)
for name in TABLE:
    for point in [*points(name), *[(x,) * len(points(name)[0]) for x in (0.0, -0.0, 1.0)]]:
        try:
            (result := apply(name)(*(leaves := [*map(Value, point)]))).backward()
            print(result, leaves, grad(grad(apply(name), -1, False), 0, False)(*point))
        except (ValueError, ArithmeticError) as error:
            print(error)
for seed in range(50):
    program, point = random_program(seed, steps=60)
    (result := program(vars(autograd.ops), *(leaves := [*map(Value, point)]))).backward()
    print(result, leaves)
"""
    compiled, plain = (python(code, CHALKGRAD_PURE=x).splitlines() for x in "01")
    assert compiled[0] == "compiled" != plain[0]
    assert compiled[1:] == plain[1:]


@is_compiled
def test_an_edit_is_never_hidden_by_an_older_build(tmp_path):
    shutil.copytree(ROOT / "autograd", tmp_path / "autograd")
    code = "import autograd; print(autograd.Value(1), autograd.storage.FORM)"
    assert python(code, tmp_path) == "Value(data=1.0, grad=0.0) compiled\n"
    engine = tmp_path / "autograd/engine.py"
    engine.write_text(engine.read_text("utf-8").replace('f"Value(', 'f"Edited('), "utf-8")
    assert python(code, tmp_path).startswith("Edited(data=1.0, grad=0.0) plain Python")


def test_tracebacks_and_inspect_show_the_source():
    assert inspect.getsource(Value).startswith("class Value(")
    with pytest.raises(ZeroDivisionError) as caught:
        Value(1) / Value(0)
    frames = traceback.extract_tb(caught.tb)
    assert all(frame.line for frame in frames)
    assert "of_two(DIVIDE, self, other)" in frames[1].line


def test_members_may_be_replaced_and_subclasses_may_watch_their_attributes(monkeypatch):
    monkeypatch.setattr(Value, "tanh", lambda self: "mine")
    assert (2 * Value(1)).tanh() == "mine"

    class Watched(Value):
        def __setattr__(self, name, x):
            object.__setattr__(self, name, x)

    watched = Watched(2.0, label="w")
    (watched * watched).backward()
    assert (watched.grad, vars(watched)) == (4, {"label": "w"})


class Sub(Value):
    pass


def by_closure(y):
    out = Value(y.data, (y,))
    out._backward = lambda: setattr(y, "grad", y.grad + out.grad)
    return out * 1.0


def by_attribute(y):
    out = Value(1.0)
    out.before = y
    return out


LINKS = {
    "left": lambda y: y + 1,
    "right": lambda y: 1 + y,
    "many": lambda y: total([y, 1.0]),
    "slopes": lambda y: Sub(1.0, (y,), (1.0,)),
    "closure": by_closure,
    "attribute": by_attribute,
}


def live_values():
    gc.collect()
    return sys.getrefcount(Value) + sys.getrefcount(Sub)  # each instance holds its class


@pytest.mark.parametrize("link", LINKS)
def test_a_deep_graph_of_any_kind_is_freed_even_in_a_thread(link):
    before = live_values()

    def work():
        y = Value(1.0)
        for _ in range(100_000):
            y = LINKS[link](y)

    (thread := threading.Thread(target=work)).start()
    thread.join()
    assert live_values() <= before


def link_to_users(root):
    for child in root._prev:
        child.users = [root]
        link_to_users(child)


@pytest.mark.parametrize(
    "close_a_cycle",
    [
        lambda x: setattr(x, "parent", x * 2),
        lambda x: setattr(y := x * 2, "show", lambda: y),
        lambda x: (setattr(x, "history", []), x.history.append((x * 2 + 1).tanh())),
        lambda x: link_to_users(total([x * 2, x]).exp()),
    ],
)
def test_cycles_through_attributes_are_collected(close_a_cycle):
    before = live_values()
    close_a_cycle(Value(1.0))
    assert live_values() <= before


def test_a_node_is_small():
    """With its floats. Plain Python adds room for attributes, which it does not use."""
    x = y = Value(0.5)
    tracemalloc.start()
    for _ in range(3000):
        y = (y * 0.999 + x).tanh()
    y.backward()
    size = tracemalloc.get_traced_memory()[0] / 9000
    tracemalloc.stop()
    assert size < (180 if autograd.storage.FORM == "compiled" else 280)
