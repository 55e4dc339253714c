"""Seeing a gradient: as a picture, as a derivation, and as a page to step through.

scene                      a graph's names, values, edges and gradients: where all three start
drawing, painter           draw: a box for each node
folding, folded_painter    a box for each kind of node, when there are too many
explanation, reasons       explain; why a slope is what it is, in words
terms, notation            formulas read off the table, and written as text or LaTeX
latex_names, parts         labels in LaTeX; the named parts of a user's own model
stepping, moves, stills    stepper, with its page in stepper.html, .css and .js
style, text, size          colours and widths; labels and numbers; the limits of layout
lettering, font/           text that does not depend on the machine's fonts
digraph, webpage           rendering without the dot program; writing files
"""

from typing import TYPE_CHECKING

from autograd.lazy import lazy_names

if TYPE_CHECKING:
    from autograd.viz.digraph import Digraph as Digraph
    from autograd.viz.drawing import draw as draw
    from autograd.viz.explanation import explain as explain
    from autograd.viz.stepping import stepper as stepper
else:
    _LAZY = {
        "digraph": "Digraph",
        "drawing": "draw",
        "explanation": "explain",
        "stepping": "stepper",
    }
    __getattr__ = lazy_names(__name__, _LAZY)
    __all__ = list(_LAZY.values())
