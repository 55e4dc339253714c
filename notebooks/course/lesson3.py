"""The checks of lesson 3. Reading them spoils the exercises."""

import math
from typing import Any

import nn
from autograd import sigmoid
from course.checking import exercise
from course.hints import as_float, by_hand, choice, entries, require
from nn.classics import worked_example

TRACE = nn.trace(worked_example.network(), worked_example.INPUT, worked_example.TARGET)


def squashed(name: str, given: Any, total: float, right: float) -> float:
    """The line of a working that takes the sigmoid of `total`."""
    slips = {
        total: "That is still the sum. Squash it.",
        sigmoid(-total): "The sigmoid has e to the power of minus the sum.",
        1 + math.exp(-total): "Divide 1 by the whole of 1 + e⁻ᵃ: it needs brackets.",
        1 / (1 - math.exp(-total)): "The sigmoid divides by 1 plus the exponential.",
    }
    return by_hand(name, given, right, slips, f"It is the sigmoid of {total:.3f}.")


def through_a_sigmoid(above: float, total: float, output: float) -> dict[float, str]:
    """The slips in taking the gradient `above` back from a sigmoid's `output` to its sum."""
    half = "The sigmoid's slope has two factors: its output, and 1 minus that."
    return {
        above: "The sigmoid's local slope is left out.",
        output * (1 - output): "That is the local slope alone. Multiply it by the line above.",
        above + output * (1 - output): "Along a path, multiply.",
        above * output: half,
        above * (1 - output): half,
        above * output - output: "1 minus the output needs brackets.",
        above * total * (1 - total): "The sigmoid's slope is made of its output, not of its sum.",
        above * sigmoid(output) * sigmoid(-output): f"{output} is squashed already.",
    }


def next_line(given: Any, from_above: float, exact: float) -> float:
    """What a line should be: it follows from the line above, unless that was only shown rounded."""
    return min(from_above, exact, key=lambda right: abs(right - as_float(given)))


@exercise("3.1")
def forward(values: Any) -> str:
    a1, h1, z1, o1 = entries(values, "a1", "h1", "z1", "o1")
    slips = {
        0.91: "Those weights leave x₁. You need the three that arrive at a₁.",
        0.81: "That is the share of x₁. All three inputs count.",
        1.6: "That is the sum of the weights. Each multiplies its input.",
        0.761: "That is squashed already. a₁ is the plain sum.",
    } | dict.fromkeys([0.42, 0.62], "That is another unit's sum. Take W₁₁, W₁₂ and W₁₃.")
    a1 = by_hand("a1", a1, 1.16, slips, "Multiply each input by its weight into a₁, and add.")
    h1 = squashed("h1", h1, a1, TRACE.values["h₁"])
    sums = "z₁ weighs the hidden units' outputs h, not their sums a."
    slips = {
        0.3 * a1 + 0.7 * 0.42 + 0.5 * 0.62: sums,
        0.3 * a1 + 0.7 * 0.603 + 0.5 * 0.65: sums,
        0.3 * 0.9 + 0.7 * 0.1 + 0.5 * 0.8: "z₁ weighs the hidden units' outputs h, not the inputs.",
        0.3 * h1: "That is the share of h₁. All three hidden units count.",
        0.6 * h1 + 0.5 * 0.603 + 0.2 * 0.65: "That is z₂. Take V₁₁, V₁₂ and V₁₃.",
    }
    otherwise = "Multiply each hidden output by its weight into z₁, and add."
    z1 = by_hand("z1", z1, TRACE.values["z₁"], slips, otherwise)
    squashed("o1", o1, z1, TRACE.values["o₁"])
    return "Weigh, add, squash; and again. A deeper network only repeats this."


@exercise("3.2")
def which_way(prediction: Any) -> str:
    hints = {
        "a": "A larger V₁₁ raises z₁, and so o₁. Is that what o₁ needs?",
        "c": "Signs are enough. h₁ is positive, and the sigmoid always rises. Is o₁ too high?",
    }
    choice(prediction, "b", hints)
    return "So its gradient must come out positive. Know the sign before you start: it finds slips."


@exercise("3.3")
def three_links(grads: Any) -> str:
    o1, z1, v11 = entries(grads, "o1", "z1", "V11")
    slips = {
        0.716: "That is the miss. The slope of its square has a factor of 2.",
        -1.432: "Check the sign. The miss is the output minus the target.",
        0.716**2: "That is the squared miss. How fast does it change?",
        2 * 0.726 - 0.01: "The 2 multiplies the whole miss: add brackets.",
        2 * 0.726: "The target is left out.",
        2 * (0.726 - 0.99): "0.99 is the target of the second output.",
        1.432 + 2 * (0.709 - 0.99): "A nudge to o₁ leaves the second square as it is.",
    }
    otherwise = "Only (o₁ - 0.01)² depends on o₁. Find its slope at o₁ = 0.726."
    o1 = by_hand("grad_o1", o1, TRACE.grads["o₁"], slips, otherwise)
    slips = through_a_sigmoid(o1, 0.976, 0.726)
    otherwise = "Multiply the line above by the sigmoid's slope, at the output o₁."
    z1 = by_hand("grad_z1", z1, TRACE.grads["z₁"], slips, otherwise, tolerance=0.007)
    slips = {
        z1 * 0.3: "In the product V₁₁ × h₁, the slope for V₁₁ is the other factor.",
        z1 * 1.16: "V₁₁ carries the output h₁, not the sum a₁.",
        z1: "The local slope is left out.",
        0.761: "That is the local slope alone. Multiply it by the line above.",
    }
    otherwise = "z₁ = V₁₁h₁ + V₁₂h₂ + V₁₃h₃. Multiply the line above by its slope for V₁₁."
    by_hand("grad_V11", v11, TRACE.grads["V₁₁"], slips, otherwise, tolerance=0.01)
    return "Keep ∂E/∂z₁. V₁₂ and V₁₃ need it too, and so does everything further back."


