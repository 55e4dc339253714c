"""The checks of lesson 1. Reading them spoils the exercises."""

import math
from typing import Any

from course.checking import exercise
from course.hints import by_hand, choice, entries, number, require, returned


@exercise("1.1")
def use_a_slope(estimate: Any) -> str:
    slips = {
        5.03: "The slope is negative. Does f rise or fall as x grows?",
        2: "That is a whole step of 1. How far did x really move?",
        -0.03: "That is the change in f. What was f before it?",
        4.7: "x moved by 0.01, not by 0.1.",
        -1.03: "The slope multiplies the change in x, not x itself.",
    }
    number(estimate, 4.97, slips, "Find the change in f first, and add it to f(2).")
    return "x rose by 0.01, so f fell by about 0.03. You did not need to know what f is."


@exercise("1.2")
def measure_a_slope(slope: Any) -> str:
    h = 1e-5
    for f, x, right in [(math.exp, 1.5, math.exp(1.5)), (math.cos, 2.5, -math.sin(2.5))]:
        slips = {
            right * h: "That is the change in the output. Compare it with the change in the input.",
            right * h / x: "Divide by how far the input moved, not by where it is.",
            right * h * h: "You multiply by h. To divide by 2 * h, put it in brackets.",
            -right: "The sign is wrong. A change is the new value minus the old.",
            2 * right: "Twice too large. From x - h to x + h, how far does the input move?",
            right / 2: "Half the size. From x to x + h, how far does the input move?",
            f(x + h) - f(x) / h: "Python divides before it subtracts. Add brackets.",
            f(x + h) / h: "You need the change in f, so call f twice.",
            1 / right: "Upside down. The output's change goes on top.",
        }
        otherwise = "Call f at x and at x + h. How far did it move, for each unit that x moved?"
        number(returned(slope(f, x, h)), right, slips, otherwise, tolerance=1e-4)
    follows_h = slope(math.exp, 1.0, 0.5) != slope(math.exp, 1.0, 1e-6)
    require(follows_h, "Nudge by the h that you are given. The next exercise tries other sizes.")
    return f"For x² at 3, your function measures {slope(lambda x: x * x, 3.0, 1e-6):.9f}."


@exercise("1.3")
def a_tiny_nudge(prediction: Any) -> str:
    hints = {
        "a": "On paper, yes. But a float holds about 16 digits. What is 3 + 1e-20 in Python?",
        "b": "The divisor is tiny, true. But what is divided? Try 3 + 1e-20 in a new cell.",
    }
    choice(prediction, "c", hints)
    return "In floating point 3 + 1e-20 is 3. The nudge is lost, and f does not move at all."


@exercise("1.4")
def the_product(slopes: Any) -> str:
    for given, name, right, own in zip(entries(slopes, "a", "b"), "ab", (7, 2), (2, 7)):
        slips = {
            own: f"Swapped. When {name} grows by 1, how much does the product grow?",
            1: "1 is the slope of a sum. In a product, a nudge is scaled.",
            right / 100: "That is the change in y. Divide it by the nudge.",
            14 + right / 100: "That is y after the nudge. How far did it move?",
            14: "14 is the product itself. How fast does it change?",
        }
        otherwise = f"Nudge only {name} by 0.01. How many times as far does y go?"
        number(given, right, slips, otherwise, about=f"Look at {name}.")
    return "In a product, the slope for each input is the other input. Networks are full of these."


@exercise("1.5")
def follow_a_nudge(dy_dx: Any) -> str:
    slips = {
        35: "You added the two slopes. The second operation scales what the first hands it.",
        30: "Is that ∂y/∂u alone? Or did you take the slope of the square at x, where u goes in?",
        5: "That is ∂u/∂x alone. The nudge goes on to y.",
        75: "The slope of u² is 2u.",
        225: "That is y itself. How fast does it change?",
    }
    number(dy_dx, 150, slips, "Find each arrow's local slope, at the values in the picture.")
    return (
        "u moves 5 times as far as x, and y moves 2u = 30 times as far as u. Notice that the "
        "second slope needed the value of u: the values come first, and the slopes after."
    )


@exercise("1.6")
def two_paths(effects: Any) -> str:
    via_u, via_v, whole = entries(effects, "through u", "through v", "in all")
    swapped = "In y = u × v, the slope for one factor is the other factor."
    added = "Along a path, multiply."
    slips = {54: swapped, 10: added, 6: "That is ∂u/∂x. Go on.", 4: "That is ∂y/∂u. Go back to x."}
    number(via_u, 24, slips, "Find ∂u/∂x and ∂y/∂u.", about="Look at the path through u.")
    slips = {4: swapped, 10: added, 1: "That is ∂v/∂x. Go on to y."}
    number(via_v, 9, slips, "Find ∂v/∂x and ∂y/∂v.", about="Look at the path through v.")
    slips = {216: "Each moves y by its own amount. Do two moves multiply?"}
    number(whole, 33, slips, "They act at once, and count in full.", about="Both paths are right.")
    return "You have just derived the product rule of calculus: it is two paths, added."


@exercise("1.7")
def backpropagate(gradients: Any) -> str:
    d, s, b, p, w = entries(gradients, *"dsbpw")
    slips = {
        6: "Check the sign. d is the guess minus the target.",
        -3: "That is d itself. What is the slope of d²?",
        9: "That is E itself. How fast does it change with d?",
    }
    by_hand("the gradient of d", d, -6, slips, "E = d². Find that slope, at the value of d.")
    alone = "That is the local slope alone. Multiply it by the user's gradient."
    slips = {1: alone, 6: "In d = s - t, the minus belongs to t. Does d rise with s?"}
    by_hand("the gradient of s", s, -6, slips, "s is used by d = s - t. What is the local slope?")
    in_a_sum = "It is used by s = p + b. A sum's local slope does not depend on the values."
    by_hand("the gradient of b", b, -6, {1: alone}, in_a_sum)
    by_hand("the gradient of p", p, -6, {1: alone}, in_a_sum)
    slips = {
        4: alone,
        -12: "In the product w × x, the slope for w is the other factor.",
        24: "Check the sign. The gradient of p is negative, and x is positive.",
    }
    by_hand("the gradient of w", w, -24, slips, "w is used by p = w × x. What is the local slope?")
    return "That was backpropagation: one multiplication for each arrow."


@exercise("1.8")
def one_step(new: Any) -> str:
    for given, name, old, grad in zip(entries(new, "w", "b"), "wb", (2, -1), (-24, -6)):
        slips = {
            old + 0.01 * grad: f"That is uphill. The gradient of {name} is negative, so does a "
            f"larger {name} raise the error or lower it?",
            old - grad: "Scale the step by the learning rate.",
            -0.01 * grad: f"That is the step. Where does it take {name}?",
            old - 0.1 * grad: "The learning rate is 0.01, not 0.1.",
        }
        otherwise = f"Start at {old}, and step against its gradient, which is {grad}."
        number(given, old - 0.01 * grad, slips, otherwise, about=f"Look at {name}.")
    return "The guess goes from 7 to 8.02, and the error from 9 to 3.92."
