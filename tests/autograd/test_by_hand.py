"""Operations that are added as in microgpt, and graphs that are changed by hand."""

import math
import pickle

import pytest

from autograd import Value, draw, explain, grad, hessian, stepper
from benchmarks.lean import Lean


def log(p):
    return type(p)(math.log(p.data), (p,), (1 / p.data,))


def mix(a, b, c):
    return type(a)(a.data * b.data - c.data, [a, b, c], [b.data, a.data, -1])


def program(V):
    w, v = V(2.0), V(-0.5)
    return log(w * w) + w * mix(log(w), v, v) + mix(w, w, v), w, v


def test_given_slopes_are_followed_as_by_the_lean_engine():
    (ours, *leaves), (theirs, *expected) = program(Value), program(Lean)
    ours.backward()
    theirs.backward()
    assert [v.grad for v in leaves] == pytest.approx([v.grad for v in expected], rel=1e-14)


def test_they_may_be_keywords_or_be_assigned_and_can_be_read():
    x = Value(3.0)
    by_keyword, assigned = Value(9.0, children=(x,), local_grads=(6.0,)), Value(9.0)
    assigned._children, assigned._local_grads = (x,), (Value(6.0),)
    (by_keyword + assigned).backward()
    assert x.grad == 12
    for node in by_keyword, assigned, x**2:
        assert node._children[0] is x and node._local_grads == (6,)


def test_they_serve_pictures_pickles_and_first_derivatives():
    root, w, _ = program(Value)
    copy, w_copy = pickle.loads(pickle.dumps((root, w)))
    copy.backward()
    assert explain(root, w).value == pytest.approx(w_copy.grad)
    assert "custom" in draw(root).source and stepper(root).frames()
    assert grad(lambda x: log(x * x))(2.0) == 1
    with pytest.raises(TypeError, match="primitive"):
        hessian(lambda x: log(x * x))(2.0)


@pytest.mark.parametrize("slopes", [(1.0, 2.0), 1.0, ("a",)])
def test_slopes_must_fit_the_children(slopes):
    with pytest.raises(TypeError, match=r"one slope for each|real number"):
        Value(1.0, (Value(1.0),), slopes)


def test_children_without_a_rule_are_no_silent_cut():
    x = Value(1.0)
    x.grad = 5.0
    with pytest.raises(TypeError, match=r"floor .*no rule"):
        (Value(1.0, (x,), "floor") + x).backward()
    assert x.grad == 5


def test_a_closure_may_wrap_the_built_in_rule():
    w = Value(2.0)
    h = 3 * w
    inner, calls = h._backward, []
    h._backward = lambda: calls.append(h.grad) or inner()
    (h * w).backward()
    assert (w.grad, calls) == (12, [2])


def test_a_node_without_children_is_a_leaf():
    w = Value(2.0)
    h = 3 * w * w
    h._prev = set()
    (h * w).backward()
    assert w.grad == 12
