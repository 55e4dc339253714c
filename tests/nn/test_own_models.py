"""Models as people write them: where they keep their weights, their modes and their state."""

import copy
import math
import os
import pickle
import random
import subprocess
import sys
import threading
from collections import Counter, UserDict, deque
from dataclasses import dataclass
from functools import partial
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import nn
from autograd import Value
from tests.nn import pytorch_oracle as oracle


class Model(nn.Module):
    def __init__(self, forward=None, **attributes):
        vars(self).update(attributes, forward=forward)

    def __call__(self, x):
        return self.forward(self, x)


def train(model, X=(1, 2), y=(3, 5), **options):
    usual = {"loss": nn.mse, "optimizer": nn.SGD(model.parameters(), 0.1), "epochs": 3}
    return nn.fit(model, X, y, **usual | options)


def frozen(number):
    value = Value(number)
    value.requires_grad = False
    return value


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.json"


@pytest.mark.parametrize("name", ["bigram", "embeddings", "rnn", "cnn"])
def test_the_manuals_models_have_pytorchs_gradients(name):
    (model, X, y, loss), expected = oracle.examples()[name], oracle.stored()["examples"][name]
    mean = sum(loss(model(x), target) for x, target in zip(X, y)) / len(X)
    mean.backward()
    assert mean.data == approx(expected["loss"], rel=1e-12)
    grads = [*map(float, expected["grads"].split())]
    assert [p.grad for p in model.parameters()] == approx(grads, rel=1e-10, abs=1e-15)


@dataclass(slots=True)
class Slotted:
    w: Value


class Plain:
    def __init__(self, w):
        self.w = w


@pytest.mark.parametrize(
    ("hold", "get"),
    [
        (Slotted, lambda box: box.w),
        (Plain, lambda box: box.w),
        (type("Typed", (Plain,), {"__module__": "builtins"}), lambda box: box.w),
        (lambda w: SimpleNamespace(w=Plain([w])), lambda box: box.w.w[0]),
        (lambda w: deque([w]), lambda box: box[0]),
        (lambda w: UserDict(w=w), lambda box: box["w"]),
    ],
)
def test_a_weight_trains_and_is_saved_wherever_it_is_kept(hold, get, path):
    model, fresh = (Model(lambda m, x: get(m.box) * x, box=hold(Value(1.0))) for _ in "ab")
    train(model, epochs=60)
    nn.save(model, path)
    fresh.load_state_dict(nn.load(path))
    assert get(fresh.box).data == approx((1 * 3 + 2 * 5) / (1 + 4))


def test_a_module_may_be_a_frozen_dataclass():
    @dataclass(frozen=True, slots=True)
    class Line(nn.Module):
        w: Value
        drop: nn.Dropout

        def __call__(self, x):
            return self.drop(self.w * x)

    line = Line(Value(2.0), nn.Dropout(1))
    assert (line.state_dict(), nn.predict(line, [3])) == ({"w": 2}, [6])


def test_tools_that_a_model_keeps_are_not_searched():
    other = nn.SGD([Value(1.0)], 0.1)
    model = Model(w=Value(2.0), other=other, library=np, kind=Plain, numbers=np.ones(3))
    assert model.state_dict() == {"w": 2}


def test_weights_in_a_set_are_refused_unless_they_are_elsewhere_too():
    w = Value(1.0)
    assert Model(chosen={w}, w=w).state_dict() == {"w": 1}
    for item in w, nn.Neuron(1):
        with pytest.raises(TypeError, match="chosen is a set"):
            Model(chosen={item}).parameters()


@pytest.mark.parametrize("keys", [(1, "1"), (0.5, "0.5")])
def test_two_weights_of_one_name_are_refused(keys, path):
    model = Model(table={key: Value(1.0) for key in keys})
    assert len(model.parameters()) == 2
    with pytest.raises(ValueError, match=f"both called 'table.{keys[0]}'"):
        model.state_dict()
    with pytest.raises(ValueError, match="one name"):
        nn.save(dict.fromkeys(keys, 1.0), path)


@pytest.mark.parametrize("compiled", [None, True])
@pytest.mark.parametrize(
    "spoil", [lambda b: Value(1.0) * 0.1, lambda b: Value(1.0) * Value(0.1), lambda b: 2 * b]
)
def test_a_weight_that_is_a_result_is_named(spoil, compiled):
    b = Value(0.5)
    model = Model(lambda m, x: m.ws[0] * x + m.b, b=b, ws=[spoil(b)])
    with pytest.raises(ValueError, match=r"ws\.0 is the result"):
        train(model, compiled=compiled)
    assert b.data == 0.5


