"""The checks of lesson 6. Reading them spoils the exercises."""

from itertools import product
from typing import Any

from course.checking import exercise
from course.hints import as_float, choice, entries, number, require, returned
from nn.classics import family_trees


@exercise("6.1")
def one_line(prediction: Any) -> str:
    slips = {
        4: "Try to draw it: one straight line, with both 1s on one side and both 0s on the other.",
        2: "A line can do better. Cut off one corner.",
    }
    number(prediction, 3, slips, "Draw a line in the picture, and count the cases on their side.")
    return "No training can mend that. The unit needs better inputs."


@exercise("6.2")
def exclusive_or(hidden: Any, output: Any) -> str:
    require(hidden(1, 1)[1] > 0, "h2 is off even when both inputs are on. The bias is too low.")
    require(hidden(0, 1)[1] == 0, "h2 is on when just one input is. Which bias keeps it at 0?")
    for x1, x2 in product((0, 1), repeat=2):
        h1, h2 = hidden(x1, x2)
        got = as_float(returned(output(h1, h2)))
        hint = (
            f"For {x1} {x2}, h1 is {h1:g} and h2 is {h2:g}. The output is {got:g}, not {x1 ^ x2}."
        )
        number(got, x1 ^ x2, {}, hint + " h2 must cancel all of h1." * (x1 & x2))
    return "In terms of h1 and h2, a straight line does part the cases. Run the next cell to see."


@exercise("6.3")
def lazy_network(score: Any) -> str:
    slips = {
        8: "That many are symmetric, and those are the ones that it gets wrong.",
        32: "Far fewer than half are symmetric. How many bits can you choose freely?",
    } | dict.fromkeys([0.875, 87.5], "That is the right share. How many rows is it?")
    number(score, 56, slips, "In a symmetric row, the first three bits fix the other three.")
    return "That is 87.5%, for knowing nothing. Work out the lazy score before you admire another."


@exercise("6.4")
def design_it(a: Any, b: Any, c: Any) -> str:
    a, b, c = map(as_float, (a, b, c))
    for row in product((0, 1), repeat=6):
        total = sum(w * x for w, x in zip((a, b, c, -c, -b, -a), row))
        hint = f"{''.join(map(str, row))} is not symmetric, but its sum is 0 too. What cancelled?"
        require(row == row[::-1] or abs(total) > 1e-9, hint)
    return (
        "No size is 0, equal to another, or the sum of the other two. 1 : 2 : 4 is one such choice."
    )


@exercise("6.5")
def why_two(answer: Any) -> str:
    hints = {
        "a": "A unit's output only rises with its sum. Can it be low at 0 and high on both sides?",
        "b": "Look at the diagram: each unit has weights on all six inputs.",
    }
    choice(answer, "c", hints)
    return "One unit says 'too high' and the other 'too low'. The output says 'neither'."


@exercise("6.6")
def six_units(prediction: Any) -> str:
    hints = {
        "a": "Then four people would look the same, though they have different relatives.",
        "c": "Possible, but each fact would then be learned by heart. Which code makes it easy?",
    }
    choice(prediction, "b", hints)
    return "Every answer has the nationality of the question, so one unit for that helps all facts."


@exercise("6.7")
def read_its_mind(units: Any, model: Any) -> str:
    signs = {
        "nationality": "differs most between the two families",
        "generation": "follows the number in brackets most closely, in both families",
    }
    for given, (name, sign) in zip(entries(units, *signs), signs.items()):
        require(as_float(given) in range(1, 7), "The units are numbered from 1 to 6.")
        shares = family_trees.shares(model, name)
        share, best = shares[int(as_float(given)) - 1], max(shares)
        hint = (
            f"The {name} explains {share:.0%} of the variation in that column, and {best:.0%} in "
            f"another. Look for the one that {sign}."
        )
        # Several units may show one feature, and no eye can rank those.
        require(share > min(0.5, 0.8 * best), hint)
    return "These features were in no input and no target. They made the error small."


@exercise("6.8")
def through_time(gradient: Any) -> str:
    slips = {
        4: "That is one use of w, or the average of the three. What does rule 2 say?",
        8: "That is the last state, or its slope with respect to s0.",
        7: "You added the three local slopes. Each must still be carried on to s3.",
        64: "Paths do not multiply.",
    }
    number(gradient, 12, slips, "There are three paths from w to s3. Work out each.")
    return "Three paths of 4 each. Check it: s3 is w³, whose slope at 2 is 12."
