"""Compiled `fit` and `predict` against the engine."""

import random
import subprocess
import sys
from functools import partial

import numpy as np
import pytest

import autograd
import nn
from autograd import Value, dot
from autograd.compiler.codegen import updates
from autograd.compiler.runtime import descent
from nn import MLP, SGD, Adam, Layer, Module, fit, predict
from nn.compiled import rows as row_traces
from nn.compiled import training
from nn.losses import LOSSES
from tests.compiling import count_eager_calls, each_width  # noqa: F401


def sgd(params):
    return SGD(params, 0.03)


def heavy_ball(params):
    return SGD(params, 0.03, momentum=0.9, weight_decay=0.01)


def adam(params):
    return Adam(params, 0.01, weight_decay=0.01)


def data(rows, inputs, outputs, loss=nn.mse):
    rng = np.random.default_rng(0)
    targets = {
        nn.cross_entropy: rng.integers(outputs, size=rows),
        nn.hinge: rng.choice([-1, 1], (rows, outputs)),
        nn.binary_cross_entropy: rng.integers(2, size=(rows, outputs)),
    }
    return rng.normal(size=(rows, inputs)), targets.get(loss, rng.normal(size=(rows, outputs)))


def train(build, X, y, compiled, optimize=sgd, callback=None, loss=nn.mse, epochs=3, **options):
    """Everything that a training leaves behind, as one array."""
    random.seed(0)
    np.random.seed(0)
    model, can_compile = build(), options.pop("can_compile", True)
    optimizer = optimize(model.parameters())
    if callback:
        options["callback"] = lambda epoch, _: callback(epoch, model, optimizer)
    options |= {"loss": loss, "optimizer": optimizer, "epochs": epochs, "seed": 0}
    history = fit(model, X, y, compiled=compiled, **options)
    assert history.compiled == (compiled and can_compile)
    assert not compiled or all(weight.grad == 0 for weight in model.parameters())
    weights = [weight.data for weight in model.parameters()]
    outputs = predict(model, X, compiled=compiled)
    parts = history.loss, weights, optimizer.state, optimizer.steps, outputs, random.random()
    return np.concatenate(parts, axis=None)


@pytest.fixture(autouse=True)
def nothing_kept():
    """A program kept from another test may have been made under other limits."""
    row_traces.kept.clear()


@pytest.fixture
def agree(monkeypatch):
    """Asserts that both ways give the same, where `on_engine` epochs go step by step."""
    epochs, original = [], nn.training.train_epoch
    monkeypatch.setattr(nn.training, "train_epoch", lambda *a: epochs.append(1) or original(*a))

    eager = count_eager_calls(monkeypatch)

    def check(build, X, y, on_engine=0, **options):
        found = train(build, X, y, True, **options)
        assert len(epochs) == on_engine and not eager
        np.testing.assert_allclose(found, train(build, X, y, False, **options), 1e-9, 1e-12)
        epochs.clear()

    return check


def mlp(*sizes, **options):
    return lambda: MLP(sizes[0], sizes[1:], seed=0, init="xavier", **options)


@pytest.mark.parametrize("optimize", [heavy_ball, adam])
@pytest.mark.parametrize("loss", LOSSES)
def test_each_loss_with_each_optimiser(agree, loss, optimize):
    agree(mlp(5, 6, 3), *data(23, 5, 3, loss), loss=loss, optimize=optimize, batch_size=10)


@pytest.mark.parametrize("activation", nn.layers.ACTIVATIONS)
def test_each_activation(agree, activation):
    agree(mlp(2, 5, 2, activation=activation, output=activation), *data(9, 2, 2), reduction="sum")