@exercise("3.4")
def tug_of_war(prediction: Any) -> str:
    hints = {
        "a": "The first output is too high. Is the second? Look at the two signs.",
        "c": "A nudge to h₁ moves both outputs, and E counts both. Every path has a say.",
    }
    choice(prediction, "b", hints)
    return "Two shares of opposite sign will nearly cancel, so a slip in either will show."


@exercise("3.5")
def hidden_weight(grads: Any) -> str:
    h1, a1, w11 = entries(grads, "h1", "a1", "W11")
    z1, z2 = 0.285, -0.116
    slips = {
        z1 * 0.3: "The path through z₂ is left out.",
        z2 * 0.6: "The path through z₁ is left out.",
        z1 * 0.3 + z2 * 0.7: "V₁₂ = 0.7 goes from h₂ to z₁. You need the weight from h₁ to z₂.",
        z1 * 0.3 + z2 * 0.2: "V₂₃ = 0.2 leaves h₃. You need the weight from h₁ to z₂.",
        z1 * 0.3 - z2 * 0.6: "Check the sign of the share through z₂.",
        -z1 * 0.3 - z2 * 0.6: "Check the sign. Which share is the larger?",
        z1 * 0.6 + z2 * 0.3: "The two weights are swapped.",
        z1 * 0.3 * z2 * 0.6: "Where paths meet, they add.",
        z1 + z2: "Each gradient comes back through a weight, which scales it.",
    }
    # The two shares nearly cancel, so rounding them leaves an error of some per cent.
    otherwise = "Add two shares: each output sum's gradient, times the weight from h₁ to it."
    h1 = by_hand("grad_h1", h1, TRACE.grads["h₁"], slips, otherwise, tolerance=0.05)
    slips = through_a_sigmoid(h1, 1.16, 0.761)
    otherwise = "Multiply the line above by the sigmoid's slope, at the output h₁. Keep 3 figures."
    right = next_line(a1, h1 * 0.761 * (1 - 0.761), TRACE.grads["a₁"])
    a1 = by_hand("grad_a1", a1, right, slips, otherwise, tolerance=0.025)
    slips = {
        a1: "The local slope is left out.",
        a1 * 0.761: "W₁₁ carries the input x₁, not h₁.",
        0.9: "That is the local slope alone. Multiply it by the line above.",
    }
    otherwise = "Multiply the line above by the input that W₁₁ carries. Keep three figures."
    right = next_line(w11, a1 * 0.9, TRACE.grads["W₁₁"])
    by_hand("grad_W11", w11, right, slips, otherwise, tolerance=0.025)
    return "It is some 80 times smaller than the gradient of V₁₁. Lesson 5 comes back to that."


@exercise("3.6")
def be_the_marker(lines: Any) -> str:
    harmless, ruinous = map(as_float, entries(lines, "harmless", "ruinous"))
    require((harmless, ruinous) != (6, 3), "Those are the lines. Which changes its result more?")
    for line in (harmless, ruinous):
        require(line in range(1, 9), "Give the numbers of two lines, from 1 to 8.")
        require(line not in (5, 7, 8), f"Line {line:g} is sound, given the lines above it.")
        require(line in (3, 6), f"Line {line:g} has no slip. Trace each number to its source.")
    require(harmless != ruinous, "That is one of the two. Trace each number to its source.")
    return (
        "Line 3 miscopies 1.432. Line 6 takes 0.2, the weight from h₃, for 0.6. The shares then "
        "fail to cancel, and the gradient comes out four times too large."
    )


@exercise("3.7")
def settle_it(measured: Any) -> str:
    right, error = TRACE.grads["W₁₁"], TRACE.loss.data
    slips = {
        error: "That is the error itself. How fast does it change?",
        -right: "The sign is wrong. A change is the new value minus the old.",
        2 * right: "Twice too large. How far apart are your two weights?",
        0.01022: "That is the article's claim. Measure it.",
        1 / right: "Upside down. The error's change goes on top.",
    }
    for nudge in (10.0**-digits for digits in range(2, 10)):
        slips[error - error / nudge] = "Python divides before it subtracts. Add brackets."
    otherwise = "Call error_with at 0.9, and about 1e-6 from it. Divide the change by that nudge."
    measured = by_hand("", measured, right, slips, otherwise, tolerance=0.03)
    return f"The network says {measured:.3g}. The article says 0.01022."


@exercise("3.8")
def update(new: Any) -> str:
    grad = TRACE.grads["V₁₁"]
    slips = {
        0.3 + 0.5 * grad: "That is uphill. What did you predict in exercise 3.2?",
        0.3 - grad: "Scale the step by the learning rate.",
        0.5 * grad: "That is the size of the step. Where does it take the weight?",
        0.3 - 0.5 * TRACE.grads["z₁"]: "That is a step by the gradient of z₁. Use that of V₁₁.",
    }
    otherwise = "Start at 0.3, and step against ∂E/∂V₁₁, which is in the picture."
    by_hand("", new, 0.3 - 0.5 * grad, slips, otherwise, tolerance=0.01)
    return "It went down, as you predicted."
