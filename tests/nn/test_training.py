import math
import random
import sys
import tracemalloc
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

import nn
from autograd import Value, log
from nn import progress
from tests.nn import pytorch_oracle as oracle

X = [[0, 0], [0, 1], [1, 0], [1, 1], [2, 1]]
Y = [0, 1, 1, 0, 1]


class Wrapped(nn.Module):
    """A model that `fit` cannot see into. It records the rows that it is given."""

    def __init__(self, inner):
        self.inner, self.seen = inner, []

    def __call__(self, x):
        self.seen.append(x)
        return self.inner(x)


def network(outputs=1):
    return nn.MLP(2, [3, outputs], activation="tanh", seed=0)


def train(model, X=X, y=Y, **options):
    usual = {"loss": nn.mse, "optimizer": nn.SGD(model.parameters(), 0.1), "epochs": 3}
    return nn.fit(model, X, y, **usual | options)


def data(model):
    return [parameter.data for parameter in model.parameters()]


@pytest.mark.parametrize("loss", oracle.PROBLEMS)
def test_fit_follows_pytorch(loss):
    (activation, y), expected = oracle.PROBLEMS[loss], oracle.stored()["fits"][loss]
    model = nn.MLP(3, [2, 2], activation=activation)
    model.load_state_dict(expected["start"])
    sgd = nn.SGD(model.parameters(), lr=0.2, momentum=0.5)
    history = train(model, oracle.X, y, loss=getattr(nn, loss), optimizer=sgd, epochs=oracle.EPOCHS)
    assert history.loss == pytest.approx(expected["loss"], rel=1e-12)
    assert np.concatenate([np.ravel(x) for x in model.state_dict().values()]) == pytest.approx(
        expected["end"], rel=1e-11
    )


def test_the_lectures_network():
    model = nn.MLP(3, [4, 4, 1], activation="tanh", output="tanh", seed=0)
    xs = [[2.0, 3.0, -1.0], [3.0, -1.0, 0.5], [0.5, 1.0, 1.0], [1.0, 1.0, -1.0]]
    history = train(model, xs, [1, -1, -1, 1], loss=nn.sse, reduction="sum", epochs=100)
    assert history.loss[-1] < 0.05


@pytest.mark.parametrize("reduction", ["mean", "sum"])
def test_batches_step_as_a_loop_by_hand_does(reduction):
    model, xs = Wrapped(nn.MLP.from_weights([[[0.5]]])), [n / 10 for n in range(23)]
    history = train(model, xs, [3 * x for x in xs], batch_size=10, reduction=reduction, epochs=1)
    assert sorted(model.seen) == xs != model.seen
    w, total = 0.5, 0
    for batch in model.seen[:10], model.seen[10:20], model.seen[20:]:
        total += sum(((w - 3) * x) ** 2 for x in batch)
        grad = sum(2 * (w - 3) * x * x for x in batch)
        w -= 0.1 * grad / (len(batch) if reduction == "mean" else 1)
    assert data(model) == pytest.approx([w])
    assert history.loss == pytest.approx([total / (23 if reduction == "mean" else 1)])


def test_the_seed_decides_the_batches():
    def losses(**options):
        return train(network(), batch_size=2, **options).loss

    before = random.getstate()
    assert losses(seed=1) == losses(seed=np.int64(1)) != losses(seed=2)
    assert random.getstate() == before
    unseeded = losses()
    random.setstate(before)
    assert losses() == unseeded


def test_two_halves_of_a_training_equal_the_whole():
    def run(*parts):
        model = network()
        adam = nn.Adam(model.parameters(), lr=0.1)
        options = {"optimizer": adam, "batch_size": 2, "seed": 0}
        return [x for n in parts for x in train(model, epochs=n, **options).loss], data(model)

    assert run(2, 0, 3) == run(5)


@pytest.mark.parametrize(
    ("inputs", "targets"),
    [
        (np.array(X), np.array(Y)),
        (np.asfortranarray(X, np.float32), np.array(Y, bool)[:, None]),
        (pd.DataFrame(X, index=[9, 3, 5, 1, 0]), pd.Series(Y, index=[9, 3, 5, 1, 0])),
        (pd.DataFrame(X).astype({0: "Int64", 1: bool}), pd.DataFrame({"y": Y})),
        ([np.array(x) for x in X], [np.float32(y) for y in Y]),
        (tuple(map(tuple, X)), [[y] for y in Y]),
        ([[Value(a), Fraction(b)] for a, b in X], list(map(Value, Y))),
        ([map(float, x) for x in X], iter(Y)),
    ],
)
def test_every_form_of_the_data_trains_alike(inputs, targets):
    assert train(network(), inputs, targets).loss == train(network()).loss


