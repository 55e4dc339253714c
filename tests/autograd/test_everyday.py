"""Values in ordinary Python: copies, searches of lists, updates by hand, other processes."""

import copy
import dataclasses
import operator
import os
import pickle
import threading

import numpy as np
import pytest

import nn
from autograd import Value, grad, hessian, jacobian, sqrt, value_and_grad, vmap


@dataclasses.dataclass
class State:
    x: object
    v: object


@pytest.mark.parametrize(
    "duplicate",
    [
        copy.deepcopy,
        lambda p: {key: copy.copy(x) for key, x in p.items()},
        lambda p: dataclasses.asdict(State(**p)),
        lambda p: copy.deepcopy({key: 1 * x for key, x in p.items()}),
    ],
)
def test_a_copy_inside_grad_is_the_same_number(duplicate):
    def f(point):
        state = duplicate(point)
        return (state["x"] + 0.1 * state["v"]) ** 2

    assert grad(f)({"x": 1, "v": 2}) == pytest.approx({"x": 2.4, "v": 0.24})
    assert hessian(f)({"x": 1, "v": 2})["x"] == pytest.approx({"x": 2, "v": 0.2})


def test_a_copy_of_an_outside_value_keeps_its_gradient_and_spares_its_data():
    w = Value(3.0)

    def f(x):
        copy.deepcopy(w).data = 100.0
        return copy.deepcopy(w) ** 2 * x

    grad(f)(1.0).backward()
    assert (w.data, w.grad) == (3, 6)


def test_a_copy_of_a_model_has_new_weights_inside_grad_too():
    model, copies = nn.MLP.from_weights([[[3.0]]], [[1.0]]), []

    def f(x):
        copies.append(copy.deepcopy(model))
        return copies[0]([x])

    assert type(slope := grad(f)(2.0)) is float and slope == 3
    assert len({*copies[0].parameters(), *model.parameters()}) == 4


def test_pickling_an_input_would_cut_its_gradient():
    with pytest.raises(TypeError, match="deepcopy"):
        grad(lambda x: pickle.loads(pickle.dumps(2 * x)))(1.0)


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
def test_every_protocol_of_pickle(protocol):
    x = Value(3.0)
    x, y = pickle.loads(pickle.dumps((x, 2 / x + x.exp() * 0), protocol))
    y.backward()
    assert x.grad == pytest.approx(-2 / 9)


def test_a_sort_by_hand_with_a_list_of_the_nodes_seen():
    a, b = Value(2), Value(2)
    root, order = a * a + b * b, []

    def visit(v):
        if v not in order:
            for child in v._prev:
                visit(child)
            order.append(v)

    visit(root)
    root.grad = 1.0
    for node in reversed(order):
        node._backward()
    assert (a.grad, b.grad) == (4, 4)


def test_searches_go_by_identity():
    a, b, c = biases = [Value(0), Value(0), Value(0)]
    assert (biases.index(c), biases.count(b), tuple(biases).index(b)) == (2, 1, 1)
    assert Value(0) not in biases and not operator.contains([a], b)
    assert [*map(biases.index, [c, b])] == [2, 1]
    assert sorted([c, a, b], key=biases.index)[0] is a
    assert next(map(biases.index, [b])) == 1
    find = biases.index
    assert find(c) == 2
    (
        biases
        .remove(b)
    )  # fmt: skip
    assert [id(v) for v in biases] == [id(a), id(c)]


def test_under_grad_code_for_floats_searches_by_number():
    def distinct(x):
        seen = []
        for y in x * 2, x + x, x * 3:
            if y not in seen:
                seen.append(y)
        return sum(seen) * seen.index(3 * x)

    assert value_and_grad(distinct)(1.5) == (distinct(1.5), 5)
    with pytest.raises(TypeError, match="3 for floats, but 6"):
        grad(lambda x: sum({x * 2, x + x}))(1.5)
    weights = [Value(0.0), Value(0.0)]
    assert grad(lambda x: x * weights.index(weights[1]))(1.0) == 1


def test_a_second_start_does_not_repeat_a_count_kept_on_the_function():
    from scipy.stats import norm

    vmap(sqrt)(np.ones(4_000_000))  # this leaves a thread of ours waiting, which changes nothing

    def f(x):
        f.calls = getattr(f, "calls", 0) + 1
        return f.calls * norm.logpdf(1.0, x)

    assert (grad(f)(0.5), f.calls) == (pytest.approx(0.5), 1)


def test_comparisons_still_go_by_data():
    a, b = Value(1), Value(1)
    assert a == b and [a] == [b] and not a != b  # noqa: SIM202
    assert 1 in [a] and a in [0, 1] and [a].index(1.0) == 0
    assert np.array_equal([a], [b])
    assert (b, 1) < (a, 2)


def test_a_value_stored_in_data_is_named():
    w = Value(1.0, label="w")
    w.data -= Value(0.1) * 2.0
    for use in lambda: (w * w).backward(), lambda: grad(lambda x: x * w)(1.0):
        with pytest.raises(TypeError, match=r"Value was stored in the \.data of w"):
            use()


def test_a_function_that_goes_round_its_argument_is_refused():
    model = nn.MLP(1, [2, 1], seed=0)
    for f in lambda ps: model([1.0]), lambda ps: model([1.0]) + sum(p * p for p in ps):
        with pytest.raises(ValueError, match=r"ps\[\d\].*backward\(\)"):
            grad(f)(model.parameters())
    w = Value(3.0)
    with pytest.raises(ValueError, match="backward"):
        grad(lambda x: w * w)(w)
    assert grad(lambda x: x * w)(w).data == 3
    assert grad(lambda x: x * grad(lambda y: 2 * x)(x))(1.0) == 0


def cube(x):
    return x**3


@grad
def decorated(x):
    return x**3


def test_derivatives_pickle_and_serve_as_methods():
    made = [grad(grad(cube)), value_and_grad(cube), jacobian(cube), hessian(cube), decorated]
    assert [f(2.0) for f in pickle.loads(pickle.dumps(made))] == [12, (8, 12), 12, 12, 12]
    assert pickle.loads(pickle.dumps(grad(abs, strict=False)))(0.0) == 0

    class Spring:
        stiffness = 5
        force = grad(lambda self, x: self.stiffness * x * x / 2, argnums=1)

    assert Spring().force(2.0) == 10


def test_a_frozen_leaf_gets_no_gradient():
    w, frozen = Value(2.0), Value(0.0)
    frozen.requires_grad = False
    (w * w + w * frozen + sqrt(frozen)).backward()
    assert (w.grad, frozen.grad) == (4, 0)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs os.fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_child_forked_during_another_threads_backward_runs():
    import signal

    inside, done = threading.Event(), threading.Event()
    node = Value(1.0, (Value(1.0),))
    node._backward = lambda: inside.set() or done.wait()
    thread = threading.Thread(target=node.backward)
    thread.start()
    inside.wait()
    if not (child := os.fork()):
        signal.alarm(10)
        (3 * (x := Value(1.0))).backward()
        os._exit(int(x.grad))
    done.set()
    thread.join()
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 3