@pytest.mark.usefixtures("each_width")
@pytest.mark.parametrize(
    ("sizes", "rows", "batch_size"),
    [
        ((1, 1), 1, None),
        ((3, 17, 9, 1), 35, 33),
        ((19, 37, 5), 5, 1),
        ((9, 11, 4), 7, 2),
        ((4, 65, 2), 20, None),
        ((530, 1), 9, 8),
        ((27, 1), 35, 33),
        ((1, 25, 1), 18, 17),
        ((1, 25, 1), 3, 1),
        ((13, 2, 29, 1), 32, None),
        ((13, 3, 29, 1), 3, 1),
    ],
)
def test_sizes_that_do_not_fill_a_vector(agree, sizes, rows, batch_size):
    X, y = data(rows, sizes[0], sizes[-1])
    agree(mlp(*sizes, bias=rows != 20), X / 3, y, batch_size=batch_size, epochs=2)


@pytest.mark.usefixtures("each_width")
@pytest.mark.parametrize(("batch_size", "optimize"), [(1, heavy_ball), (2, adam), (5, sgd)])
def test_large_layers_are_updated_directly(agree, monkeypatch, batch_size, optimize):
    monkeypatch.setattr(updates, "FEWEST_DIRECT", 0)
    options = {"batch_size": batch_size, "epochs": 2}
    agree(mlp(7, 35, 4), *data(7, 7, 4), optimize=lambda params: optimize(params[3:]), **options)


class Branches(Module):
    def __init__(self):
        self.left, self.right = Layer(6, 5, seed=0), Layer(4, 7, activation="tanh", seed=1)
        self.top, self.gain = Layer(14, 4, nonlin=False, seed=2), Value(0.5)

    def __call__(self, x):
        both = self.left(x[:6]) + self.right(x[6:])
        return [self.gain * y + both[0] for y in self.top([*both, x[0], both[1]])]


class Recurrent(Module):
    """Tied weights, and one sum as the bias of another."""

    def __init__(self):
        rng = random.Random(0)
        self.U, self.W = (
            [[Value(rng.gauss(0, 0.4)) for _ in range(5)] for _ in range(5)] for _ in "UW"
        )

    def __call__(self, x):
        state = [0.1] * 5
        for step in x[:5], x[5:], x[2:7]:
            state = [dot(w, state, dot(step, u)).tanh() for u, w in zip(self.U, self.W)]
        return state[:4]


class Transposed(Module):
    """One matrix both ways, a part of it, and one of its weights on its own."""

    def __init__(self):
        self.layer = Layer(10, 9, activation="sigmoid", seed=0)

    def __call__(self, x):
        hidden, rows = self.layer(x), [neuron.w for neuron in self.layer.neurons]
        back = [dot(column, hidden) for column in zip(*rows)]
        return [dot(row[1:], back[1:]) * rows[0][0] / 9 for row in rows[3:7]]


class Convolution(Module):
    """The same weights at shifting places, as micrograd's users write it too."""

    def __init__(self):
        self.kernel = [Value(0.1 * k - 0.2) for k in range(7)]

    def __call__(self, x):
        x = [Value(number) for number in x]
        shifted = [dot([*self.kernel[k:], *self.kernel[:k]], x[:7]) for k in range(4)]
        sums = [sum((w * v for w, v in zip(self.kernel, x[k:])), Value(0)) for k in range(4)]
        return nn.softmax([a.relu() + b for a, b in zip(sums, shifted)])


@pytest.mark.parametrize("batch_size", [1, 12])
@pytest.mark.parametrize("build", [Branches, Recurrent, Transposed, Convolution])
def test_custom_modules(agree, monkeypatch, build, batch_size):
    monkeypatch.setattr(updates, "FEWEST_DIRECT", 0)  # a tied layer must not be taken for one
    agree(build, *data(13, 10, 4), optimize=heavy_ball, batch_size=batch_size, epochs=2)


def test_a_custom_loss_with_weights_of_its_own(agree):
    margin = Value(0.2)

    def loss(outputs, targets):
        errors = [a - b for a, b in zip(outputs, targets)]
        return sum(autograd.where(abs(e) > margin, abs(e) - margin, 0.0) ** 2 for e in errors)

    def widen(epoch, model, optimizer):
        margin.data = 0.2 * (epoch % 3 + 1)

    agree(mlp(3, 4, 2), *data(10, 3, 2), loss=loss, callback=widen)