def spoiled(rows, row, item):
    return [*rows[:row], item, *rows[row + 1 :]]


@pytest.mark.parametrize("wrap", [lambda model: model, Wrapped])
@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"X": spoiled(X, 3, [1])}, "X, row 3 .*equally long"),
        ({"X": spoiled(X, 3, 1)}, "X, row 3 .*equally long"),
        ({"X": spoiled(X, 3, [1, [2]])}, "row 3, column 1 .*a list"),
        ({"X": [[*x, 1] for x in X]}, "takes 2 inputs.* 3"),
        ({"X": spoiled(X, 4, [1, math.nan])}, "X, row 4, column 1 .*nan"),
        ({"X": np.array(spoiled(X, 4, [math.inf, 1]))}, "X, row 4, column 0 .*inf"),
        ({"X": np.ma.masked_equal(X, 2)}, "X, row 4, column 0"),
        ({"X": pd.DataFrame(spoiled(X, 2, [1, None]), columns=["a", "b"])}, "row 2, column 1 .'b'"),
        ({"X": spoiled(X, 1, ["0.5", 1])}, "row 1, column 0 .*text"),
        ({"X": spoiled(X, 1, [1j, 1])}, "row 1, column 0"),
        ({"X": spoiled(X, 1, [10**400, 1])}, "row 1, column 0"),
        ({"X": [], "y": []}, "no rows"),
        ({"X": np.zeros((0, 2)), "y": []}, "no rows"),
        ({"X": {"a": Y, "b": Y}}, "not dict"),
        ({"y": Y[:4]}, "5 rows, but y has 4"),
        ({"y": spoiled(Y, 2, None)}, "y, row 2 .*None"),
        ({"y": pd.Series(list("abcde"))}, "y, row 0 .*text"),
        ({"y": [[1, 2]] * 5}, "1 outputs, but 2 targets"),
        ({"y": [1, -1, 1, 1, 0], "loss": nn.hinge}, "row 4"),
        ({"y": spoiled(Y, 3, -1), "loss": nn.binary_cross_entropy}, "row 3"),
        ({"y": spoiled(Y, 4, 2), "loss": nn.cross_entropy}, "row 4"),
        ({"y": np.array(spoiled(Y, 4, 0.5)), "loss": nn.cross_entropy}, "row 4"),
        ({"reduction": "none"}, "reduction"),
        ({"epochs": 2.5}, "epochs"),
        ({"batch_size": 0}, "batch_size"),
        ({"optimizer": nn.SGD(network().parameters(), 0.1)}, "none of this model's"),
    ],
)
def test_bad_data_is_refused_with_its_place_and_changes_no_weight(wrap, change, message):
    model = wrap(network(outputs=2 if change.get("loss") is nn.cross_entropy else 1))
    before, sgd = data(model), nn.SGD(model.parameters(), 0.1, momentum=0.9)
    with pytest.raises(ValueError, match=message):
        train(model, **{"optimizer": sgd, "batch_size": 1, "seed": 0} | change)
    assert data(model) == before
    assert (sgd.steps, set(sgd.state[0])) == (0, {0})


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"loss": "mse"}, "nn.mse"),
        ({"optimizer": nn.SGD}, "instance"),
        ({"loss": lambda output, target: [output]}, "one number"),
        ({"callback": 5}, "callback"),
    ],
)
def test_arguments_of_the_wrong_kind(change, message):
    model = network()
    with pytest.raises(TypeError, match=message):
        train(model, **change)
    assert data(model) == data(network())


def test_a_callback_may_change_the_rate_and_stop():
    model, calls = network(), []
    sgd = nn.SGD(model.parameters(), 0.1)

    def callback(epoch, loss):
        calls.append((epoch, loss))
        sgd.lr = 0
        return np.int64(epoch) == 3

    history = train(model, optimizer=sgd, epochs=10, callback=callback)
    assert calls == list(enumerate(history.loss, 1))
    first, second, third = history.loss
    assert first != second == third
    assert len(train(model, callback=lambda *_: sys.stdout.write("x")).loss) == 3


