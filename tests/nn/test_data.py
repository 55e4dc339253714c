"""Frames, sparse matrices, rows of differing length, and cases that are held out."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from pytest import approx
from scipy import sparse

import nn
from autograd import Value
from nn.plot import charts
from tests.nn.test_training import Wrapped, X, Y, data, network, train

FRAME = pd.DataFrame(X, columns=["a", "b"])
each_model = pytest.mark.parametrize("make", [network, lambda: Wrapped(network())])


@each_model
@pytest.mark.parametrize("part", [lambda model: model, lambda model: model.state_dict()])
def test_columns_go_by_name_also_after_saving(make, part, tmp_path):
    model = make()
    train(model, FRAME)
    nn.save(part(model), tmp_path / "model.json")
    if isinstance(loaded := nn.load(tmp_path / "model.json"), dict):
        state, loaded = loaded, make()
        loaded.load_state_dict(state)
    for each in model, loaded:
        for given in FRAME[["b", "a"]], FRAME.assign(note="text").iloc[:, ::-1], pd.DataFrame(X):
            assert nn.predict(each, given) == nn.predict(model, X)
        for wrong in FRAME.rename(columns={"a": "c"}), FRAME[["a", "a", "b"]]:
            with pytest.raises(ValueError, match=r"the training had \['a', 'b'\]"):
                nn.predict(each, wrong)


def test_columns_go_by_name_wherever_a_frame_goes():
    model, other, swapped = network(), network(), FRAME[["b", "a"]]
    train(model, FRAME), train(other)
    ours = train(model, swapped, validation=(swapped, Y))
    assert ours == train(other, validation=(X, Y))
    assert model(swapped.iloc[4]).data == other(X[4]).data
    assert nn.predict(model, [swapped.iloc[4]]) == nn.predict(other, X[4:])
    assert nn.predict(model.__call__, swapped) == nn.predict(other, X)
    assert nn.predict(lambda x: model(x), FRAME) == nn.predict(other, X)
    with pytest.raises(ValueError, match="Part of this model was trained on the columns"):
        nn.predict(lambda x: model(x), swapped)
    assert charts.boundary(model, swapped, Y) == charts.boundary(model, FRAME, Y)
    assert nn.gradient_flow(model, swapped, Y) == nn.gradient_flow(other, X, Y)


def test_an_accent_may_be_typed_either_way():
    model = network()
    train(model, FRAME.set_axis(["\u00e9", "b"], axis=1))
    assert nn.predict(model, FRAME.set_axis(["e\u0301", "b"], axis=1)) == nn.predict(model, X)


def test_the_columns_of_validation_targets_go_by_name():
    history = train(network(2), y=FRAME, validation=(X, FRAME[["b", "a"]]))
    assert history == train(network(2), y=X, validation=(X, X))


def test_a_refused_frame_leaves_no_names_behind():
    model = Wrapped(network())
    with pytest.raises(ValueError, match="takes 2 inputs"):
        train(model, FRAME.assign(c=1))
    assert train(model, FRAME).loss == train(network()).loss


def test_an_index_in_another_order_is_refused_and_an_unrelated_one_is_not():
    y, ordered = pd.Series(Y), FRAME.sort_values("b")
    with pytest.raises(ValueError, match=r"y\.loc\[X\.index\]"):
        train(network(), ordered, y)
    expected = approx(train(network()).loss)
    assert train(network(), ordered, y.loc[ordered.index]).loss == expected
    assert train(network(), FRAME.set_axis(list("vwxyz")), y).loss == expected


@pytest.mark.parametrize("kind", [sparse.csr_matrix, sparse.coo_array, sparse.lil_matrix])
def test_sparse_matrices(kind):
    model = network()
    assert train(model, kind(np.array(X))).loss == train(network()).loss
    assert nn.predict(model, [*kind(np.array(X)).tocsr()]) == nn.predict(model, X)
    with pytest.raises(ValueError, match="too large to make dense"):
        nn.predict(model, kind((10**3, 10**6)))


class Sum(nn.Module):
    def __init__(self):
        self.w = Value(1.0)

    def __call__(self, x):
        return self.w * sum(x)


@pytest.mark.parametrize("compiled", [False, None, True])
@pytest.mark.parametrize("form", [list, pd.Series, lambda rows: [*map(np.array, rows)]])
def test_rows_may_differ_in_length(form, compiled):
    model, rows = Sum(), form([[], [1], [1, 1, 1], [0.5, 1.5]])
    assert train(model, rows, [0, 2, 6, 4], epochs=1, compiled=compiled).loss == [14 / 4]
    assert nn.predict(model, rows, compiled=compiled) == approx([0, 1.7, 5.1, 3.4])


@each_model
@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize("reduction", ["mean", "sum"])
def test_the_validation_loss_is_that_after_each_epoch(make, compiled, reduction):
    options = {"compiled": compiled, "reduction": reduction}
    history = train(make(), validation=(X, Y), **options)
    longer = train(make(), epochs=4, **options)
    assert history.loss == longer.loss[:3]
    assert history.validation_loss == approx(longer.loss[1:])


@pytest.mark.parametrize("compiled", [False, True])
def test_the_best_weights_are_kept_and_patience_runs_out(compiled):
    # Each step takes the weight a fifth of its way to 10: 2, 3.6, 4.88, 5.904, 6.7232.
    model = nn.MLP.from_weights([[[0.0]]])
    options = {"keep_best": True, "patience": 2, "compiled": compiled}
    history = train(model, [1], [10], epochs=99, validation=([1], [5]), **options)
    assert (len(history.loss), history.best_epoch, data(model)) == (5, 3, approx([4.88]))
    assert "validation loss 9 to 2.969" in repr(history)


def test_a_tie_in_the_validation_loss_is_no_improvement():
    model = nn.MLP.from_weights([[[0.0]]])  # with no bias, its output at 0 never changes
    history = train(model, [1], [10], epochs=99, validation=([0], [5]), patience=2)
    assert (history.validation_loss, history.best_epoch) == ([25, 25, 25], 1)


def test_the_best_weights_survive_ctrl_c():
    def interrupt(epoch, loss):
        if epoch == 5:
            raise KeyboardInterrupt

    model = nn.MLP.from_weights([[[0.0]]])
    with pytest.raises(KeyboardInterrupt):
        train(model, [1], [10], epochs=9, validation=([1], [5]), keep_best=True, callback=interrupt)
    assert data(model) == approx([4.88])


@each_model
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"validation": ([[1, 2, 3]], [0])}, "takes 2 inputs.*validation X, row 0"),
        ({"validation": (X, [*Y[:4], None])}, "validation y, row 4"),
        ({"validation": (X, X)}, "2 targets"),
        ({"validation": 0.2}, r"validation=\(X, y\)"),
        ({"validation": (X, Y), "patience": 0}, "patience"),
        ({"keep_best": True}, "Pass validation"),
        ({"clip_norm": 0}, "above 0"),
    ],
)
def test_bad_options_change_no_weight(make, options, message):
    model = make()
    with pytest.raises((ValueError, TypeError), match=message):
        train(model, **options)
    assert data(model) == data(make())


def test_the_validation_loss_has_a_curve_of_its_own():
    history = train(network(), validation=(X[:2], Y[:2]))
    lines = nn.plot.loss(history, Figure().subplots()).lines
    assert {line.get_label().strip(): [*line.get_ydata()] for line in lines} == {
        "training": history.loss,
        "validation": history.validation_loss,
    }
