"""The checks of lesson 2. Reading them spoils the exercises.

A check of the class is also given the `methods` of its exercise, to be searched for blanks.
"""

import re
from dataclasses import dataclass, replace
from typing import Any

from autograd.tutor import check_engine
from course.checking import exercise
from course.hints import Wrong, number, require, returned

STARTS_WITH_AN_OPERAND = "Each edge starts with an operand: the Value itself, not a number."

# Words of an exception, and what they mean in this lesson's class.
PYTHON_SLIPS = {
    "for ^:": "In Python a power is written **, not ^.",
    "unary -": "Your class has no -x yet. Which multiplication turns a sign round?",
    "attribute 'pass_back'": "pass_back is a function, not a method: call pass_back(node).",
    "attribute 'topological_order'": "topological_order is a function, not a method.",
    "'NoneType' object is not iterable": "A list's reverse() returns None. Use reversed(a_list).",
    "cannot unpack": "The edges are a list of pairs, even if there is one: [(operand, slope)].",
    "no attribute 'edges'": STARTS_WITH_AN_OPERAND,
}

# `check_engine` speaks of rules that are attached to a result. This lesson's class has edges.
OWN_HINTS = {"graph_cut": "The result must be a Value whose edges lead back to its operands."}


@dataclass(eq=False)
class Node:
    """Stands in for the student's class, so that one exercise does not depend on another."""

    data: float
    edges: Any = ()
    grad: float = 0.0


def name_a_python_slip(message: str) -> None:
    for words, hint in PYTHON_SLIPS.items():
        require(words not in message, hint)


def examine(cls: Any, operations: str) -> None:
    for finding in check_engine(cls, operations).findings:
        name_a_python_slip(finding.message)
        raise Wrong(replace(finding, hint=OWN_HINTS.get(finding.mistake, finding.hint)))


@exercise("2.1")
def multiply(cls: Any, *methods: Any) -> str:
    a, b = cls(3.0), cls(5.0)
    try:
        product = returned(a * b)
    except RecursionError:
        raise Wrong("`*` between Values calls this very function. Multiply their .data.") from None
    require(isinstance(product, cls), "Return a new Value, as __add__ does.")
    require(not isinstance(product.data, cls), "The new data must be a plain number: use .data.")
    number(product.data, 15, {8: "That is still a sum."}, "3 * 5 should have 15 as its data.")
    pairs = [edge for edge in product.edges if isinstance(edge, tuple | list) and len(edge) == 2]
    require(len(pairs) == 2, "The result needs two edges, each a pair (operand, local slope).")
    starts = [node for node, _ in pairs]
    require(all(isinstance(node, cls) for node in starts), STARTS_WITH_AN_OPERAND)
    require({*starts} == {a, b}, "One edge must start with self, and one with other.")
    for operand, slope in pairs:
        require(not isinstance(slope, cls), "A local slope is a plain number: use .data.")
        slips = dict.fromkeys([2, 7], "That slope holds only for 2 × 7. Where did it come from?")
        slips |= {
            operand.data: "An operand has its own data as its slope. What scales a nudge to it?",
            1: "1 is the slope of a sum. In a product, a nudge is scaled.",
            0: "A slope is 0. It comes from the operands' .data: every .grad is still 0.",
        }
        number(slope, 15 / operand.data, slips, "In 3 * 5, how fast does each move the result?")
    return "Each product now leaves a note of all that the backward sweep will need."


@exercise("2.2")
def pass_it_back(pass_back: Any) -> str:
    beyond = Node(19.0)
    fresh, used = Node(11.0, [(beyond, 1.0)]), Node(13.0, grad=100.0)
    node = Node(17.0, [(fresh, 3.0), (used, 2.0)], grad=5.0)
    try:
        pass_back(node)
    except TypeError as error:
        require("'Node'" not in str(error), "A node is not a number. Work with its .grad.")
        raise
    require(node.grad == 5, "The node's own gradient is finished. It is the operands' that change.")
    require((fresh.data, used.data) == (11, 13), "Leave the data alone: only gradients change.")
    require(beyond.grad == 0, "Go back one step only. The operands get their own turn later.")
    slips = {
        3: "The local slope is only the last link. How much does the node itself matter?",
        5: "The node's gradient must be scaled on its way along the edge.",
        8: "Along a path, do slopes add?",
        0: "The operand got nothing. Its gradient starts at 0: what should go into it?",
        51: "You used the node's data. The chain rule wants its gradient.",
        33: "You used the operand's data. The chain rule wants the node's gradient.",
        -15: "No minus sign here. That comes later, when the weights move.",
    }
    number(fresh.grad, 15, slips, "A node with gradient 5 and an edge of slope 3: what goes back?")
    slips = {10: "An operand held a share from another user already, and you wiped it out."}
    slips[100] = "Only the first operand got its share. Does the loop stop early?"
    number(used.grad, 110, slips, "An operand may hold a share already. What does rule 2 say?")
    return "The * is rule 1, and the += is rule 2."


