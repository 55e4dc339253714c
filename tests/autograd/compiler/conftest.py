import math

import pytest

from autograd.compiler.interpreter.schedule import Schedule
from autograd.compiler.plan.planner import Plan


@pytest.fixture(autouse=True)
def no_clock(monkeypatch):
    """What compiles must not depend on how busy the machine is. test_budget.py sets a clock."""
    monkeypatch.setattr("autograd.compiler.budget.GRACE", math.inf)
    monkeypatch.setattr("autograd.compiler.runtime.variants.COLD", -math.inf)


@pytest.fixture
def planned(monkeypatch):
    """A list that gains the steps of each plan for LLVM, and the instructions of each schedule."""
    found = []
    for kind, name in (Plan, "steps"), (Schedule, "instructions"):

        def spy(self, *args, original=kind.__init__, name=name, **options):
            original(self, *args, **options)
            found.extend(getattr(self, name))

        monkeypatch.setattr(kind, "__init__", spy)
    return found
