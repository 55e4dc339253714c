"""Pickles that release 0.1.0 made, by stored/make_pickles.py."""

import pickle
import re
from pathlib import Path

import pytest

from tests.stored import make_pickles

HERE = Path(__file__).parent


def load(name):
    return pickle.loads((HERE / f"stored/{name}.pickle").read_bytes())


def test_a_graph_opens_whole_and_gives_its_gradients_again():
    old, new = load("graph"), make_pickles.graph()
    assert (old["a"].label, old["a"].unit, old["c"].label) == ("a", "metres", "c")
    assert [v.data for v in old.values()] == [v.data for v in new.values()]
    stored = [v.grad for v in old.values()]
    old["a"].grad = old["b"].grad = 0.0
    old["e"].backward()
    assert [v.grad for v in old.values()] == pytest.approx(stored, rel=1e-13)
    assert stored == pytest.approx([v.grad for v in new.values()], rel=1e-13)


@pytest.mark.parametrize("name", ["adam", "sgd", "function"])
def test_a_training_carries_on(name):
    model, optimizer, losses = load(name)
    assert make_pickles.train(model, optimizer) == pytest.approx(losses, rel=1e-12)


def test_the_changelog_s_step_opens_the_oldest_protocols():
    changelog = (HERE.parent / "CHANGELOG.md").read_text(encoding="utf-8")
    names = {}
    exec(re.search(r"```python\n(import pickle.*?)```", changelog, re.DOTALL)[1], names)
    with (HERE / "stored/adam-protocol-0.pickle").open("rb") as file:
        model, optimizer, losses = names["OldUnpickler"](file).load()
    assert make_pickles.train(model, optimizer) == pytest.approx(losses, rel=1e-12)
