"""Pictures, derivations and gradient_flow for models that users write themselves."""

import gc
import random
from functools import reduce
from itertools import pairwise

import numpy as np
import pytest

import autograd
import nn
from autograd import Value, dot, maximum
from tests.looking import boxes, parsed, size_in_points, texts


def matrix(rows, columns, rng):
    return [[Value(rng.gauss(0, 0.5)) for _ in range(columns)] for _ in range(rows)]


def linear(weights, x):
    return [sum(w * v for w, v in zip(row, x)) for row in weights]


class Recurrent(nn.Module):
    def __init__(self, width=8):
        self.table = matrix(5, 4, random.Random(0))
        self.cell = nn.Layer(4 + width, width, activation="tanh", seed=1)
        self.head = nn.Layer(width, 5, nonlin=False, seed=2)

    def __call__(self, tokens):
        state = [0.0] * len(self.cell.neurons)
        for token in tokens:
            state = self.cell([*self.table[int(token)], *state])
        return self.head(state)


class Transformer(nn.Module):
    def __init__(self):
        rng = random.Random(0)
        self.tokens, self.places = matrix(5, 8, rng), matrix(4, 8, rng)
        self.block = {name: matrix(8, 8, rng) for name in ("q", "k", "v", "up", "down")}
        self.head = matrix(5, 8, rng)

    def __call__(self, tokens):
        xs = [[a + b for a, b in zip(self.tokens[int(t)], p)] for t, p in zip(tokens, self.places)]
        keys, values = ([linear(self.block[name], x) for x in xs] for name in "kv")
        query = linear(self.block["q"], xs[-1])
        attention = nn.softmax([dot(query, key) for key in keys])
        x = [a + dot(attention, column) for a, column in zip(xs[-1], zip(*values))]
        change = linear(self.block["down"], [h.relu() for h in linear(self.block["up"], x)])
        return linear(self.head, [a + b for a, b in zip(x, change)])


class Pooled(nn.Module):
    """On positive inputs the first filter always wins, the second loses, and the third is off."""

    def __init__(self, pool):
        self.filters = [[Value(w), Value(w)] for w in (2.0, 1.0, -1.0)]
        self.gain, self.pool = Value(1.0), pool

    def __call__(self, x):
        windows = [*pairwise(x)]
        return self.gain * self.pool([h.relu() for w in windows for h in linear(self.filters, w)])


ROWS, CLASSES = [[0, 1, 2, 3], [4, 2, 2, 0], [1, 1, 0, 3]], [4, 0, 2]


@pytest.mark.parametrize(
    ("kind", "units"),
    [
        (Recurrent, {"table": None, "cell": 8, "head": 5}),
        (
            Transformer,
            {"tokens": None, "places": None}
            | {f"block.{name}": 8 for name in ("q", "k", "v", "up", "down")}
            | {"head": 5},
        ),
    ],
)
def test_gradient_flow_goes_by_named_parts(kind, units):
    model = kind()
    flows = nn.gradient_flow(model, ROWS, CLASSES, nn.cross_entropy)
    assert {flow.name: flow.units for flow in flows} == units
    assert not any(p.grad for p in model.parameters())
    (sum(nn.cross_entropy(model(x), y) for x, y in zip(ROWS, CLASSES)) / 3).backward()
    for flow in flows:
        named = [(n, p) for n, p in model.named_parameters() if n.startswith(flow.name + ".")]
        grads = np.array([p.grad for name, p in named if not name.endswith(".b")])
        assert flow.weight_rms == pytest.approx(np.sqrt(np.mean(grads**2)))
        assert flow.weight_max == pytest.approx(abs(grads).max())


def test_a_network_inside_a_model_has_the_figures_that_it_has_alone():
    class Wrapped(nn.Module):
        def __init__(self):
            self.net = nn.MLP(4, [9, 9, 1], seed=0)

        def __call__(self, x):
            return self.net(x)

    model = Wrapped()
    inside, alone = (nn.gradient_flow(m, ROWS, [1, -1, 1], nn.hinge) for m in (model, model.net))
    assert [flow.name for flow in inside] == [f"net.layers.{depth}" for depth in range(3)]
    assert [f[1:] for f in inside] == [pytest.approx(f[1:]) for f in alone]
    assert inside[0].dead


