import copy
import gc
import math
import pickle
import random
import threading
import weakref
from decimal import Decimal
from fractions import Fraction
from itertools import chain

import numpy as np
import pytest

import autograd
from autograd import UndefinedDerivative, Value, maximum, relu, sqrt, where
from autograd.engine import topological_order
from tests import oracle
from tests.programs import random_program


@pytest.mark.parametrize("seed", range(40))
def test_random_graphs_with_shared_nodes(seed):
    program, point = random_program(seed, steps=30)
    leaves = [Value(x) for x in point]
    program(vars(autograd.ops), *leaves).backward()
    for index, leaf in enumerate(leaves):
        expected = oracle.derivative(lambda *xs: program(oracle.FUNCTIONS, *xs), point, index)
        assert leaf.grad == pytest.approx(expected, rel=1e-9, abs=1e-12)


def test_order_lists_each_node_once_after_its_operands():
    rng = random.Random(0)
    values = [Value(1.0) for _ in range(3)]
    for _ in range(200):
        picks = rng.choices(values, k=3)
        values.append(rng.choice([picks[0] - picks[1], autograd.total(picks)]))
    nodes, leaves = topological_order(autograd.total(values))
    place = {value: index for index, value in enumerate(leaves + nodes)}
    assert len(place) == len(leaves + nodes) == len(values) + 1
    assert all(place[operand] < place[node] for node in nodes for operand in node._prev)


def test_leaves_accumulate_and_other_nodes_do_not():
    x = Value(3)
    square = x * x
    y = square * x
    for expected in 27, 54, 81:
        y.backward()
        assert (x.grad, square.grad) == (expected, 3)


def test_two_losses_share_a_node():
    x = Value(1)
    h = 2 * x
    (h + 1).backward()
    (h + 2).backward()
    assert x.grad == 4


def test_backward_on_a_leaf():
    x = Value(3)
    x.backward()
    x.backward()
    assert x.grad == 2


@pytest.mark.parametrize(
    "expression",
    ["a * b", "a / b", "a ** b", "exp(a) * tanh(b)", "dot([a], [b])", "logsumexp([a, b])"],
)
def test_later_changes_of_data_do_not_reach_the_gradient(expression):
    gradients = []
    for change in False, True:
        a, b = Value(2), Value(0.3)
        result = eval(expression, vars(autograd.ops) | {"a": a, "b": b})
        for value in chain(*topological_order(result)) if change else []:
            value.data = 10.0
        result.backward()
        gradients.append((a.grad, b.grad))
    assert gradients[0] == gradients[1]


def test_a_million_nodes_through_backward_pickle_and_being_freed():
    class Witness:
        pass

    x = y = Value(1.0)
    for _ in range(1_000_000):
        y = y + x
    y.backward()
    assert x.grad == 1_000_001
    x.grad = 0.0
    x_copy, y_copy = pickle.loads(pickle.dumps((x, y)))
    y_copy.backward()
    assert (x_copy.grad, x.grad) == (1_000_001, 0)
    x.witness = Witness()
    witness = weakref.ref(x.witness)
    del x, y
    assert witness() is None


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_copies_keep_depth_sharing_and_attributes(duplicate):
    x = Value(3, label="x")
    x.note = "kept"
    chain = [x * x]
    for step in range(3000):
        chain.append(autograd.total([chain[-1], x]) if step % 2 else chain[-1] - 1)
    for _ in range(2):  # the marks of the first copy must not mislead the second
        chain_copy, x_copy = duplicate((chain[::-1], x))
        chain_copy[0].backward()
        assert (x_copy.grad, x.grad, chain_copy[-1].grad) == (1506, 0, 1)
        assert (x_copy.label, x_copy.note) == ("x", "kept")


def test_graphs_have_no_cycles():
    gc.collect()
    program, point = random_program(0, steps=200)
    program(vars(autograd.ops), *map(Value, point)).backward()
    assert gc.collect() == 0


