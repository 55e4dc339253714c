"""The checks of lesson 4. Reading them spoils the exercises."""

import math
from numbers import Real
from typing import Any

from autograd import Value, grad, gradcheck, value_and_grad
from course.checking import exercise
from course.hints import Wrong, as_float, choice, entries, number, require, returned


@exercise("4.1")
def heron(prediction: Any) -> str:
    slips = {
        5: "That is the value at 25. How fast does it change there?",
        0: "The loop's result does depend on x: compare heron(25) with heron(25.01).",
        0.2: "Close. In the slope of x ** 0.5, the exponent comes down as a factor.",
        10: "That is how fast x moves with its root. You want it the other way round.",
    }
    number(prediction, 0.1, slips, "It is the square root, x ** 0.5. Use the rule for a power.")
    return "The loop computes the square root, so it has the square root's slope."


@exercise("4.2")
def aim_a_ball(best_angle: Any, distance: Any) -> str:
    degrees, slope = as_float(returned(best_angle())), grad(distance, strict=False)
    if not (20 < degrees < 60 and abs(slope(degrees)) < 0.03):
        turns = {
            "The angle never moved. Each turn should take a step from the last.": lambda a: a,
            "That is downhill, to a shorter throw. Here we climb.": lambda a: a - 10 * slope(a),
            "Uphill, but too slowly. Scale each step by the rate.": lambda a: a + slope(a),
            "The slope changes as you go. Take it afresh each turn.": lambda a: a + 10 * slope(20),
            "The step has replaced the angle. It should only move it.": lambda a: 10 * slope(a),
        }
        for hint, turn in turns.items():
            end = 20.0
            for _ in range(30):
                end = turn(end)
            require(not math.isclose(degrees, end), hint)
        raise Wrong(f"You ended at {degrees:.3g}°. Each turn, move by 10 times the slope there.")
    return (
        f"{degrees:.0f}°, for {distance(degrees):.1f} m. Air makes it flatter than the usual 45°."
    )


@exercise("4.3")
def two_slopes(slopes: Any) -> str:
    left, right = entries(slopes, "left", "right")
    number(left, 1, {2: "Which is larger at 0.9: x, or x * x?"}, "Just left of 1, it is plain x.")
    slips = {1: "Which is larger at 1.1: x, or x * x?"}
    number(right, 2, slips, "Right of 1, the function is x * x. What is its slope at 1?")
    return "They differ, so there is no derivative at 1."


@exercise("4.4")
def suspects(verdicts: Any) -> str:
    cases = {
        "relu(x) ** 2": ("smooth", "On the right it is x². What is the slope of that at 0?"),
        "relu(x) + x": ("kink", "Write it without relu, once for each side. Compare the slopes."),
        "x * floor(x)": ("kink", "floor is -1 just left of 0. Try x = -0.01 and x = 0.01."),
        "x + floor(x)": ("jump", "Work it out at x = -0.01 and at x = 0.01."),
    }
    for given, (name, (right, hint)) in zip(entries(verdicts, *cases), cases.items()):
        others = {"smooth", "kink", "jump"} - {right}
        choice(given, right, dict.fromkeys(others, f"Look again at {name}. {hint}"))
    return "A factor that is 0 at the spot turns a jump into a kink, and a kink into a smooth bend."


@exercise("4.5")
def convention(prediction: Any) -> str:
    true, backward = entries(prediction, "true", "backward")
    require(isinstance(true, Real), "It does have a slope: a number. Try it at 3, and at -3.")
    slips = {2: "For the true slope: on each side, only one of the relus is on."}
    number(
        true, 1, slips, "For the true slope: it gives 3 at 3, and -3 at -3. What function is it?"
    )
    slips = {1: "That is the truth. But backward() sees two relus, each exactly at its kink."}
    otherwise = "backward() has two paths, each through a relu at 0. What does each pass back?"
    number(backward, 0, slips, otherwise)
    return "The function is plain x, and the convention gets it wrong at this one point."


@exercise("4.6")
def mend_it(dispersion: Any) -> str:
    xs = [1.0, 2.0, 6.0]
    result = returned(dispersion([Value(x) for x in xs]))
    number(result, 14 / 9, {}, "The value has changed. It was right before.")
    require(isinstance(result, Value), "The result is a plain number, with no history at all.")
    hint = "The gradient is still wrong. Which number moves with xs, and the engine cannot tell?"
    require(gradcheck(dispersion, xs), hint)
    return "The mean moves when an x moves. That path was missing, and now it is in the graph."


@exercise("4.7")
def new_operation(slope: Any, cube_root: Any) -> str:
    slips = {
        75: "That is how fast x moves with y. Turn the exchange rate round.",
        1 / (3 * 125**2): "You used the input x where the formula has the result y.",
        1 / 25: "A factor is missing. What is the slope of y ** 3?",
        1 / 15: "The slope of y ** 3 has a square in it.",
        25 / 3: "The power has ended up on top. Check your brackets, and the exponent's sign.",
    }
    otherwise = "At x = 125, y = 5. How far does x move if y moves by 0.01? Turn that rate round."
    number(returned(slope(125.0, 5.0)), 1 / 75, slips, otherwise)
    negative = slope(-8.0, -2.0)
    require(not isinstance(negative, complex), "A fractional power of a negative x fails: use y.")
    number(negative, 1 / 12, {}, "Right at x = 125, but not at x = -8, where y = -2.")
    require(gradcheck(cube_root, 3.0), f"{gradcheck(cube_root, 3.0)}")
    return "gradcheck agrees. At 0 your slope divides by zero, and rightly: the curve is vertical."


@exercise("4.8")
def counting_mistakes(prediction: Any) -> str:
    hints = {
        "a": "Nudge one weight by a millionth. By how much does a count of mistakes change?",
        "b": "A count jumps now and then. What does it do between its jumps?",
    }
    choice(prediction, "c", hints)
    return (
        "A count is a staircase: its derivative exists almost everywhere, and is useless. So we "
        "train on a smooth error, with smooth units, which can tell a near miss from a wide one."
    )


@exercise("4.9")
def say_what_you_mean(aim: Any, distance: Any) -> str:
    hint = "miss must be a number that is 0 at the right angle, and changes its sign there."
    for metres in (23.0, 30.0):
        try:
            degrees, slope = value_and_grad(aim)(metres)
        except (ValueError, ArithmeticError):
            raise Wrong(hint) from None
        flown = distance(degrees)
        missed = f"Aimed at {metres:g} m, it lands at {flown:.1f} m. {hint}"
        require(math.isclose(flown, metres), missed)
        cut = "The angle is right, but its slope is not. Has .data cut the graph?"
        require(math.isclose(slope * grad(distance)(degrees), 1), cut)
    return (
        f"At 30 m it is {slope:.3f} degrees a metre: 1 over the {1 / slope:.3f} metres a degree "
        "that the ball gains there. As with the cube root, the exchange rate is turned round."
    )
