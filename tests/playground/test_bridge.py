"""The playground's Python, run on CPython. These tests need neither npm nor a browser."""

import json
import math
import random
import re
import subprocess
import sys
import zipfile
from pathlib import Path
from xml.etree import ElementTree

import pytest

import nn
from playground import bridge, build
from playground.bridge.settings import DATA, INITS

FOLDER = Path(bridge.__file__).parent.parent
EXAMPLES = sorted(FOLDER.glob("examples/[0-9]*.py"))
IMPORTS = "from autograd import *\nimport nn\n"
USUAL = {"data": "xor", "points": "", "layers": "4", "activation": "tanh", "init": "xavier"}
USUAL |= {"rate": "0.1", "seed": "0"}


def ask(name, **arguments):
    printed = []
    found = json.loads(bridge.answer(json.dumps([name, arguments]), printed.append))
    return found | {"printed": "".join(printed)}


def editable(found):
    """All the leaves but the root that a solver found."""
    return [leaf for leaf in found["leaves"] if leaf["place"] or leaf["name"] != "root"]


def numbers(found):
    return {leaf["name"]: float(leaf["number"]) for leaf in editable(found)}


def with_number(code, leaf, number):
    """As the page does it, in UTF-16."""
    start, end, before, after = leaf["place"].values()
    text, insert = code.encode("utf-16-le"), f"{before}{number}{after}".encode("utf-16-le")
    return (text[: 2 * start] + insert + text[2 * end :]).decode("utf-16-le")