def test_threads_may_share_leaves():
    weight = Value(2.0)

    def work():
        for _ in range(20):
            sum(weight * 1.0 for _ in range(500)).backward()

    threads = [threading.Thread(target=work) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert weight.grad == 4 * 20 * 500


@pytest.mark.parametrize(
    ("f", "expected"),
    [
        (lambda x: relu(sqrt(x) - 1), 0),
        (lambda x: sqrt(relu(x - 1)) + x, 1),
        (lambda x: maximum(sqrt(x), 1 + 2 * x), 2),
        (lambda x: where(x > 1, sqrt(x), 3 * x), 3),
        (lambda x: autograd.clip(sqrt(x), 1, 2) + autograd.floor(sqrt(x)), 0),
        (lambda x: autograd.minimum((x + 2) * 1e308 * 1e308, x), 1),
    ],
)
def test_what_has_no_influence_does_not_poison(f, expected):
    x = Value(0)
    f(x).backward()
    assert x.grad == expected


@pytest.mark.parametrize(
    ("f", "words"),
    [
        (lambda x: sqrt(x) ** 2, r"sqrt\(0\)"),
        (lambda x: 0 * sqrt(x), r"sqrt\(0\)"),
        (lambda x: relu(sqrt(x)), r"sqrt\(0\)"),
        (lambda x: sqrt(relu(x - 1)) + autograd.asin(x + 1), r"asin\(1\)"),
        (lambda x: (-2) ** (x + 2), r"\(-2\) \*\* 2"),
        (lambda x: ((x + 1e200) * 1e200 + 1).relu(), r"1e\+200 \* 1e\+200"),
        (lambda x: x * 1e200 * 1e200, "overflows"),
        (lambda x: x + Value(math.nan, label="bad"), "bad = nan"),
    ],
)
def test_a_failed_backward_names_the_node_and_loses_no_gradient(f, words):
    x, other = Value(0), Value(1)
    x.grad, other.grad = 5.0, 7.0
    with pytest.raises(UndefinedDerivative, match=words):
        (other * 2 + f(x) + other).backward()
    assert (x.grad, other.grad) == (5, 7)


def test_accumulation_may_not_overflow():
    x = Value(1e-300)
    y = x * 1e308
    y.backward()
    with pytest.raises(UndefinedDerivative, match="earlier"):
        y.backward()
    assert x.grad == 1e308


def test_an_interrupted_backward_loses_no_gradient():
    def interrupt():
        raise KeyboardInterrupt

    x = Value(1)
    x.grad = 5.0
    node = Value(1, (x,))
    node._backward = interrupt
    with pytest.raises(KeyboardInterrupt):
        (node + x).backward()
    assert x.grad == 5


@pytest.mark.parametrize(
    "two", [2, Fraction(2), Decimal(2), np.int64(2), np.float32(2), np.float64(2), np.array(2.0)]
)
def test_any_real_number_converts_on_either_side(two):
    x = Value(3)
    results = [Value(two), x + two, two * x, two - x, x / two, x**two, two**x, x % two, two // x]
    assert [result.data for result in results] == [2, 5, 6, -1, 1.5, 9, 8, 1, 0]
    assert {type(result.data) for result in results} == {float}
    assert two < x and x >= two and x != two


@pytest.mark.parametrize("bad", ["3", None, 1j, np.complex64(1), [1.0], np.ones(2), Value(1)])
def test_what_is_no_real_number_is_refused(bad):
    with pytest.raises(TypeError):
        Value(bad)


@pytest.mark.parametrize("bad", ["3", None, 1j, [1.0]])
def test_operators_refuse_it_too(bad):
    for attempt in lambda x: x + bad, lambda x: bad * x, lambda x: x**bad, lambda x: x < bad:
        with pytest.raises(TypeError):
            attempt(Value(2))
    assert Value(2) != bad


def test_comparisons_go_by_data_and_hashing_by_identity():
    a, b = Value(1), Value(1)
    assert a == b and len({a, b}) == 2
    assert not Value(0) and Value(-1)
    assert max(a, Value(2)).data == 2
    assert f"{Value(2 / 3):.3f}" == "0.667"


def test_math_functions_would_cut_the_graph():
    x = Value(1)
    with pytest.raises(
        TypeError, match=r"math\.sin\(\) .* x\.sin\(\), or `from autograd import math`"
    ):
        math.sin(math.exp(1) * x)
    with pytest.raises(TypeError, match=r"math\.atan2\(\) .* Use `from autograd import math`"):
        math.atan2(x, 1)
    with pytest.raises(TypeError, match=r"x\.data"):
        float(x)


def test_detach_stops_the_gradient():
    x = Value(3)
    (x * x.detach()).backward()
    assert x.grad == 3


@pytest.mark.parametrize(
    "name",
    """exp exp2 expm1 log log1p log2 log10 sqrt square reciprocal sin cos tan arcsin arccos arctan
    sinh cosh tanh arcsinh arctanh abs fabs floor ceil sign negative arctan2 hypot maximum minimum
    power mod floor_divide logaddexp""".split(),
)
def test_numpy_ufuncs(name):
    ufunc = getattr(np, name)
    point = [0.3, 0.8][: ufunc.nin]
    assert abs(ufunc(*map(Value, point)) - ufunc(*point).item()) < 1e-15
    if name != "logaddexp":  # NumPy has no loop over objects for it
        [result] = ufunc(*[np.array([Value(x)]) for x in point])
        assert abs(result - ufunc(*point).item()) < 1e-15


def test_numpy_arrays_broadcast_and_reduce():
    x = Value(2)
    row = np.array([1.0, 2.0, 3.0]) * x
    row += x
    (np.linalg.norm(row) ** 2 + row.var() + np.maximum(x, np.zeros(2)).sum()).backward()
    assert x.grad == pytest.approx(2 * 2 * 29 + 2 * 2 * 2 / 3 + 2)


def test_a_grad_may_be_cleared_with_none():
    x = Value(3.0)
    x.grad = None
    (x * x).backward()
    assert x.grad == 6


def test_a_method_pickles_so_that_it_can_be_a_saved_models_activation():
    assert pickle.loads(pickle.dumps(Value.tanh)) is Value.tanh


def test_percent_formatting_needs_the_data_however_it_is_written():
    x, template = Value(1), "%.2f"
    for attempt in lambda: template % x, lambda: "%.2f" % x:  # noqa: UP031
        with pytest.raises(TypeError, match=r"x\.data"):
            attempt()
