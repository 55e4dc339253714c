"""Looking inside a network: one case as numbers or as a diagram, and gradients by layer."""

from typing import TYPE_CHECKING

from autograd.lazy import lazy_names

if TYPE_CHECKING:
    from nn.pictures.case import trace as trace
    from nn.pictures.drawing import draw as draw
    from nn.pictures.flow import gradient_flow as gradient_flow
else:
    _LAZY = {"drawing": "draw", "flow": "gradient_flow", "case": "trace"}
    __getattr__ = lazy_names(__name__, _LAZY)
    __all__ = list(_LAZY.values())