def test_a_weight_that_a_step_replaced_is_not_left_out_of_the_state():
    model = Model(w=Value(1.0), b=Value(0.0))
    model.w -= 0.1 * model.w.grad
    with pytest.raises(ValueError, match=r"^w is the result.*w\.data -= "):
        model.state_dict()


def test_layers_may_keep_their_last_outputs():
    def squash(layer, x):
        layer.out = 5 * x.tanh()
        return layer.out

    model = Model(lambda m, x: m.last(m.w * x), w=Value(0.1), last=Model(squash))
    first, second = train(model, epochs=1), train(model, epochs=1)
    assert second.loss < first.loss and model.last.parameters() == []


def recur(model, x):
    model.h = (model.w * x + 0.5 * model.h).tanh()
    return 5 * model.h


def test_running_state_that_starts_as_leaves_is_shown_the_way_that_works(path):
    model = Model(recur, w=Value(0.1), h=Value(0.0))
    model(1.0)
    with pytest.raises(ValueError, match=r"Missing: \['h'\].*plain numbers"):
        Model(recur, w=Value(0.1), h=Value(0.0)).load_state_dict(model.state_dict())

    model, fresh = (Model(recur, w=Value(0.1), h=0.0) for _ in "ab")
    nn.save(model, path)
    model(1.0)
    train(model)
    fresh.load_state_dict(model.state_dict())
    assert fresh.w.data == model.w.data != 0.1
    model.load_state_dict(nn.load(path))
    assert (model.w.data, model.h) == (0.1, 0)


def test_a_weight_that_the_first_call_makes_is_named():
    class Lazy(nn.Module):
        def __init__(self):
            self.b, self.w = Value(0.0), {}

        def __call__(self, x):
            self.x = Value(x[0])
            return self.w.setdefault("k", Value(1.0)) * self.x + self.b

    def train():
        sgd = nn.SGD(model.parameters(), 0.1)
        return nn.fit(model, [[1], [2]], [3, 5], loss=nn.mse, optimizer=sgd, epochs=3).loss

    model = Lazy()
    with pytest.raises(ValueError, match=r"w\.k was made during the training"):
        train()
    train()
    assert model.w["k"].data != 1


def test_a_scaled_input_that_the_model_keeps_is_no_lost_weight():
    class Keeper(nn.Module):
        def __init__(self):
            self.w = Value(1.0)

        def __call__(self, x):
            self.pixels = [Value(v) / 255 for v in x]
            return self.w * self.pixels[0]

    (model := Keeper())([51.0])
    assert [*map(id, model.parameters())] == [id(model.w)]


def test_a_constant_made_from_frozen_values_is_no_lost_weight():
    model = Model(lambda m, x: m.w * m.scale * x, w=Value(1.0), scale=frozen(4.0).sqrt())
    assert train(model, epochs=1).loss == [1]


@pytest.mark.parametrize("epochs", [3, 3000])
@pytest.mark.parametrize("kind", [partial(nn.SGD, momentum=0.5), nn.Adam])
def test_no_optimiser_moves_a_frozen_weight(kind, epochs):
    model = nn.MLP.from_weights([[[1.0]]], [[0.25]])
    w, b = model.parameters()
    b.requires_grad = False
    train(
        model, [1, 2] * 9, [3, 5] * 9, optimizer=kind([w, b], 0.01, weight_decay=1), epochs=epochs
    )
    assert w.data != 1 and model.state_dict()["0.bias"] == [0.25]


def test_a_callback_may_freeze_a_weight():
    model, seen = nn.MLP.from_weights([[[1.0]]], [[0.25]]), []
    b = model.parameters()[1]

    def freeze(epoch, loss):
        b.requires_grad = epoch != 1
        seen.append(b.data)

    train(model, callback=freeze, compiled=True)
    assert 0.25 != seen[0] == seen[1] != seen[2]


def test_clipping_and_freezing_follow_pytorch():
    point, norms = [*map(Value, oracle.START)], []
    sgd = nn.SGD(point, lr=0.2, momentum=0.5, weight_decay=0.1)
    for step in range(oracle.STEPS):
        point[2].requires_grad = step not in (3, 4, 5)
        sgd.zero_grad()
        oracle.valley(*point).backward()
        norms.append(nn.clip_grad_norm(iter(point * 2), 0.5))
        sgd.step()
    assert min(norms) < 0.5 < max(norms)
    assert norms == approx(oracle.stored()["clipped"]["norms"], rel=1e-10)
    assert [x.data for x in point] == approx(oracle.stored()["clipped"]["end"], rel=1e-10)


def test_clipping_a_huge_gradient_keeps_its_direction():
    a, b = Value(0.0), Value(0.0)
    a.grad, b.grad = 3e200, -4e200
    assert nn.clip_grad_norm([a, b], 1) == approx(5e200)
    assert (a.grad, b.grad) == approx((0.6, -0.8))