def test_gradient_flow_takes_ragged_rows_and_leaves_dropout_out():
    class Dropping(Recurrent):
        def __call__(self, tokens):
            return self.drop(super().__call__(tokens))

    model, rows = Dropping(), [[0, 1], [4, 2, 2], [1]]
    model.drop = nn.Dropout(0.5)
    flows = [nn.gradient_flow(m, rows, CLASSES, nn.cross_entropy) for m in (model, Recurrent())]
    assert flows[0] == flows[1] and model.training


def test_a_relu_that_lost_a_max_pool_is_not_dead():
    model = Pooled(lambda hs: reduce(maximum, hs))
    filters = nn.gradient_flow(model, [[1, 2, 4], [5, 1, 2]], [0, 0])[0]
    assert (filters.units, filters.dead) == (3, 1)
    assert nn.gradient_flow(Pooled(max), [[1, 2, 4]], [0])[0].dead is None
    words = " ".join(texts(parsed(nn.draw(model, [*range(1, 30)], 0))))
    assert "filters" in words and "dead" not in words


def recurrence(steps, weight=0.5):
    """Two linear units, so the gradient at step t is weight ** (steps - t)."""
    memory = [[Value(weight), Value(0.0)], [Value(0.0), Value(weight)]]
    states = [[1.0, 2.0]]
    for _ in range(steps):
        states.append(linear(memory, states[-1]))
    return sum(states[-1]), states


def test_a_list_of_states_shows_the_gradient_through_time():
    start, *flow = nn.gradient_flow(*recurrence(40))
    assert [step.signal_rms for step in flow] == pytest.approx([0.5**n for n in range(40)][::-1])
    assert start.signal_rms is None and {step.weight_rms for step in flow} == {None}


def test_plain_weights_are_taken_as_they_are_at_any_depth():
    model = Transformer()
    loss = nn.cross_entropy(model(ROWS[0]), 1)
    unused = nn.Layer(2, 2)
    parts = {"block": model.block, "head": np.array(model.head), "unused": unused}
    block, head, idle = nn.gradient_flow(loss, parts=parts)
    assert nn.gradient_flow(loss, model)[-1] == head
    assert not any(p.grad for p in model.parameters())
    loss.backward()
    for flow, weights in (block, [*model.block.values()]), (head, model.head):
        grads = np.array([w.grad for w in np.array(weights).flat])
        assert flow.weight_rms == pytest.approx(np.sqrt(np.mean(grads**2)))
        assert (flow.weight_max, flow.signal_rms) == (abs(grads).max(), None)
    assert (head.units, idle.units, idle.weight_max) == (5, None, 0)


class Four(nn.Module):
    """On positive inputs, the sums are far above 0, far below it twice, and just below it."""

    def __init__(self, activation):
        self.hidden = [[Value(w), Value(w)] for w in (4.0, -4.0, -5.0, -0.1)]
        self.out, self.activation = [[Value(0.5) for _ in range(4)]], activation

    def __call__(self, x):
        return linear(self.out, [*map(self.activation, linear(self.hidden, x))])[0]


@pytest.mark.parametrize(
    ("activation", "counts"),
    [
        (autograd.relu, (4, 3, None)),
        (lambda v: maximum(v, Value(0)), (4, 3, None)),
        (lambda v: max(v, 0), (None, None, None)),
        (autograd.tanh, (4, 0, 3)),
        (autograd.sigmoid, (4, 0, 3)),
        (lambda v: v * v.sigmoid(), (4, 0, None)),
    ],
)
def test_units_are_counted_rightly_or_not_at_all(activation, counts):
    model, X = Four(activation), [[1, 2], [2, 1]]
    loss = sum(nn.sse(model(x), 1) for x in X) + sum(p * p for p in model.parameters())
    for flow in nn.gradient_flow(model, X, [1, 1]), nn.gradient_flow(loss, [model.hidden]):
        assert (flow[0].units, flow[0].dead, flow[0].saturated) == counts
        assert ("max(v, 0)" in repr(flow)) == (counts[0] is None)


def test_a_sum_that_max_drops_in_some_cases_counts_as_under_relu():
    X, models = [[1, 2], [-2, -1], [1, 1]], (Four(autograd.relu), Four(lambda v: max(v, 0)))
    by_relu, by_max = (nn.gradient_flow(model, X, [1, 1, 1])[0] for model in models)
    assert by_max[1:] == pytest.approx(by_relu[1:])


