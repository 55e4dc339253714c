"""The checks of lesson 7. Reading them spoils the exercises."""

import warnings
from typing import Any

import numpy as np

from autograd import Value, dot, grad, jit, tanh, value_and_grad
from course.checking import exercise
from course.hints import Wrong, entries, number, require, returned


@exercise("7.1")
def count_nodes(nodes: Any) -> str:
    slips = {
        78_400: "That is the products. Each is also added on.",
        156_800: "One too few for each unit. Count one again, with its bias and its relu.",
        156_700: "The bias takes one more addition, and relu is a node too.",
        157_000: "One too many for each unit. b is there already, and 785 terms take 784 +.",
        1569: "That is one unit.",
    }
    otherwise = "Count one unit's products, additions and relu. The weights are there already."
    number(nodes, 156_900, slips, otherwise)
    return "And that is one layer, for one image, for one step."


@exercise("7.2")
def layer_rule(layer_backward: Any) -> str:
    W, x, grad_z = np.array([[1.0, 2, 3], [4, 5, 7]]), np.array([2.0, -3, 5]), np.array([0.5, -2])
    shapes = "Here W has shape (2, 3), x has (3,) and grad_z has (2,)."
    try:
        grad_W, grad_x = map(np.asarray, returned(layer_backward(W, x, grad_z)))
    except ValueError as error:
        advice = "`*` needs equal shapes, and A @ v needs an entry of v for each column of A."
        raise Wrong(f"The shapes do not fit. {shapes} {advice}") from error
    right_W, right_x = grad(lambda W, x: dot([dot(row, x) for row in W], grad_z), (0, 1))(W, x)
    require(grad_W.shape != (3, 2), "grad_W is transposed. A row of W belongs to a unit.")
    require(grad_W.shape == W.shape, f"grad_W has shape {grad_W.shape}. {shapes}")
    require(np.allclose(grad_W, right_W), "grad_W[i, j] should be just grad_z[i] times x[j].")
    require(grad_x.ndim < 2, "grad_x is a table. Each input's shares must be added, as @ does.")
    require(grad_x.shape == x.shape, f"grad_x has shape {grad_x.shape}. {shapes}")
    require(np.allclose(grad_x, right_x), "grad_x[j] should be the sum of grad_z[i] times W[i, j].")
    return "The transpose is lesson 3's 'same weights, used backward', and @ adds up the paths."


@exercise("7.3")
def tanh_rule(tanh_backward: Any) -> str:
    z, grad_h = np.array([0.5, -1.0, 2.0]), np.array([3.0, 5.0, -2.0])
    slopes = np.array([grad(tanh)(each) for each in z])
    grad_z = np.asarray(returned(tanh_backward(np.tanh(z), grad_h)))
    require(grad_z.shape == z.shape, "Each z gets its own gradient. Work entry by entry, with *.")
    h, brackets = np.tanh(0.5), "The whole slope is multiplied. Add brackets."
    slips = {
        slopes[0]: "That is the local slope. Where is the gradient from above?",
        3 * grad(tanh)(h): "h is the output of tanh already. Do not apply it again.",
        3 * h * (1 - h): "That is the slope of the sigmoid. tanh has its own.",
        3 * (1 - h) ** 2: "Only h is squared.",
        1 - 3 * h**2: brackets,
        3 - h**2: brackets,
    }
    for given, right in zip(grad_z, slopes * grad_h):
        number(given, right, slips, "Multiply grad_h by tanh's slope, from lesson 2's table.")
    return "It is your rule from lesson 2, for a whole layer at once."


