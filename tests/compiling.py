"""What the compiler's tests share."""

import pytest

from autograd.compiler.codegen import machine


class Counted:
    """A function that counts its calls: a compiled call does not add one."""

    def __init__(self, f):
        self.f, self.calls = f, 0

    def __call__(self, *args, **keywords):
        self.calls += 1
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