def test_frozen_parameters_stay_and_no_gradient_is_left_or_used():
    model, clean = network(), network()
    model([5, 5]).backward()
    for each in model, clean:
        train(each, optimizer=nn.SGD(each.layers[1].parameters(), 0.1, weight_decay=0.1))
    assert data(model.layers[0]) == data(network().layers[0])
    assert data(network().layers[1]) != data(model.layers[1]) == data(clean.layers[1])
    assert not any(parameter.grad for parameter in model.parameters())


def test_a_shared_weight_steps_by_the_sum_of_its_gradients():
    model = nn.MLP.from_weights([[[2]], [[2]]])
    model.layers[1].neurons[0].w = model.layers[0].neurons[0].w
    train(model, [1], [3], epochs=1)
    assert data(model) == pytest.approx([2 - 0.1 * 2 * (2 * 2 - 3) * (2 * 2)])


def test_a_model_may_index_by_its_input_and_a_loss_may_give_a_plain_zero():
    class Table(nn.Module):
        def __init__(self):
            self.entries = [Value(0), Value(0)]

        def __call__(self, index):
            return self.entries[index]

    model = Table()
    train(model, np.array([0, 1]), [-5, 5], loss=lambda out, y: max(y - out, 0), batch_size=1)
    assert data(model) == pytest.approx([0, 0.3])


@pytest.mark.parametrize("lr", [5, 1e150, 1e308])
def test_divergence_names_the_epoch_and_keeps_a_completed_step(lr):
    model, states = nn.MLP(2, [1], seed=0), []
    sgd = nn.SGD(model.parameters(), lr)
    states.append(data(model))
    with pytest.raises(ArithmeticError) as caught:
        train(model, optimizer=sgd, epochs=999, callback=lambda *_: states.append(data(model)))
    assert f"epoch {len(states)}." in str(caught.value)
    assert "learning rate" in str(caught.value)
    assert data(model) == states[-1]
    assert all(map(math.isfinite, data(model)))


@pytest.mark.parametrize("rows", [1, 5])
def test_leaving_the_domain_of_a_loss_is_divergence(rows):
    model = nn.MLP.from_weights([[[0.1]]])
    with pytest.raises(ArithmeticError, match="left its domain"):
        train(model, [1] * rows, [0] * rows, loss=lambda output, _: log(output), batch_size=1)


def test_a_row_outside_the_domain_of_a_loss_is_bad_data():
    model = nn.MLP.from_weights([[[1]]])
    with pytest.raises(ValueError, match="row 4"):
        train(model, [1] * 5, [1, 1, 1, 1, -1], loss=lambda o, y: log(o * y), batch_size=1, seed=0)
    assert data(model) == [1]


def test_after_ctrl_c_the_model_holds_a_completed_step():
    model, whole = Wrapped(network()), network()

    def loss(output, target):
        if len(model.seen) == 2 * 20 + 15:
            raise KeyboardInterrupt
        return nn.mse(output, target)

    with pytest.raises(KeyboardInterrupt):
        train(model, X * 4, Y * 4, loss=loss)
    train(whole, X * 4, Y * 4, epochs=2, compiled=False)
    assert data(model) == data(whole)
    assert not any(parameter.grad for parameter in model.parameters())


def test_memory_grows_with_neither_the_epochs_nor_the_batch():
    def peak(copies, epochs):
        model, inputs, targets = nn.MLP(2, [8, 1], seed=0), X * copies, Y * copies
        tracemalloc.start()
        train(model, inputs, targets, epochs=epochs, compiled=False)
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    peak(1, 1)
    assert max(peak(60, 1), peak(4, 15)) < 1.5 * peak(4, 1)


@pytest.mark.parametrize(
    ("wanted", "patience", "watcher", "shown"),
    [
        (True, 99, None, True),
        (False, 0, "terminal", False),
        (None, 99, "terminal", False),
        (None, 0, None, False),
        (None, 0, "terminal", True),
        (None, 0, "notebook", True),
    ],
)
def test_the_progress_bar(wanted, patience, watcher, shown, monkeypatch, capsys):
    monkeypatch.setattr(progress, "PATIENCE", patience)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: watcher == "terminal")
    if watcher == "notebook":
        monkeypatch.setattr(type(sys.stdout), "__module__", "ipykernel.iostream")
    history = train(network(), progress=wanted)
    other, bar = capsys.readouterr()[:: -1 if watcher == "notebook" else 1]
    assert not other
    assert ("epoch 3/3" in bar and f"loss {history.loss[-1]:.4g}" in bar) if shown else not bar