@exercise("7.4")
def own_loop(step: Any, units: Any, X: Any, y: Any) -> str:
    weights = [weight for unit in units for weight in unit]
    start = [weight.data for weight in weights]
    try:
        for weight in weights:
            weight.grad = 0.0
        _takes_steps(getattr(step, "__wrapped__", step), units, X, y)
        require(hasattr(step, "plan"), "The step is right. Now write @jit on the line above def.")
        with warnings.catch_warnings(record=True) as complaints:
            warnings.simplefilter("always")
            jit(step.__wrapped__)()  # a new one, since `step` may have given its one warning
        for complaint in complaints:
            raise Wrong(f"The step is right, but {complaint.message}")
        step()  # so that the next cell does not time the compiling
    finally:  # a wrong step must not spoil the network
        for weight, data in zip(weights, start):
            weight.data, weight.grad = data, 0.0
    return "The forward pass, the backward sweep and the update are now one piece of machine code."


def _takes_steps(step: Any, units: Any, X: Any, y: Any) -> None:
    def error_at(rows: Any) -> Any:
        outputs = [sum(v * tanh(a * p + b * q + c) for a, b, c, v in rows) for p, q in X]
        return sum((output - target) ** 2 for output, target in zip(outputs, y)) / len(X)

    def table() -> Any:
        return np.array([[weight.data for weight in unit] for unit in units])

    for hint in (
        "The weights do not move as in one turn of the loop. Copy its body as it is, without "
        "the `for _` line, and return at the very end.",
        "The first step is right, and the second is not. Is each weight's grad set back to 0?",
    ):
        before = table()
        error, slopes = value_and_grad(error_at, strict=False)(before.tolist())
        result = step()
        require((table() != before).any(), "No weight moved. Is all of the loop's body there?")
        require(np.allclose(table(), before - 0.1 * np.array(slopes), rtol=0, atol=1e-12), hint)
    require(not isinstance(result, Value), "Return error.data: the plain number.")
    number(returned(result), error, {}, "The weights move as they should. Return error.data.")


@exercise("7.5")
def without_if(huber: Any) -> str:
    for miss, right, other in [(0.5, 0.125, 0), (3, 2.5, 4.5), (-0.4, 0.08, -0.1), (-2, 1.5, 2)]:
        slips = {other: f"At {miss} the wrong side is picked. where takes `a` if the test is true."}
        if miss < 0:
            slips = {other: f"Right for a positive miss, but not at {miss}. Test its size."}
        otherwise = f"At {miss} it should give {right}, as the original does."
        number(np.asarray(returned(huber(miss))).item(), right, slips, otherwise)
    plans = {str(jit(huber).plan(miss)) for miss in (0.5, 3.0, -2.0)}
    hint = "The values are right, but Python still branches. Use where, with a single comparison: "
    require(len(plans) == 1, hint + "`and`, `or` and a < b < c each hide an `if`.")
    return "With no branch, every case takes the same path. A GPU wants the same of you."


@exercise("7.6")
def three_shapes(shapes: Any) -> str:
    given = entries(shapes, "weights", "output", "gradient of the weights")
    hint = "Write each shape as numbers in brackets, such as (2, 3)."
    require(all(isinstance(shape, tuple | list) for shape in given), hint)
    weights, output, gradient = map(tuple, given)
    require(weights == (100, 784), "The weights have a row for each unit, as in z = W @ x.")
    require(
        output == (32, 100), "The output has a row for each image, with a number for each unit."
    )
    hint = "32 images use each weight. What happens where paths meet?"
    require(gradient != (32, *weights), hint)
    require(gradient == weights, "A gradient has the shape of the thing that it belongs to.")
    return "The 32 has gone from the gradient: the images are 32 paths, and paths add."


@exercise("7.7")
def review(loop: Any) -> str:
    places = [
        [place for place, line in enumerate(loop) if word in line]
        for word in ("loss(", "zero_grad", "backward", "step")
    ]
    require(all(len(found) == 1 for found in places), "Keep all four lines, once each.")
    forward, clear, backward, step = places
    require(forward < backward, "backward() needs the graph of this step's error.")
    require(backward < step, "step() uses the gradients. Have they been found yet?")
    require(not backward < clear < step, "What do the gradients hold when step() reads them?")
    return "The gradients were wiped just before their use. Clear them anywhere but there."