def test_frozen_weights_stay_and_a_callback_may_change_anything(agree):
    def meddle(epoch, model, optimizer):
        optimizer.lr, optimizer.momentum = 0.02 * epoch, 0.5 * (epoch % 2)
        optimizer.state[0][0] = 0.3
        model.parameters()[0].data += 0.1
        model.layers[0].neurons[epoch % 3].activation = "tanh"

    def some(params):
        return SGD(params[1::2], 0.1, weight_decay=0.1)

    agree(mlp(6, 8, 4), *data(10, 6, 4), optimize=some, callback=meddle, epochs=4)


def test_a_branch_on_a_weight_is_traced_again(agree):
    class Gate(Module):
        def __init__(self):
            self.w = Value(-0.25)

        def __call__(self, x):
            return (self.w if self.w < 0 else 2 * self.w) * x[0]

    agree(Gate, [[1.0]], [1.0], epochs=9)


def test_an_epoch_with_a_harmless_infinity_is_left_to_the_engine(agree):
    def loss(output, target):
        return (output - target[0]) ** 2 + autograd.tanh(target[1] * target[1])

    agree(
        mlp(1, 1),
        [[1.0], [2.0]],
        [[1.0, 0.0], [2.0, 1e200]],
        loss=loss,
        on_engine=3,
        can_compile=False,
    )


@pytest.mark.parametrize("batch_size", [None, 4, 1])
def test_divergence_is_the_engines_error_with_its_weights(batch_size):

    def diverge(compiled):
        model = mlp(3, 8, 1, activation="linear")()
        options = {"optimizer": SGD(model.parameters(), 0.9), "batch_size": batch_size, "seed": 0}
        with pytest.raises(ArithmeticError, match="diverged in epoch") as caught:
            fit(model, *data(12, 3, 1), loss=nn.mse, epochs=900, compiled=compiled, **options)
        return str(caught.value).split(".")[0], [weight.data for weight in model.parameters()]

    (message, weights), (expected_message, expected) = diverge(True), diverge(False)
    assert message == expected_message
    np.testing.assert_allclose(weights, expected, 1e-6)


def test_predict_keeps_shapes_and_errors():
    model = MLP.from_weights([[[1.0], [2.0]]])
    assert predict(model, [1, 2], compiled=True) == [[1, 2], [2, 4]]
    assert predict(lambda x: x[0][1] * x[1][0], [[[1, 2], [3, 4]]], compiled=True) == [6]
    with pytest.raises(autograd.DomainError, match=r"log\(-1\)"):
        predict(lambda x: autograd.log(x[0]), [[1], [-1]], compiled=True)


def test_predict_reads_each_grad_afresh():
    weights = [Value(1.0), Value(2.0)]

    def weighted(x):
        return dot(weights, x) + weights[1].grad

    for model, start in (weighted, 11), (lambda x: [*weights][1].grad, 0):
        for grad in 0.0, 5.0:
            weights[0].grad, weights[1].grad = 100.0, grad
            assert predict(model, [[3, 4]], compiled=True) == [start + grad]


def test_two_lists_of_the_same_weights_may_part():
    first = [Value(1.0), Value(2.0)]
    second = [*first]

    def model(x):
        return dot(first, x) + dot(second, x)

    assert predict(model, [[1, 10]], compiled=True) == [42]
    second.reverse()
    assert predict(model, [[1, 10]], compiled=True) == [33]
    second[0] = Value(0.0)
    assert predict(model, [[1, 10]], compiled=True) == [31]


class Lookup(Module):
    def __init__(self, pick):
        self.table, self.pick = [Value(1.0), Value(2.0), Value(3.0)], pick

    def __call__(self, x):
        return self.pick(self.table, x[0])


def by_type(table, t):
    return table[0] * (2 if isinstance(t, int) else 5)


