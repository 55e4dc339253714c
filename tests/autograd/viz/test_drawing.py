import math
import os
import random
import re
import subprocess
import sys

import numpy as np
import pytest

import autograd
import nn
from autograd import Value, draw
from autograd.viz import style
from tests.looking import AWKWARD_LABELS, SVG, boxes, groups, parsed, size_in_points, texts
from tests.programs import random_program


def labelled(**numbers):
    return [Value(number, label=name) for name, number in numbers.items()]


def line_of(edge):
    return edge.find(f"{SVG}path").attrib


def test_values_gradients_slopes_and_shares_are_shown_before_any_backward():
    a, b = labelled(a=2, b=-3)
    picture = draw(a * b + a)
    found = boxes(picture)
    assert texts(found["a"]) == ["a", " = 2", "∂ −2"]
    assert texts(found["v₁"]) == ["v₁", " = −6", "a·b", "∂ 1"]
    edges = sorted(map(texts, groups(parsed(picture), "node slope")))
    assert edges == [["×(−3)", "= −3"], ["×1"], ["×1", "= 1"], ["×2"]]


@pytest.mark.parametrize("show", [draw, autograd.stepper, autograd.explain])
def test_no_grad_changes(show):
    (x,) = labelled(x=2)
    y = x * x
    x.grad, y.grad = 7.0, 8.0
    show(y.exp(), x)
    assert (x.grad, y.grad) == (7, 8)


def test_the_pass_is_drawn_as_it_was_computed():
    a, b = labelled(a=2, b=3)
    y = a * b
    b.data = 10
    found = boxes(draw(y))
    assert texts(found["b"])[1] == " = 3" and texts(found["a"])[-1] == "∂ 3"


def test_a_tiny_gradient_keeps_its_figures():
    (x,) = labelled(x=1)
    assert "∂ 8e-8" in texts(boxes(draw(x * 8e-8))["x"])
    assert "∂ 0.33333" in texts(boxes(draw(x / 3, digits=5))["x"])


def test_colour_tells_the_sign_and_width_the_size():
    svg = parsed(draw(autograd.dot(labelled(a=1, b=1), [9, -1])))
    large, small = (line_of(svg.find(f".//*[@id='{edge}']")) for edge in ("e0", "e1"))
    assert (large["stroke"], small["stroke"]) == (style.POSITIVE, style.NEGATIVE)
    assert float(large["stroke-width"]) > float(small["stroke-width"])


def test_a_dead_path_is_grey_and_a_kink_is_marked():
    off, edge = labelled(off=-1, edge=0)
    picture = draw(off.relu() + abs(edge))
    lines = [line_of(edge) for edge in groups(parsed(picture), "edge")]
    # Both halves of two edges: the flat side of relu, and the 0 that abs takes at its kink.
    assert [line["stroke"] for line in lines if "stroke-dasharray" in line] == [style.DEAD] * 4
    assert [n for n, box in boxes(picture).items() if line_of(box)["fill"] == style.FADED] == [
        "off"
    ]
    assert texts(parsed(picture)).count("▲ at a kink") == 1


@pytest.mark.parametrize("depth", [0, 500])
def test_the_node_at_fault_is_red(depth):
    (x,) = labelled(x=0)
    y = root = x.sqrt()
    root.label = "r"
    for _ in range(depth):
        y = y + 1
    picture = draw(y + x)
    red = [name for name, box in boxes(picture).items() if line_of(box)["stroke"] == style.FAULT]
    assert red == ["r"]
    assert any("has no finite slope" in text for text in texts(parsed(picture)))


def test_wrt_keeps_only_its_paths_and_changes_no_name():
    a, b = labelled(a=1, b=2)
    y = b.exp() + a.sin()
    assert boxes(draw(y, a)).keys() == boxes(draw(y, "a")).keys() == {"a", "v₂", "f"}


def test_unlabelled_steps_between_labelled_results_are_taken_as_one():
    (x,) = labelled(x=1)
    h = x.tanh()
    h.label = "h"
    assert boxes(draw((h - 2) ** 2, x)).keys() == {"x", "h", "f"}
    assert boxes(draw((h - 2) ** 2, x, every_node=True)).keys() == {"x", "h", "v₁", "f"}


def test_show_chooses_the_parts():
    (x,) = labelled(x=3)
    assert sorted(texts(parsed(draw(x * x, show="values")))) == [" = 3", " = 9", "f", "x"]


def test_labels_are_shown_as_typed_and_nothing_goes_to_stderr(capfd):
    root = autograd.total([Value(1, label=label) for label in [*AWKWARD_LABELS, "a\0\nb"]])
    assert boxes(draw(root)).keys() == {*AWKWARD_LABELS, "a\\x00\\nb", "f"}
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("finish", [lambda whole: whole / 100, lambda whole: whole])
def test_a_batch_loss_folds_into_its_layers(finish):
    model, rng = nn.MLP(2, [16, 16, 1], seed=0), random.Random(0)
    loss = finish(sum(nn.sse(model([rng.random(), rng.random()]), 1) for _ in range(100)))
    picture = draw(loss)
    found = boxes(picture)
    loss.backward()
    grads = [w.grad for neuron in model.layers[1].neurons for w in neuron.w]
    typical = math.sqrt(sum(g * g for g in grads) / 256)
    assert f"|∂| ≈ {typical:.3g}" in texts(found["W²: 256 inputs"])
    assert "h¹: 1,600 nodes" in found
    assert any(text.startswith("Folded: ") for text in texts(parsed(picture)))
    assert size_in_points(parsed(picture))[0] * 96 / 72 < 4000


