"""Pickles that each release made, by stored/make_pickles.py."""

import os
import pickle
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.stored import make_pickles

HERE = Path(__file__).parent


@pytest.fixture(scope="module")
def of_the_other_form(tmp_path_factory):
    """Made just now: by the plain engine if this one is compiled, and the other way round."""
    folder = tmp_path_factory.mktemp("pickles")
    other = os.environ | {"CHALKGRAD_PURE": "" if os.environ.get("CHALKGRAD_PURE") else "1"}
    command = [sys.executable, "-m", "tests.stored.make_pickles", folder]
    subprocess.run(command, env=other, cwd=HERE.parent, check=True)
    return folder


@pytest.fixture(params=["0.1.0", "0.2.0", "of_the_other_form"])
def load(request):
    is_release = request.param[0].isdigit()
    folder = (
        HERE / "stored" / request.param if is_release else request.getfixturevalue(request.param)
    )
    return lambda name: pickle.loads((folder / f"{name}.pickle").read_bytes())


since_0_2 = pytest.mark.parametrize("load", ["0.2.0", "of_the_other_form"], indirect=True)


def test_a_graph_opens_whole_and_gives_its_gradients_again(load):
    old, new = load("graph"), make_pickles.graph()
    assert (old["a"].label, old["a"].unit, old["c"].label) == ("a", "metres", "c")
    assert [v.data for v in old.values()] == [v.data for v in new.values()]
    stored = [v.grad for v in old.values()]
    old["a"].grad = old["b"].grad = 0.0
    old["e"].backward()
    assert [v.grad for v in old.values()] == pytest.approx(stored, rel=1e-13)
    assert stored == pytest.approx([v.grad for v in new.values()], rel=1e-13)


@pytest.mark.parametrize("name", ["adam", "sgd", "function"])
def test_a_training_carries_on(load, name):
    model, optimizer, losses = load(name)
    assert make_pickles.train(model, optimizer) == pytest.approx(losses, rel=1e-12)


@since_0_2
def test_subclasses_frozen_leaves_and_functions(load):
    frozen, noted, result, functions = load("others")
    assert (noted.label, noted.note, noted.extra, result._op) == ("n", "kept", [1, 2], "mine")
    result.backward()
    assert (frozen.requires_grad, frozen.grad, noted.grad) == (False, 0, pytest.approx(3 / 7))
    assert functions == make_pickles.others()[-1]


@since_0_2
def test_transforms_and_what_they_gave(load):
    *scalar, mapped = load("transforms")
    assert [f(2.0) for f in scalar] == [12, 12, (8, 12)] and mapped([1, 2]).tolist() == [3, 12]
    w, result = load("from_jit")
    result.backward()
    assert (result.data, w.grad) == (90, 60)


@since_0_2
def test_the_oldest_protocol(load):
    model, optimizer, losses = load("adam-protocol-0")
    assert make_pickles.train(model, optimizer) == pytest.approx(losses, rel=1e-12)


def test_the_changelog_s_step_opens_the_oldest_protocols_of_0_1():
    changelog = (HERE.parent / "CHANGELOG.md").read_text(encoding="utf-8")
    names = {}
    exec(re.search(r"```python\n(import pickle.*?)```", changelog, re.DOTALL)[1], names)
    with (HERE / "stored/0.1.0/adam-protocol-0.pickle").open("rb") as file:
        model, optimizer, losses = names["OldUnpickler"](file).load()
    assert make_pickles.train(model, optimizer) == pytest.approx(losses, rel=1e-12)