@pytest.mark.parametrize(
    ("pick", "by_steps"),
    [
        (lambda table, t: table[0] * random.random() + table[1] * np.random.rand(), 0),
        (lambda table, t: autograd.take(table, t), 0),
        (by_type, 0),
        (lambda table, t: table[t], 3),
        (lambda table, t: table[0] if t > 1 else -table[1], 3),
        (lambda table, t: table[0] * (1 + table[0].grad * 0), 3),
    ],
)
def test_draws_indices_and_branches_on_a_row(agree, pick, by_steps):
    agree(partial(Lookup, pick), [[0], [2], [1]], [0, 1, 2], by_steps, batch_size=2)


def test_rows_that_only_begin_with_an_int(agree):
    agree(partial(Lookup, by_type), [[0], [2.5], [1]], [0, 1, 2], on_engine=3)


class Dropped(Module):
    def __init__(self, seed=0):
        self.first, self.drop = Layer(3, 8, seed=0), nn.Dropout(0.3, seed=seed)
        self.last, self.gain = Layer(8, 2, nonlin=False, seed=1), 1.0

    def __call__(self, x):
        return [self.gain * y for y in self.last(self.drop(self.first(x)))]


@pytest.mark.parametrize("work", [1, training.WORK_PER_CALL])
@pytest.mark.parametrize("seed", [0, None])
def test_dropout_and_a_callback_that_changes_the_model(agree, monkeypatch, seed, work):
    def meddle(epoch, model, optimizer):
        model.gain, model.drop.p = 1 + epoch / 10, epoch / 10
        model.first.neurons[0].b.requires_grad = epoch != 1
        model.train(epoch != 2)

    monkeypatch.setattr(training, "WORK_PER_CALL", work)
    options = {"callback": meddle, "optimize": adam, "batch_size": 4, "epochs": 4}
    agree(partial(Dropped, seed), *data(11, 3, 2), **options)


class Counting(Module):
    """It keeps a count and a running mean, and takes rows of any length."""

    def __init__(self):
        self.w, self.mean, self.calls = Value(0.5), 0.0, 0

    def __call__(self, x):
        if self.training:
            self.calls += 1
            self.mean += (sum(x) - self.mean) / self.calls
        return self.w * (sum(x) - self.mean)


class OwnStep(SGD):
    def step(self):
        self.lr *= 0.9
        super().step()


@pytest.mark.parametrize("batch_size", [1, 4, None])
def test_clipping_counts_only_the_weights_that_move(agree, monkeypatch, batch_size):
    monkeypatch.setattr(updates, "FEWEST_DIRECT", 0)
    options = {"batch_size": batch_size, "clip_norm": 0.7}
    agree(mlp(5, 9, 2), *data(20, 5, 2), optimize=lambda params: adam(params[3:]), **options)


def test_a_norm_whose_square_overflows_is_left_to_the_engine(agree):
    def steep(output, target):
        return 1e160 * output

    agree(mlp(1, 1), [[1.0]], [0.0], 3, loss=steep, clip_norm=1.0, can_compile=False)


def test_state_ragged_rows_and_an_optimiser_of_ones_own(agree, monkeypatch):
    monkeypatch.setattr(training, "FEWEST_STEPS", 0)
    X, y = data(10, 3, 1)
    agree(Counting, X, y, on_engine=3, batch_size=4)
    agree(Counting, [[*row[: 1 + n % 3]] for n, row in enumerate(X)], y, on_engine=3, batch_size=4)
    agree(mlp(3, 4, 1), X, y, on_engine=3, batch_size=4, optimize=partial(OwnStep, lr=0.1))


@pytest.mark.parametrize("build", [mlp(3, 4, 2), Dropped])
def test_validation(build):
    def curve(compiled):
        model, (X, y) = build(), data(20, 3, 2)
        options = {"optimizer": sgd(model.parameters()), "validation": (X[:7], y[:7]), "epochs": 3}
        return fit(model, X, y, loss=nn.mse, compiled=compiled, **options).validation_loss

    np.testing.assert_allclose(curve(True), curve(False), 1e-9)