@pytest.mark.parametrize("compiled", [False, None, True])
def test_fit_clips_each_step(compiled):
    model = nn.MLP.from_weights([[[0.0]]])
    train(model, y=(300, 500), clip_norm=2, compiled=compiled)
    assert model.parameters()[0].data == approx(3 * 0.1 * 2)


def test_a_gradient_of_none_is_skipped_and_one_of_zero_is_not():
    a, b = Value(1.0), Value(1.0)
    a.grad = None
    nn.SGD([a, b], 0.1, weight_decay=1).step()
    assert (a.data, b.data) == (1, 0.9)


def test_an_embedding_gives_rows_that_may_be_changed():
    table = nn.Embedding(3, 2, seed=0)
    table(1).clear()
    assert table(np.array([[2.0], [1.0]])) == [[table.weight[2]], [table.weight[1]]]
    assert len(table.parameters()) == 6


@pytest.mark.parametrize("index", [3, -1, 0.5, math.nan, math.inf, [0, 3]])
def test_an_index_out_of_range_is_an_error(index):
    with pytest.raises(IndexError, match="from 0 to 2"):
        nn.Embedding(3, 2)(index)


@pytest.mark.parametrize("compiled", [False, None, True])
@pytest.mark.parametrize("index", [3, -1, 0.5])
def test_fit_and_predict_refuse_such_an_index(index, compiled):
    table = nn.Embedding(3, 2, seed=0)
    before, X = table.state_dict(), [0, 1, 2, index]
    with pytest.raises(ValueError, match=r"no row.*X, row 3"):
        train(table, X, [0] * 4, loss=nn.cross_entropy, batch_size=1, compiled=compiled)
    assert table.state_dict() == before
    with pytest.raises(IndexError, match="no row"):
        nn.predict(table, X, compiled=compiled)


def test_dropout_keeps_the_mean_and_the_shape_and_masks_the_gradient():
    xs = [Value(1.0) for _ in range(4000)]
    (outputs,) = nn.Dropout(0.25, seed=0)([xs])
    sum(outputs).backward()
    assert [x.grad for x in xs] == [out.data for out in outputs]
    counts = Counter(out.data for out in outputs)
    assert counts.keys() == {0, 4 / 3} and abs(counts[0] - 1000) < 100
    assert {*nn.Dropout(seed=0)(pd.Series([1] * 9))} == {0, 2}
    assert (nn.Dropout(0)(2.0), nn.Dropout(1)(2.0)) == (2, 0)
    with pytest.raises(ValueError, match="probability"):
        nn.Dropout(50)


@pytest.mark.parametrize("seed", [None, 5])
def test_dropout_can_be_copied_and_repeated(seed):
    dropout, masks = nn.Dropout(seed=seed), []
    for each in copy.deepcopy(dropout), pickle.loads(pickle.dumps(dropout)):
        random.seed(0)
        masks.append([each([1] * 20), each([1] * 20)])
    assert masks[0] == masks[1] and masks[0][0] != masks[0][1]


def all_dropped():
    """Its output is 0 in training, and its input otherwise."""
    return Model(lambda m, x: m.parts[0](m.w * x), w=Value(1.0), parts=[nn.Dropout(1)])


@pytest.mark.parametrize("compiled", [False, None, True])
@pytest.mark.parametrize("mode", [True, False])
def test_fit_and_predict_choose_the_mode_and_leave_it_as_it_was(mode, compiled):
    model = all_dropped().train(mode)
    history = train(model, validation=([1], [3]), compiled=compiled)
    assert (history.loss, history.validation_loss) == ([17] * 3, [4] * 3)
    assert nn.predict(model, [7], compiled=compiled) == [7]
    with pytest.raises(TypeError):
        nn.predict(model, [[1, 2]])
    assert model.training is model.parts[0].training is mode
    assert model(7) == (0 if mode else 7)


def test_predict_finds_the_modules_behind_a_function():
    model = all_dropped()
    for f in lambda x: [model(x) for _ in "a"][0], model.__call__, partial(Model.__call__, model):  # noqa: RUF015
        assert nn.predict(f, [7]) == [7]


def test_a_prediction_is_not_spoiled_by_another_thread_that_finishes_first():
    model, inside, outputs = all_dropped(), threading.Event(), []
    other = threading.Thread(target=lambda: outputs.extend(nn.predict(model, [2])))
    forward, finished = model.forward, threading.Event()

    def interleave(m, x):
        if x == 1:
            other.start()
            inside.wait(0.05)
        else:
            inside.set()
            finished.wait(5)
        return forward(m, x)

    model.forward = interleave
    outputs += nn.predict(model, [1])
    finished.set()
    other.join()
    assert sorted(outputs) == [1, 2] and model.training


