from argparse import Namespace
from collections import deque
from dataclasses import dataclass
from functools import cached_property
from types import SimpleNamespace

import numpy as np
import pytest

from autograd import grad, jacobian
from autograd.structure import paths


@dataclass(frozen=True)
class Spring:
    k: float
    stretch: float

    def __post_init__(self):
        assert self.k > 0

    @cached_property
    def energy(self):
        return self.k * self.stretch**2 / 2


@dataclass(slots=True)
class Slotted:
    k: float
    stretch: float


@pytest.mark.parametrize("kind", [Spring, Slotted, SimpleNamespace, Namespace])
def test_the_gradient_of_a_record_is_a_record(kind):
    found = grad(lambda s: -s.k * s.stretch**2)(kind(k=3.0, stretch=2))
    assert (type(found), found.k, found.stretch) == (kind, -4, -12)


def test_a_cached_property_does_not_cut_the_gradient():
    spring = Spring(3.0, 2.0)
    assert spring.energy == 6
    assert grad(lambda s: s.energy)(spring) == Spring(2.0, 6.0)


def test_a_deque_keeps_its_limit():
    found = grad(lambda d: d[0] * d.pop())(deque([2.0, 5.0], maxlen=2))
    assert (found, found.maxlen) == (deque([5, 2]), 2)


def test_an_array_of_results_by_a_record():
    found = jacobian(lambda s: np.array([s.k * s.stretch, s.k]))(Slotted(3.0, 2.0))
    assert (found.k.tolist(), found.stretch.tolist()) == ([2, 1], [3, 0])


def test_paths_read_as_python():
    tree = SimpleNamespace(a=deque([1]), b={"c": np.ones((1, 2))}, d=np.array(1.0), e=[])
    assert [*paths(tree, "x")] == ["x.a[0]", "x.b['c'][0, 0]", "x.b['c'][0, 1]", "x.d"]