def test_what_cannot_be_compiled_runs_once_a_case_after_one_warning(capsys):
    def noisy(output, target):
        print(target)
        return (output - target) ** 2

    model = MLP(1, [1], seed=0)
    options = {"optimizer": sgd(model.parameters()), "epochs": 3, "compiled": True}
    with pytest.warns(RuntimeWarning, match=r"fit\(\) runs eagerly.*print\(target\)") as caught:
        assert not fit(model, [1, 2], [3, 4], loss=noisy, **options).compiled
    assert capsys.readouterr().out.split() == ["3", "4"] * 3
    assert [warning.filename for warning in caught] == [__file__]


def margin(scores, target):
    top = max(scores)
    return sum((1 + s - top).relu() for s in scores if s is not top) + (top - target[0]) ** 2


def only_its_gradient_differs(scores, target):
    top = max(scores)
    return sum(s - s.data for s in scores if s is not top) + (top - target[0]) ** 2


@pytest.mark.parametrize("loss", [margin, only_its_gradient_differs])
def test_a_loss_that_the_trace_gets_wrong_is_left_to_the_engine(loss):
    def run(compiled, **options):
        return train(mlp(2, 4, 3), *data(12, 2, 3), compiled, loss=loss, **options)

    with pytest.warns(RuntimeWarning, match=r"fit\(\).*test_compiled.py.*would not give") as caught:
        np.testing.assert_allclose(run(True, can_compile=False), run(False), 1e-12)
    assert len(caught) == 1


def test_a_model_that_the_trace_gets_wrong_predicts_on_the_engine():
    network, (X, y) = mlp(2, 4, 3)(), data(9, 2, 3)

    def model(x):
        return margin(network(x), y[0])

    with pytest.warns(RuntimeWarning, match=r"predict\(\).*would not give"):
        for _ in range(2):
            assert predict(model, X, compiled=True) == predict(model, X, compiled=False)


def test_the_engines_own_complaints_are_kept():
    with pytest.raises(TypeError, match="one number"):
        train(mlp(1, 1), [1], [1], True, loss=lambda output, target: [output])
    with pytest.raises(ValueError, match="none of the optimiser's parameters"):
        train(partial(Lookup, lambda table, t: table[0].data * t), [[2]], [1], True)
    with pytest.raises(ValueError, match=r"targets -1 and 1.*row 1"):
        train(partial(Lookup, by_type), [[2], [1]], [1, 0], True, loss=nn.hinge)


def test_unasked_it_compiles_any_model_but_only_where_that_pays(monkeypatch):
    def compiles(model, loss=nn.mse, optimize=sgd, epochs=10**6):
        options = {"loss": loss, "optimizer": optimize(model.parameters()), "epochs": epochs}
        return fit(model, *data(20, 3, 2), callback=lambda *_: True, **options).compiled

    assert compiles(MLP(3, [4, 2])) and compiles(Dropped(), optimize=adam)
    assert compiles(MLP(3, [4, 2]), loss=lambda output, target: nn.mse(output, target))
    assert compiles(MLP(3, [4, 2]), optimize=partial(OwnStep, lr=0.1))
    assert not compiles(MLP(3, [4, 2]), epochs=2)
    monkeypatch.setattr("autograd.compiler.trace.lines.MAX_OPERATIONS", 5)
    with pytest.warns(RuntimeWarning, match="too many to compile"):
        assert not compiles(MLP(3, [5, 2]))


def test_a_model_that_is_asked_again_and_again_is_compiled():
    model, (X, _) = Dropped(), data(1000, 3, 2)
    first = predict(model, X)
    assert not row_traces.kept
    for _ in range(20):
        later = predict(model, X)
    assert len(row_traces.kept) == 1
    np.testing.assert_allclose(later, first, 1e-9)