def test_a_unit_is_saturated_only_if_it_is_in_every_case():
    model = nn.MLP.from_weights([[[9], [0.1]], [[1, 1]]], activation="tanh")
    assert [nn.gradient_flow(model, [[1], [x]], [0, 0])[0].saturated for x in (-1, 0)] == [1, 0]


def test_a_satisfied_hinge_does_not_pass_for_a_dead_unit():
    model = Four(autograd.relu)
    assert nn.gradient_flow(nn.hinge(model([1, 2]), 1), [model.out])[0].dead is None


@pytest.mark.parametrize(
    ("error", "words", "parts"),
    [
        (ValueError, "another run", recurrence(2)[1]),
        (ValueError, "only their .data", [[1.0, 2.0]]),
        (TypeError, r"a\[0\] must be a dict or a list of Values, not set", {"a": [{Value(1)}]}),
        (TypeError, "parts must be a dict or a list", Value(1)),
    ],
)
@pytest.mark.parametrize("show", [nn.gradient_flow, autograd.draw])
def test_parts_that_cannot_be_used(show, error, words, parts):
    with pytest.raises(error, match=words):
        show(recurrence(20)[0], parts=parts)


def test_plain_dicts_and_lists_name_the_boxes():
    rng = random.Random(0)
    weights = {"up": matrix(8, 4, rng), "down": matrix(1, 8, rng), "gain": Value(2.0)}
    (out,) = linear(weights["down"], [h.tanh() for h in linear(weights["up"], ROWS[0])])
    found = boxes(autograd.draw((out * weights["gain"]).exp(), parts=weights))
    assert [texts(found[name])[1] for name in weights] == ["32 weights", "8 weights", "1 weight"]
    loss, states = recurrence(12)
    assert "|∂| ≈ 0.125" in texts(boxes(autograd.draw(loss, parts=states))["part 9"])


def test_a_large_model_folds_by_its_parts():
    model = Transformer()
    picture = autograd.draw(nn.cross_entropy(model(ROWS[0]), 1))
    found = boxes(picture)
    assert {"tokens", "block.q", "block.up", "head", "after block.q,"} <= found.keys()
    assert texts(found["block.q"])[1] == "64 weights"
    assert len(found) < 16 and max(size_in_points(parsed(picture))) < 1800
    assert nn.draw(model, ROWS[0], 1, nn.cross_entropy).source == picture.source


def test_pictures_keep_no_model_alive_and_survive_a_faulty_one():
    class Faulty(nn.Module):
        def parameters(self):
            raise RuntimeError

    faulty, model = Faulty(), Transformer()
    loss = nn.cross_entropy(model(ROWS[0]), 1)
    assert "head" in boxes(autograd.draw(loss))
    del model, faulty
    gc.collect()
    assert "head" not in boxes(autograd.draw(loss))


@pytest.mark.parametrize("length", [6, 20, 450])
def test_one_weight_of_a_recurrent_network_has_a_path_for_each_step_in_time(length):
    model = Recurrent()
    loss = nn.cross_entropy(model([t % 5 for t in range(length)]), 1)
    weight = model.cell.neurons[2].w[1]
    short = autograd.explain(loss, weight)
    moves = autograd.stepper(loss, weight).moves
    loss.backward()
    assert len(str(short).splitlines()) < 45
    assert (
        length > 6 or len(str(autograd.explain(loss, weight, every_node=True)).splitlines()) > 500
    )
    assert f"is used {length} times" in " ".join(str(short).split())
    assert sum(move.target is weight for move in moves) == min(length, 25)
    last = [move.grad for move in moves if move.target is weight][-1]
    assert [short.value, short.steps[-1].grad, last] == pytest.approx([weight.grad] * 3)


def test_the_uses_that_no_gradient_reaches_share_one_line():
    w = Value(0.5, label="w")
    pooled = autograd.maximum([(w * pixel + 1).relu() for pixel in range(1, 31)])
    text = " ".join(str(autograd.explain(pooled * 2, w)).split())
    assert "= 2 × 30 = 60 other uses = 0 (this adds up 29 uses, which no gradient reaches)" in text
    assert len(autograd.stepper(pooled * 2, w).moves) < 12


def test_a_parameter_without_a_label_goes_by_its_path():
    model = Recurrent(2)
    for name in ("table.1.3", "table[1][3]"):
        assert "∂f/∂table[1][3] =" in str(autograd.explain(model([1])[0] * 2, name))
    assert autograd.explain(model([1])[0], "head.neurons.0.b").value == 1