@pytest.mark.parametrize("model", [nn.Neuron(2), nn.Layer(2, 3), network(), Wrapped(network(2))])
def test_predict_gives_the_models_outputs_as_floats(model):
    outputs = np.array(nn.predict(model, pd.DataFrame(X)))
    expected = np.array([model(x) for x in X])
    assert (outputs.dtype, outputs.shape) == (float, expected.shape)
    assert outputs.ravel() == pytest.approx([v.data for v in expected.ravel()], rel=1e-14)


def test_predict_builds_no_graph(monkeypatch):
    model = nn.MLP.from_weights([[[1, 2]], [[3]]])
    monkeypatch.setattr(Value, "_dot", None)
    assert nn.predict(model, [[1, 1]], compiled=False) == [9]


def test_predict_refuses_a_bare_row():
    with pytest.raises(ValueError, match="a row for each case, even if there is just one"):
        nn.predict(network(), [1, 2])


@pytest.mark.parametrize("cut", [lambda p: p.data, lambda p: p.detach()])
def test_a_loss_that_is_cut_off_from_the_weights_is_refused(cut):
    with pytest.raises(ValueError, match="cut the graph"):
        train(network(), loss=lambda prediction, target: (cut(prediction) - target) ** 2)


def test_a_weight_that_was_replaced_by_a_result_is_refused():
    model = network()
    model.layers[0].neurons[1].w[0] -= 0.5
    with pytest.raises(ValueError, match=r"w\.data -= 0\.5"):
        train(model)


def test_a_loss_that_runs_away_without_overflowing_is_divergence():
    model = nn.MLP.from_weights([[[1.0]]])
    # Each step multiplies the weight by -19 and the loss by 361, which passes 1e6 at 361**3.
    with pytest.raises(ArithmeticError, match=r"epoch 4\. Most likely the learning rate"):
        train(model, [[1]], [0], optimizer=nn.SGD(model.parameters(), 10), epochs=20)


def test_a_loss_that_has_only_begun_to_run_away_is_pointed_out():
    model = nn.MLP.from_weights([[[1.0]]])
    with pytest.warns(RuntimeWarning, match="diverged: the loss grew from 1 to 361"):
        train(model, [[1]], [0], optimizer=nn.SGD(model.parameters(), 10), epochs=2)


@pytest.mark.parametrize("wrap", [lambda model: model, Wrapped])
def test_a_blow_up_within_one_epoch_is_reported(wrap):
    model = wrap(nn.MLP.from_weights([[[1]]]))
    sgd = nn.SGD(model.parameters(), 10)  # each step multiplies the weight by -19
    with pytest.raises(ArithmeticError, match=r"(?s)in epoch 1.*grew from 1 to"):
        train(model, [[1]] * 9, [0] * 9, optimizer=sgd, epochs=1, batch_size=1)
    assert model.parameters()[0].data == pytest.approx((-19) ** 9)


def test_a_loss_that_was_large_from_the_start_is_no_blow_up():
    model = nn.MLP.from_weights([[[0]]])
    sgd = nn.SGD(model.parameters(), 0.01)
    history = train(model, [[1]] * 9, [0] * 8 + [1e6], optimizer=sgd, epochs=1, batch_size=1)
    assert history.loss[0] > 1e11 and model.parameters()[0].data > 1e4


def test_squashing_twice_is_pointed_out():
    with pytest.warns(UserWarning, match='output="linear"'):
        train(nn.MLP(2, [1], output="sigmoid"), loss=nn.binary_cross_entropy)


@pytest.mark.parametrize("case", [pd.DataFrame([[5.0, 7.0]]), {0: 5, 1: 7}, {5, 7}, None])
def test_keys_are_not_taken_for_a_case(case):
    with pytest.raises(TypeError, match="numbers of one case"):
        network()(case)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: nn.Neuron(2, "tanh"), "activation='tanh'"),
        (lambda: nn.MLP(2, [2, 1], activation=None), "linear"),
        (lambda: nn.SGD(network().parameters, 0.1), "parentheses"),
        (lambda: nn.binary_cross_entropy(1, Value(0.3)), "prediction comes first"),
    ],
)
def test_slips_of_the_hand(call, words):
    with pytest.raises((TypeError, ValueError), match=words):
        call()