def test_a_train_or_training_of_the_users_own_is_left_alone():
    class Learner(Model):
        def train(self, X, y):
            return train(self, X, y)

    model = Learner(lambda m, x: m.w * x * m.training[0], w=Value(1.0), training=[2])
    assert model.eval().train([1], [2]).loss == [0] * 3


@dataclass
class Statistics:
    seen: int
    squares: np.ndarray


class Norm(nn.Module):
    def __init__(self):
        self.gain, self.mean, self.last = Value(1.0), frozen(0.0), None
        self.statistics, self.recent = Statistics(0, np.zeros(1)), deque(maxlen=3)
        self.largest, self.counts = -math.inf, Counter()

    def __call__(self, x):
        if self.training:
            self.mean.data += 0.1 * (x - self.mean.data)
            self.statistics.seen += 1
            self.statistics.squares += x * x
            self.last, self.largest = x, max(x, self.largest)
            self.recent.append(x)
            self.counts[str(x)] += 1
        size = self.statistics.squares.item() / self.statistics.seen + self.largest + self.last
        return self.gain * (x - self.mean) / size + sum(self.recent) + self.counts["2"]


def test_a_model_is_saved_whole_with_its_running_statistics(path):
    model, fresh = (Model(lambda m, x: m.norm(x), norm=Norm()) for _ in "ab")
    train(model)
    nn.save(model, path)
    fresh.load_state_dict(nn.load(path))
    with pytest.raises(TypeError, match="load_state_dict"):
        nn.predict(nn.load(path), [4])
    assert nn.predict(fresh, [4]) == nn.predict(model, [4])
    assert train(fresh).loss == train(model).loss


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('"norm.last"', '"norm.gain"'),
        ('"norm.last"', '"norm.__class__"'),
        ('"norm.last"', '"other.last"'),
        ('"seen"', '"heard"'),
        ('"norm.last": 2', '"norm.last": "2"'),
        ('"norm.last": 2', '"norm.last": NaN'),
    ],
)
def test_numbers_that_do_not_suit_the_model_change_nothing(old, new, path):
    model, fresh = (Model(lambda m, x: m.norm(x), norm=Norm()) for _ in "ab")
    train(model)
    nn.save(model, path)
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(ValueError, match="does not suit this model"):
        fresh.load_state_dict(nn.load(path))
    assert (fresh.norm.gain.data, fresh.norm.last, fresh.norm.statistics.seen) == (1, None, 0)


def test_the_best_weights_come_with_their_running_statistics():
    model = Norm()
    history = train(model, y=(7, 9), epochs=5, validation=([4], [5]), keep_best=True)
    assert history.best_epoch < 5
    assert nn.mse(nn.predict(model, [4]), 5) == approx(min(history.validation_loss))


def test_parameters_print_to_a_pipe_in_cp1252():
    code = "import nn; print(nn.MLP(2, [2, 2, 1]).parameters(), nn.Layer(1, 1).named_parameters())"
    env = os.environ | {"PYTHONIOENCODING": "cp1252"}
    done = subprocess.run([sys.executable, "-c", code], env=env, capture_output=True, check=True)
    assert done.stdout.count(b"Value(") == 17


@pytest.mark.parametrize(
    ("hide", "name"),
    [
        (lambda w: Model(lambda self, x: w * x), "forward.w"),
        (
            lambda w: Model(lambda self, x: self.f(x), f=Model(lambda m, x: m.w * x, w=w).__call__),
            "f.__self__.w",
        ),
        (lambda w: Model(lambda self, x: self.ws["a"] * x, ws=pd.Series({"a": w})), "ws.a"),
        (lambda w: type("Line", (Model,), {"w": w})(lambda self, x: self.w * x), "Line.w"),
    ],
)
def test_a_weight_that_parameters_cannot_find_is_named(hide, name):
    model = hide(w := Value(1.0))
    model.b = Value(0.0)
    with pytest.raises(ValueError, match=f"^{name} is held by"):
        train(model)
    train(model, optimizer=nn.SGD([w, model.b], 0.1), epochs=1)
    assert w.data == approx(1.8)  # the slope of the mean of (w - 3)² and (2w - 5)² is -8
    w.requires_grad = False
    train(model, loss=lambda output, target: nn.mse(output + model.b, target))
    assert model.b.data > 0


def test_a_module_with_only_a_forward_is_told_so():
    class Torchlike(nn.Module):
        def forward(self, x):
            return x

    with pytest.raises(TypeError, match="Torchlike has no __call__"):
        nn.predict(Torchlike(), [1])
