import math

import pytest

import nn
from autograd import Value
from autograd.viz import style
from tests.looking import (
    AWKWARD_LABELS,
    SVG,
    boxes,
    groups,
    parsed,
    size_in_points,
    texts,
)


def tiny():
    return nn.MLP.from_weights([[[2.0, -1.0]], [[3.0]]], [[0.5], None])


def test_weights_then_signals_then_gradients():
    assert texts(boxes(nn.draw(tiny()))["W₁₂"]) == ["W₁₂", " = −1"]
    assert texts(boxes(nn.draw(tiny()))["h₁"]) == ["h₁"]
    assert texts(boxes(nn.draw(tiny(), [1, 0.5]))["a₁"]) == ["a₁", " = 2", "h₁", " = 2"]
    picture = nn.draw(tiny(), [1, 0.5], 4)
    assert texts(boxes(picture)["o₁"]) == ["o₁", " = 6", "∂ 4"]
    assert texts(boxes(picture)["E"]) == ["E", " = 4"]
    words = texts(parsed(picture))
    after = {name: words[words.index(name) + 2] for name in ("W₁₁", "W₁₂", "b₁", "V₁₁")}
    assert after == {"W₁₁": "∂ 12", "W₁₂": "∂ 6", "b₁": "∂ 12", "V₁₁": "∂ 8"}


def test_a_blank_figure_gives_nothing_away():
    svg = parsed(nn.draw(tiny(), [1, 0.25], 4, blank=True))
    numbers = {text for text in texts(svg) if any(c in "0123456789" for c in text)}
    assert numbers == {" = 1", " = 0.25", " = 2", " = −1", " = 0.5", " = 3", "4"}
    lines = [edge.find(f"{SVG}path") for edge in groups(svg, "edge")]
    assert len({(line.get("stroke"), line.get("stroke-width")) for line in lines}) == 1


def test_the_wires_of_a_unit_that_is_off_are_dashed():
    lines = [e.find(f"{SVG}path") for e in groups(parsed(nn.draw(tiny(), [-1, 0], 4)), "edge")]
    assert [line.get("stroke") for line in lines if line.get("stroke-dasharray")] == [
        style.DEAD
    ] * 4  # its two weights, its bias, and the weight that leaves it


def test_wide_layers_are_summarised(capfd):
    model = nn.MLP(784, [32, 10], seed=0, init="he")
    svg = parsed(nn.draw(model, [0.5] * 784, 3, nn.cross_entropy))
    assert {"779 more", "x₇₈₄", "32 × 784 weights, 32 biases"} <= {*texts(svg)}
    assert size_in_points(svg)[0] * 96 / 72 < 4000
    assert capfd.readouterr().err == "" and not any(p.grad for p in model.parameters())


def test_a_failing_case_is_drawn_with_the_reason():
    assert any("not finite" in text for text in texts(parsed(nn.draw(tiny(), [math.inf, 1], 0))))


def test_the_users_labels_stay_text():
    for start in range(0, len(AWKWARD_LABELS), 6):
        labels = AWKWARD_LABELS[start : start + 6]
        picture = nn.draw(nn.Neuron(len(labels)), [Value(1, label=label) for label in labels])
        assert {*labels} <= boxes(picture).keys()


def test_a_loss_of_ones_own_may_take_any_target():
    picture = nn.draw(tiny(), [1, 0.5], "cat", lambda output, word: output * len(word))
    assert texts(boxes(picture)["E"]) == ["E", " = 18"]


class Residual(nn.MLP):
    def __call__(self, x):
        return super().__call__(x) + x[0]


@pytest.mark.parametrize(
    ("error", "words", "call"),
    [
        (ValueError, "takes 2 inputs, but was given 3", lambda: nn.draw(tiny(), [1, 2, 3])),
        (ValueError, "Pass x", lambda: nn.draw(tiny(), target=1)),
        (ValueError, "max_units", lambda: nn.draw(tiny(), max_units=1)),
        (ValueError, "Lower max_units", lambda: nn.draw(nn.MLP(50, [50]), max_units=50)),
        (TypeError, r"autograd\.draw", lambda: nn.draw(Residual(1, [1]), [1])),
        (TypeError, r"autograd\.draw", lambda: nn.draw(Value(1))),
        (TypeError, "not a Value", lambda: nn.draw(tiny(), [1, 2], 0, lambda p, t: p.data)),
    ],
)
def test_bad_input(error, words, call):
    with pytest.raises(error, match=words):
        call()


def test_a_unit_on_a_kink_is_marked():
    assert "▲ at a kink" in texts(boxes(nn.draw(tiny(), [0, 0.5]))["a₁"])
    assert "▲ at a kink" in texts(
        boxes(nn.draw(tiny(), [0, 0.25], 1, lambda o, t: abs(o - 0.75)))["E"]
    )
    shifted = nn.MLP.from_weights([[[1.0]], [[1.0]]], activation=lambda a: 2 * abs(a - 1))
    assert "▲ at a kink" in texts(boxes(nn.draw(shifted, [1]))["a₁"])
    assert "▲ 9 at a kink or jump" in texts(parsed(nn.draw(nn.MLP(1, [9, 1]), [0])))
    for unmarked in (
        nn.draw(tiny()),
        nn.draw(tiny(), [1, 0]),
        nn.draw(tiny(), [0, 0.5], blank=True),
    ):
        assert "▲" not in unmarked.source


def test_a_weight_may_be_a_plain_number():
    frozen = tiny()
    neuron = frozen.layers[0].neurons[0]
    neuron.w[0], neuron.b = 2, 0.5
    for case in ((), ([1, 0.5],), ([1, 0.5], 4)):
        assert nn.draw(frozen, *case).source == nn.draw(tiny(), *case).source
    assert nn.trace(frozen, [1, 0.5], 4).grads == nn.trace(tiny(), [1, 0.5], 4).grads
    assert nn.gradient_flow(frozen, [[1, 0.5]], [4]) == nn.gradient_flow(tiny(), [[1, 0.5]], [4])
