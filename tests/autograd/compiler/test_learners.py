"""Training steps as learners write them compile whole, and learn as they do on the engine."""

import numpy as np
import pytest

from autograd import Value, jit, take
from benchmarks import learners
from tests.compiling import Counted


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "name", ["transformer", "perceptron", "library_perceptron", "recurrent", "convolutional"]
)
def test_one_trace_serves_every_step(name, monkeypatch):
    monkeypatch.setattr(learners, "words", lambda: [[26, 3, 26], [26, 7, 26], [26, 0, 26]])

    def train(decorate):
        step, params, arguments = getattr(learners, name)(Value, take)
        step = decorate(counted := Counted(step))
        return [step(*arguments(t)) for t in range(3)] + [p.data for p in params], counted.calls

    (found, traces), (expected, _) = train(jit), train(lambda step: step)
    np.testing.assert_allclose(found, expected, 1e-7, 1e-10)
    assert traces == 1


@pytest.mark.filterwarnings("error")
def test_the_recipe_compiles_a_whole_script_and_its_samples_stay_the_same(monkeypatch):
    monkeypatch.setattr(learners, "words", lambda: [[26, 3, 26], [26, 7, 26]])
    counted = []

    def run(decorate):
        return learners.whole_script(Value, take, decorate, steps=6, samples=3)

    words = run(lambda f: counted.append(Counted(f)) or jit(counted[-1], strict=True))
    assert words == run(lambda f: f)
    assert [f.eager for f in counted] == [1, max(map(len, words)) - 1]