PROGRAMS = {
    "equal numbers": "a = Value(2.0)\nb = Value(2.0)\na * b + 2.0",
    "whole numbers": "a, b = Value(2), Value(-2)\na**2 * b",
    "a computed number": "import math\na = Value(math.pi / 4)\na.sin()",
    "through a function": "def leaf(x):\n    return Value(x)\nleaf(-1.5) * leaf(.5e1)",
    "a list of whole numbers": "xs = [Value(v) for v in (1, 2, 2)]\ny = xs[0] * xs[1]\ny * xs[2]",
    "one literal for several": "ws = [Value(0.5) for _ in range(3)]\nsum(ws)",
    "a dict": "p = {k: Value(1) for k in 'ab'}\np['a'] / p['b']",
    "random weights": "net = nn.MLP(1, [2, 1], seed=0)\nout = net([1.0])\n(out - 1) ** 2",
    "after training": "w = Value(1.0)\nfor _ in range(3):\n    w.data -= 0.25\nw * w",
    "backward": "ws = [Value(1) for _ in 'ab']\n(ws[0] * ws[1]).backward()\nprint(ws[0].grad)",
    "a variable": "lr = 0.1\nw, v = Value(lr), Value(lr * 2)\nw * v",
    "a variable in a list": "lr = 0.1\nws = [Value(v) for v in (lr, 2.0)]\nws[0] * Value(lr * 2)",
    "unseeded weights": "net = nn.MLP(1, [2, 1])\nout = net([1.0])\n(out - 1) ** 2",
    "unseeded leaves": "from random import *\na, b = Value(random()), Value(random())\na * b",
    "an unseeded generator": "from random import *\nn = nn.Neuron(2, seed=Random())\nn([1, 2])",
    "prompts": ">>> a = Value(2.0)\n>>> ws = [Value(1) for _ in 'ab']\n>>> a\n2\n>>> a * sum(ws)",
    "magics": "%matplotlib inline\n%time θ = Value(2.0)\nθ * θ",
    "wide characters": "θ = Value(1.5, label='😀θ'); b = Value(2.5)  # 重み\nθ * b",
    **{path.stem: path.read_text("utf-8") for path in EXAMPLES},
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_each_leaf_can_be_given_another_number_and_no_other_changes(name):
    code = IMPORTS + PROGRAMS[name]
    found = ask("explore.run", code=code)
    assert editable(found)
    for leaf in editable(found):
        edited = with_number(code, leaf, 0.625)
        again = ask("explore.run", code=edited)
        assert numbers(again) == numbers(found) | {leaf["name"]: 0.625}
        (same,) = [other for other in again["leaves"] if other["name"] == leaf["name"]]
        assert with_number(edited, same, 0.875) == with_number(code, leaf, 0.875)


def test_a_new_number_takes_the_other_branch():
    code = IMPORTS + "x = Value(3.0)\nx * x if x > 0 else x.exp()"
    found = ask("explore.run", code=code)
    assert found["chain"]["value"] == "6.0"
    again = ask("explore.run", code=with_number(code, found["leaves"][0], -1.0))
    assert float(again["chain"]["value"]) == pytest.approx(math.exp(-1))


def test_a_watched_program_means_what_it_says():
    code = '''"""Words."""
from __future__ import annotations
from dataclasses import dataclass
import pickle
@dataclass
class Point:
    x: float = -0.5
match pickle.loads(pickle.dumps(Point())):
    case Point(-0.5):
        print(__doc__, __name__, -2.0**2, -0.0, f"{1.25:.1f}", type(1.0), type(1))
[1.5]'''
    found = ask("explore.run", code=code)
    assert found["printed"] == "Words. __main__ -4.0 -0.0 1.2 <class 'float'> <class 'int'>\n"
    assert found["text"] == "[1.5]"


@pytest.mark.parametrize(
    ("last", "kind"),
    [
        ("x * x", "stepper"),
        ("x", "stepper"),
        ("draw(x * x)", "picture"),
        ("explain(x * x, x)", "working"),
        ("sum(x * k for k in range(3000))", "picture"),
        ("x.data", "text"),
        ("y = 2", None),
        ("y = x * x\ny.backward()\nprint(x.grad)", "stepper"),
        ("y = Value(9.0, [x])\ny._backward = lambda: None\ny.backward()", None),
        ("raise SystemExit", None),
    ],
)
def test_the_last_expression_is_shown(last, kind):
    found = ask("explore.run", code=f"{IMPORTS}x = Value(3.0)\n{last}")
    kinds = [name for name in ("stepper", "picture", "working", "text", "error") if found.get(name)]
    assert kinds == ([kind] if kind else [])


@pytest.mark.parametrize(
    ("code", "line", "words"),
    [
        ("x = 1\ny = (", 2, "SyntaxError"),
        ("from autograd import *\ndef f(x):\n    return log(x)\nf(Value(-1.0))", 3, "DomainError"),
        ("x = Value(2)", 1, "is not defined. Begin with: from autograd import Value"),
        ("MLP(2, [1])", 1, "Begin with: from nn import MLP"),
        ("draw_dot(1)", 1, "Begin with: from autograd import draw as draw_dot"),
        ("import absent.plot as plt\n%magic\nplt.show()", 3, "plt needs absent, which is not"),
        ("\nfrom absent import *", 2, "the standard library"),
        ("def f():\n    f()\nf()", 2, "RecursionError"),
    ],
)
def test_an_error_has_its_line(code, line, words):
    error = ask("explore.run", code=code)["error"]
    assert error["line"] == line and words in error["message"]


def test_a_leaf_that_cannot_be_set_alone_is_not_offered():
    found = ask("explore.run", code=IMPORTS + "sum(Value(0.5) for _ in range(2))")
    assert [leaf["place"] for leaf in found["leaves"]] == [None, None]


def test_a_missing_package_does_no_harm_until_it_is_used():
    code = """!pip install absent
import absent as np, math
from absent.plot import show
try:
    import absent
except ImportError:
    print(math.floor(2.5))"""
    found = ask("explore.run", code=code)
    assert found["printed"] == "2\n"
    assert "without absent," in found["remark"] and "passed over" in found["remark"]


@pytest.mark.parametrize(
    "code",
    [
        "from micrograd.engine import Value\nValue(3.0) ** 2",
        "import micrograd.engine\nmicrograd.engine.Value(3.0) ** 2",
        "from micrograd.nn import MLP\nMLP(1, [1])([6.0])",
        "from micrograd import nn\nnn.Neuron(1, nonlin=False)([6.0])",
    ],
)
def test_micrograds_imports_work_with_a_note(code):
    found = ask("explore.run", code=code)
    assert found["chain"]["value"] == "6.0" and "stand in for micrograd" in found["remark"]


def test_a_class_of_ones_own_is_told_from_a_subclass():
    own = (FOLDER / "examples/to_check.py").read_text("utf-8")
    assert ask("explore.run", code=own + "Value(2.0).backward()")["ownEngine"]
    assert not ask("explore.run", code=IMPORTS + "class Mine(Value): pass")["ownEngine"]


def test_the_seed_decides_what_the_program_leaves_to_chance():
    code = "import random\nrandom.random()"
    found = ask("explore.run", code=code, seed="7")
    assert found["isRandom"] and found["text"] == repr(random.Random(7).random())
    found = ask("explore.run", code=code.replace("\n", "\nrandom.seed(3)\n"), seed="7")
    assert not found["isRandom"] and found["text"] == repr(random.Random(3).random())
    assert "whole number" in ask("explore.run", code=code, seed="x")["error"]["message"]


@pytest.mark.parametrize("screen", ["explore.run", "check.examine"])
def test_each_run_starts_clean(screen):
    """In a fresh Python, where the program is the first to load some of the modules."""
    spoiler = """import builtins, colorsys, math, nn, autograd
def spoil():
    autograd.Value.relu = autograd.Value.added = nn.MLP.__call__ = colorsys.rgb_to_hsv = None
    del autograd.Value.tanh
    nn.layers.ACTIVATIONS["relu"] = math.pi = builtins.round = None
class Value:
    spoil()
    def __add__(self, other): ...
"""
    witness = f"""{IMPORTS}import colorsys, math
net = nn.MLP.from_weights([[[-1]], [[1]]])
print(Value(-1).relu().tanh().data, hasattr(Value, "added"), net([2]).data, end=" ")
print(round(math.pi), colorsys.rgb_to_hsv(1, 1, 1)[2])"""
    requests = [[screen, {"code": spoiler}], ["explore.run", {"code": witness}]] * 2
    program = f"""import sys
from playground.bridge import answer
for request in {[*map(json.dumps, requests)]}:
    answer(request, sys.stdout.write)"""
    command = [sys.executable, "-c", program]
    printed = subprocess.check_output(command, cwd=FOLDER.parent, text=True)
    assert printed == "0.0 False 0.0 3 1\n" * 2


def test_only_what_a_browser_can_use_is_packed(tmp_path, monkeypatch):
    (tmp_path / "autograd").mkdir()
    for name in "engine.py", "engine.pxd", "engine.c", "node.pyx", "engine.cpython-311.so":
        (tmp_path / "autograd" / name).touch()
    monkeypatch.setattr(build, "HERE", tmp_path / "playground")
    build._zip_packages(tmp_path / "packages.zip")
    with zipfile.ZipFile(tmp_path / "packages.zip") as archive:
        assert [name for name in archive.namelist() if "autograd" in name] == ["autograd/engine.py"]


def test_a_gradient_that_does_not_exist_is_a_remark_beside_the_picture():
    found = ask("explore.run", code=IMPORTS + "Value(0.0).sqrt()")
    assert found["stepper"] and "sqrt" in found["chain"]["remark"]


def test_printing_is_cut_off():
    assert len(ask("explore.run", code="for _ in range(99): print('x' * 9999)")["printed"]) < 51_000


def trained(epochs, **settings):
    """The frame, reached an epoch at a time, and the model of the program that it shows."""
    for epoch in range(epochs + 1):
        found = ask("train.frame", settings=USUAL | settings, epochs=epoch)
    names = {}
    exec(found["code"], names)
    return found, names


def preset(name):
    """The settings behind one of the page's buttons."""
    (button,) = re.findall(f"<button (.*)>{name}<", (FOLDER / "web/index.html").read_text("utf-8"))
    return dict(re.findall(r'data-(\w+)="(.*?)"', button))


@pytest.mark.parametrize("data", [*DATA, "points"])
def test_the_program_on_show_does_the_same(data):
    settings = USUAL | {"data": data, "points": "0.5,0.5,1;-0.5,0.25,-1;"}
    found, names = trained(4, **settings)
    assert float(found["loss"]) == pytest.approx(names["history"].loss[-1], rel=1e-12)
    for chart in found["charts"].values():
        assert ElementTree.fromstring(chart["picture"]).tag.endswith("svg")
    inside = ask(
        "train.inspect",
        settings=settings,
        epochs=4,
        case=1,
        weight="V₁₂",
    )
    nn.sse(names["model"](names["X"][1]), names["y"][1]).backward()
    expected = names["model"].layers[1].neurons[0].w[1].grad
    assert float(inside["chain"]["value"]) == pytest.approx(expected, rel=1e-9)


def test_a_pause_keeps_the_epochs_that_were_run_meanwhile():
    ask("train.frame", settings=USUAL, epochs=1, hurry=True)
    assert ask("train.frame", settings=USUAL, epochs=0, rewind=False)["epochs"] == 1
    assert ask("train.frame", settings=USUAL, epochs=0)["epochs"] == 0


def test_each_failure_is_what_its_button_says():
    _, names = trained(5, **preset("Vanishing gradients"))
    flow = nn.gradient_flow(names["model"], names["X"], names["y"])
    assert flow[0].weight_rms < flow[-1].weight_rms / 100
    assert re.search("[456] of 6 units dead", trained(25, **preset("Dead units"))[0]["summary"])
    assert "3 of 4 units are copies" in trained(5, **preset("Symmetric weights"))[0]["summary"]


def test_after_divergence_the_program_prints_the_failure_and_the_gradient_on_show(capsys):
    asked = {"settings": USUAL | preset("Divergence"), "epochs": 20, "case": 3, "weight": "V₁₂"}
    found, inside = ask("train.frame", **asked), ask("train.inspect", **asked)
    exec(found["code"], names := {})
    printed = capsys.readouterr().out
    assert "diverged" in found["failure"] and printed.startswith(found["failure"])
    assert printed.splitlines()[-1].split()[0] == "∂E/∂V₁₂"
    names["E"].backward()
    assert float(inside["chain"]["value"]) == names["model"].layers[1].neurons[0].w[1].grad


@pytest.mark.parametrize("activation", ["tanh", "relu", "sigmoid"])
@pytest.mark.parametrize("layers", ["", "2 2"])
def test_zero_weights_are_called_stuck_just_where_they_stay_zero(activation, layers):
    settings = {"init": "zero", "activation": activation, "layers": layers}
    found, names = trained(2, **settings)
    *others, _last_bias = names["model"].parameters()
    assert bool(found["remark"]) == (not any(weight.data for weight in others))


@pytest.mark.parametrize("rate", ["1E-2", ".01", "0.001e+1"])
def test_a_rate_is_any_number_that_its_field_takes(rate):
    assert "lr=0.01)" in ask("train.frame", settings=USUAL | {"rate": rate}, epochs=0)["code"]


@pytest.mark.parametrize("points", ["", "0,0,1;"])
@pytest.mark.parametrize("init", INITS)
def test_there_is_a_frame_for_few_points_and_any_weights(points, init):
    settings = USUAL | {"data": "points", "points": points, "init": init, "activation": "relu"}
    assert len(ask("train.frame", settings=settings, epochs=2)["charts"]) == 3


@pytest.mark.parametrize("field", ["layers", "activation", "init", "rate", "seed", "points"])
def test_a_setting_is_never_run_as_code(field):
    found = ask("train.frame", settings=USUAL | {"data": "points", field: "print(1)"}, epochs=1)
    assert found["error"] and not found["printed"]


def test_check_names_the_mistake_of_its_example():
    code = (FOLDER / "examples/to_check.py").read_text("utf-8")
    assert len(ask("check.examine", code=code)["findings"]) == 1
    mended = ask("check.examine", code=re.sub(r"grad = (\w+\.data)", r"grad += \1", code))
    assert mended["verdict"].startswith("All correct")
    assert ask("check.examine", code="\nclass Value(:")["error"]["blamed"] == 2


def test_a_program_that_ends_by_assigning_a_value_shows_its_graph():
    found = ask("explore.run", code=IMPORTS + "x = Value(3.0)\ny = x * x")
    assert (found["chain"]["name"], found["chain"]["value"]) == ("x", "6.0")
    assert "chain" not in ask("explore.run", code=IMPORTS + "x = Value(3.0)\ny = x.data")


def test_a_derivative_of_f_is_not_called_f():
    found = ask("explore.run", code=IMPORTS + "f = lambda x: x**3\nx = Value(1.0)\ngrad(f)(x)")
    assert found["chain"]["paragraphs"][-1][-1][0] == "∂result/∂x"


def test_a_blow_up_within_the_first_epoch_stops_there():
    found = ask("train.frame", settings=USUAL | {"rate": "500"}, epochs=1)
    assert found["epochs"] == 1 and "diverged in epoch 1" in found["failure"]