def test_ctrl_c_in_a_long_epoch_keeps_the_steps_so_far(monkeypatch):
    def run(*arguments):
        if len(calls) == 1 + 3:  # the first is the proof
            raise KeyboardInterrupt
        calls.append(1)
        return original(*arguments)

    calls, original, (X, y) = [], descent.Descent.run, data(10, 2, 1)
    monkeypatch.setattr(descent.Descent, "run", run)
    monkeypatch.setattr(training, "WORK_PER_CALL", 1)
    model, twin = mlp(2, 3, 1)(), mlp(2, 3, 1)()
    options = {"loss": nn.mse, "epochs": 1, "batch_size": 1, "seed": 0}
    with pytest.raises(KeyboardInterrupt):
        fit(model, X, y, optimizer=sgd(model.parameters()), compiled=True, **options)
    for row in nn.shuffling.Shuffler(0, 10).order(0)[:3]:
        fit(twin, X[[row]], y[[row]], optimizer=sgd(twin.parameters()), compiled=False, **options)
    np.testing.assert_allclose(*([w.data for w in m.parameters()] for m in (model, twin)), 1e-12)


def test_only_a_job_of_the_same_kind_reuses_a_program(agree, monkeypatch):
    def tied():
        model = mlp(2, 3, 2)()
        model.layers[0].neurons[0].w[0] = model.layers[1].neurons[1].w[2]
        return model

    X, y = data(6, 2, 2)
    for build in mlp(2, 3, 2), mlp(2, 3, 2, activation="tanh"), mlp(2, 3, 2, bias=False), tied:
        agree(build, X, y)
    for options in (
        {"loss": nn.sse},
        {"reduction": "sum"},
        {"batch_size": 4},
        {"optimize": adam},
        {"optimize": heavy_ball},
        {"optimize": lambda params: sgd(params[1:])},
        {"optimize": lambda params: sgd(params[::-1])},
    ):
        agree(mlp(2, 3, 2), X, y, **options)
    agree(mlp(2, 3, 2), X, y)
    monkeypatch.setattr(row_traces, "Tape", None)
    agree(lambda: MLP(2, [3, 2], seed=1), -X, y, optimize=lambda params: SGD(params, 0.1))


def test_the_plan_of_a_training_has_dense_layers_both_ways():
    model, tables = MLP(6, [8, 8, 1]), [nn.data.Table(x, "X") for x in data(9, 6, 1)]
    job = nn.trainer.Job(model, nn.mse, sgd(model.parameters()), *tables, 1, 9, True, False)
    (trainer := training.Trainer(job)).run(1, None)
    steps = [type(step).__name__ for step in trainer.trace.plan.steps]
    assert (steps.count("Dense"), steps.count("Outer")) == (3, 2)


def test_orders_outside_the_data_never_reach_machine_code():
    model, tables = MLP(1, [1]), [nn.data.Table([1, 2], name) for name in "Xy"]
    job = nn.trainer.Job(model, nn.mse, sgd(model.parameters()), *tables, 1, 1, True, False)
    for orders in [[0, 2]], [[-1, 0]], [[]], [[0], [1]]:
        with pytest.raises(ValueError, match=r"orders|shape"):
            training.Trainer(job).run(1, np.array(orders))


SCRIPT = """
import sys, nn
def run(epochs, **options):
    model = nn.MLP(1, [1])
    optimizer = nn.SGD(model.parameters(), 0.1)
    options |= {"loss": nn.mse, "optimizer": optimizer, "callback": lambda *_: True}
    return nn.fit(model, [1], [1], epochs=epochs, **options).compiled
print(run(5), "llvmlite" in sys.modules, "numpy" in sys.modules)
sys.modules["llvmlite"] = None
print(run(10**8))
run(1, compiled=True)
"""


def test_a_small_job_imports_nothing_and_a_missing_extra_is_quiet_unless_forced():
    result = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True)
    assert result.stdout.split() == ["False"] * 4
    assert result.stderr.splitlines()[-1].endswith('pip install ".[fast]"')