@exercise("2.3")
def hasty(prediction: Any) -> str:
    slips = {
        2: "That is what it ought to be. How often is h visited, and what does it hold each time?",
        4: "Nearly. At the first visit to h, has u passed anything to it yet?",
        1: "Nothing stops the recursion from coming to h a second time, by way of u.",
    }
    number(prediction, 3, slips, "The visits go y, h, x, u, h, x. Write down h.grad at each.")
    return (
        "h passes on 1, before u has reported. Then u raises h.grad to 2, and h passes on all "
        "of that. The first share is counted twice."
    )


@exercise("2.4")
def find_an_order(order: Any) -> str:
    require(isinstance(order, list | tuple | str), 'Give a list of names, as in ["a", "b"].')
    names = re.findall("[a-z]", str(order).lower())
    names = names[:-1] if names[-1:] == ["x"] else names
    require(sorted(names) == [*"abcdy"], "List each of a, b, c, d and y once, and nothing else.")
    require(names[0] == "y", "Which node knows its gradient before any other has spoken?")
    for node, users in {"b": "y", "d": "b", "a": "bd", "c": "ady"}.items():
        for user in users:
            hint = f"{node} goes too soon: {user} uses it, and has not passed its share back yet."
            require(names.index(user) < names.index(node), hint)
    return "c is one arrow away from y, and still it must go last. Nearest first would not do."


@exercise("2.5")
def let_the_computer_find_it(topological_order: Any) -> str:
    x, z = Node(1.0), Node(4.0)
    h = Node(2.0, [(x, 1.0), (z, 1.0)])
    u = Node(3.0, [(h, 1.0)])
    for y in (Node(5.0, [(h, 1.0), (u, 1.0)]), Node(5.0, [(u, 1.0), (h, 1.0)])):
        try:
            order = list(returned(topological_order(y)))
        except AttributeError as error:
            require(error.name != "edges", "An edge is a pair. Visit only its operand, the first.")
            raise
        except RecursionError:
            raise Wrong("visit calls itself for ever. It should go on to each operand.") from None
        require(order, "The list is empty. The first visit to a node should put it on the list.")
        require(all(isinstance(node, Node) for node in order), "List the nodes themselves.")
        require(y in order, "The root is missing. A visit lists its own node, not its operands.")
        leaves_only = {*order} == {y, u, h}
        require(not leaves_only, "The leaves are missing. List a node after the loop, not in it.")
        require(len({*order}) == 5, "Some nodes are missing. Is every operand visited?")
        require(len(order) == 5, "A node is listed twice. Only its first visit should list it.")
        for node in order:
            late = any(order.index(operand) > order.index(node) for operand, _ in node.edges)
            require(not late, "A node comes before one of its operands. When do you list it?")
    z.data = x.data
    require(len(topological_order(y)) == 5, "Two nodes may hold the same data. Remember the nodes.")
    return "Read from its end, this list has every node after all of its users."


@exercise("2.6", "2.1", "2.2", "2.5")
def backward(cls: Any, *methods: Any) -> str:
    # The parts have passed their own checks, so whatever goes wrong here is in backward itself.
    x = cls(2.0)
    h = x * 3
    y = h * 5
    try:
        y.backward()
    except RecursionError:
        raise Wrong("backward calls itself for ever. A node's turn is pass_back.") from None
    except (AttributeError, TypeError) as error:
        name_a_python_slip(str(error))
        raise
    slips = {0: "The root's .grad is still 0, so only zeros go back. What should it start at?"}
    number(y.grad, 1, slips, "The root's gradient is wrong. How fast does it change with itself?")
    once = "Give each node in the order one call of pass_back, and no more."
    slips = {
        0: "Nothing came back from the root. Set its gradient first, and then call pass_back.",
        1: "Only the root starts at 1. Every other node gets its gradient from its users.",
    }
    number(h.grad, 5, slips, once)
    slips = {0: "The gradient goes back one step only. Does every node get its turn, root first?"}
    number(x.grad, 15, slips, once)
    examine(cls, "add mul")
    return "You have written an engine for automatic differentiation."


@exercise("2.7", "2.6")
def powers_and_tanh(cls: Any, *methods: Any) -> str:
    examine(cls, "add mul pow tanh")
    return "Any formula made of these operations now has a gradient, at no further cost to you."


@exercise("2.8", "2.7")
def subtraction(cls: Any, *methods: Any) -> str:
    examine(cls, "+ * ** tanh - constants")
    return "Division could be had in the same way, from * and a power of -1."