def tangle(size):
    rng, nodes = random.Random(size), [Value(0.1)]
    while len(nodes) < size:
        nodes.append(autograd.total([nodes[-1], *rng.choices(nodes, k=2)]).tanh())
    return nodes[-1]


@pytest.mark.parametrize("max_nodes", [5, 12, 60])
@pytest.mark.parametrize("size", [35, 2000])
def test_any_graph_folds_to_max_nodes(size, max_nodes):
    assert 2 <= len(groups(parsed(draw(tangle(size), max_nodes=max_nodes)), "node")) <= max_nodes


def test_the_same_graph_gives_the_same_file_in_any_process():
    program = (
        "import autograd, hashlib\n"
        "x = autograd.Value(0.5)\n"
        "for _ in range(2):\n"
        "    picture = autograd.draw((x * x + x.sin()).tanh())\n"
        "    print([hashlib.sha1(picture.pipe(f)).hexdigest() for f in ('svg', 'png', 'pdf')])"
    )
    runs = [
        subprocess.run(
            [sys.executable, "-c", program],
            env=os.environ | {"PYTHONHASHSEED": seed, "PATH": ""},
            capture_output=True,
            check=True,
        )
        for seed in "12"
    ]
    assert len({line for run in runs for line in run.stdout.splitlines()}) == 1
    assert not any(run.stderr for run in runs)


@pytest.mark.parametrize(
    ("error", "words", "call"),
    [
        (TypeError, "one Value", lambda x: draw([x])),
        (TypeError, "wrt takes", lambda x: draw(x, 3.0)),
        (ValueError, "not computed from", lambda x: draw(x + 1, Value(1))),
        (ValueError, "No nodes .* 'y'", lambda x: draw(x + 1, "y")),
        (ValueError, "2 nodes .* x#1, x#2", lambda x: draw(x + Value(1, label="x"), "x")),
        (ValueError, "show picks", lambda x: draw(x, show="colours")),
        (ValueError, "significant", lambda x: draw(x, digits=0)),
        (ValueError, "max_nodes", lambda x: draw(x, max_nodes=0)),
        (ValueError, "Lower max_nodes", lambda x: draw(sum([x] * 500), max_nodes=10**6)),
        (ValueError, "Lower max_nodes", lambda x: draw(tangle(60), max_nodes=400)),
        (TypeError, "primitive", lambda x: draw(Value(1, (x,), "mine"))),
    ],
)
def test_bad_input(error, words, call):
    with pytest.raises(error, match=words):
        call(Value(1, label="x"))


def corners(group):
    found = re.findall(r"(-?[\d.]+),(-?[\d.]+)", group.find(f"{SVG}path").get("d"))
    return np.array(found, float)


@pytest.mark.parametrize("seed", range(4))
def test_each_slope_lies_in_a_gap_of_its_own_edge(seed):
    program, point = random_program(seed, 2 + 2 * seed)
    svg = parsed(draw(program(vars(autograd), *map(Value, point)), max_nodes=200))
    halves = {edge.get("id"): corners(edge) for edge in groups(svg, "edge")}
    labels = groups(svg, "node slope")
    assert 2 * len(labels) == len(halves) > 0
    for label in labels:
        number, lines = label.get("id")[1:], label.findall(f"{SVG}text")
        left, length = (float(lines[0].get(name)) for name in ("x", "textLength"))
        middle = left + length / 2, np.mean([float(line.get("y")) for line in lines]) - 5
        reach = max(float(line.get("textLength")) for line in lines) / 2 + 10, 9 * len(lines) + 6
        for end in halves[f"e{number}"][-1], halves[f"f{number}"][0]:
            assert (abs(end - middle) <= reach).all()


def test_units_stand_in_order_and_crossing_edges_keep_clear_of_other_boxes():
    model = nn.MLP(2, [3, 3, 2], activation="tanh", seed=3)
    picture = draw(nn.trace(model, [1, 0.5], 1, nn.cross_entropy).loss, "W111")

    outlines = {name: corners(box) for name, box in boxes(picture).items()}
    for column in (["a²₁", "a²₂", "a²₃"], ["h²₁", "h²₂", "h²₃"], ["o₁", "o₂"]):
        assert sorted(column, key=lambda name: outlines[name][0, 1]) == column
    t = np.linspace(0, 1, 30)[:, None]
    bezier = np.hstack([(1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t**2 * (1 - t), t**3])
    svg = parsed(picture)
    for edge in groups(svg, "edge"):
        controls, ends = corners(edge), edge.find(f"{SVG}title").text.split("->")
        curve = np.vstack([bezier @ controls[n : n + 4] for n in range(0, len(controls) - 1, 3)])
        for box in groups(svg, "node"):
            if box.find(f"{SVG}title").text not in ends:
                low, high = corners(box).min(0), corners(box).max(0)
                assert np.maximum(low - curve, curve - high).max(1).min() > 5
