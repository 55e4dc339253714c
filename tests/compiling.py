"""What the compiler's tests share."""

import io
import math
from contextlib import redirect_stdout

import numpy as np
import pytest

import nn
from autograd import Value
from autograd.compiler.calls import Jit
from autograd.compiler.codegen import machine
from autograd.compiler.trace.lines import recording
from autograd.structure import contents


class Counted:
    """A function that counts its ``traces``, and its ``eager`` calls: the proofs among them."""

    def __init__(self, f):
        def note():
            counts["eager" if recording.get() is None else "traces"] += 1

        counts = {"eager": 0, "traces": 0}
        # A trace takes whatever is from `typing` to be constant, and so does not copy this.
        self.f, self.tally = f, type("Tally", (), {"note": note, "__module__": "typing"})
        self.tally.counts = counts

    traces = property(lambda self: self.tally.counts["traces"])
    eager = property(lambda self: self.tally.counts["eager"])

    @property
    def calls(self):
        """How often Python ran it, where a trace and its proof count as one."""
        return max(self.traces, self.eager)

    def __call__(self, *args, **keywords):
        self.tally.note()
        return self.f(*args, **keywords)


def outcome(f, *args):
    """What `f` returns, or the type and the text of what it raises."""
    try:
        return f(*args)
    except (ValueError, ArithmeticError) as error:
        return type(error), str(error)


@pytest.fixture(params=[(8, 32), (4, 16), (2, 32)], ids=["avx512", "avx2", "neon"])
def each_width(request, monkeypatch):
    """The vectors and registers of each family of processors. LLVM splits what is too wide."""
    width, registers = request.param
    target = machine.target._replace(width=width, registers=registers)
    if "+avx512f" in target.features and width < 8:  # leave out the newer instructions too
        target = target._replace(cpu="haswell", features="")
    monkeypatch.setattr(machine, "target", target)


def count_eager_calls(monkeypatch):
    """A list that gains an item whenever a compiled function falls back on Python."""
    calls, original = [], Jit._fall_back
    monkeypatch.setattr(Jit, "_fall_back", lambda *args: calls.append(1) or original(*args))
    return calls


PREAMBLE = """
import copy, functools, math, random, time
from collections import defaultdict
from dataclasses import asdict, dataclass, replace
from types import SimpleNamespace
import numpy as np
import autograd, nn
from autograd import Value, grad, take
"""


def transcript(program, jit):
    """All that `program` shows and prints with this `jit`, and then its globals."""
    shown, names = [], {"__name__": __name__}
    exec(PREAMBLE, names)
    names |= {"jit": jit, "show": lambda *items: shown.append(picture(items))}
    given = {*names, "__warningregistry__"}
    with redirect_stdout(io.StringIO()) as printed:
        exec(compile(program, "program", "exec"), names)
    return shown, printed.getvalue(), {k: picture(names[k]) for k in names.keys() - given}


class Near(float):
    def __eq__(self, other):
        return math.isclose(self, other, rel_tol=1e-9, abs_tol=1e-12) or repr(self) == repr(other)


def picture(x):
    """`x` as plain data with its types, equal to another if their floats agree to rounding."""
    if isinstance(x, Value):
        return "Value", picture(x.data), x.grad and picture(x.grad)
    if isinstance(x, float):
        return type(x), Near(x)
    if isinstance(x, np.ndarray):
        return x.dtype, picture(x.tolist())
    if isinstance(x, nn.Module):
        return picture(x.parameters())
    if isinstance(x, int | str | np.generic):
        return type(x), x
    if (pairs := None if callable(x) else contents(x)) is not None:
        return type(x).__name__, [(k if type(k) is str else 0, picture(v)) for k, v in pairs]
    return "function" if callable(x) else type(x).__name__
