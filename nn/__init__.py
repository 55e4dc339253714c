"""Small neural networks on top of `autograd`: layers, losses, training and pictures."""

from typing import TYPE_CHECKING

from autograd.lazy import lazy_names

_LAZY = {
    "module": "Module",
    "layers": "Neuron Layer MLP Embedding Dropout",
    "losses": "sse mse hinge cross_entropy binary_cross_entropy softmax",
    "optimizers": "SGD Adam clip_grad_norm",
    "training": "fit predict",
    "storage": "save load",
    "pictures.case": "trace",
    "pictures.drawing": "draw",
    "pictures.flow": "gradient_flow",
    "plot": "",
    "classics": "",
    "worksheets": "worksheet",
}

if TYPE_CHECKING:
    from nn.layers import MLP as MLP
    from nn.layers import Dropout as Dropout
    from nn.layers import Embedding as Embedding
    from nn.layers import Layer as Layer
    from nn.layers import Neuron as Neuron
    from nn.losses import binary_cross_entropy as binary_cross_entropy
    from nn.losses import cross_entropy as cross_entropy
    from nn.losses import hinge as hinge
    from nn.losses import mse as mse
    from nn.losses import softmax as softmax
    from nn.losses import sse as sse
    from nn.module import Module as Module
    from nn.optimizers import SGD as SGD
    from nn.optimizers import Adam as Adam
    from nn.optimizers import clip_grad_norm as clip_grad_norm
    from nn.pictures.case import trace as trace
    from nn.pictures.drawing import draw as draw
    from nn.pictures.flow import gradient_flow as gradient_flow
    from nn.storage import load as load
    from nn.storage import save as save
    from nn.training import fit as fit
    from nn.training import predict as predict
    from nn.worksheets import worksheet as worksheet
else:
    __getattr__ = lazy_names(__name__, _LAZY)
    __all__ = " ".join(_LAZY.values()).split()

    def __dir__():
        return sorted({*__all__, *filter(str.isidentifier, _LAZY)})
