# The worked example
import nn
from autograd import stepper

W = [
    [0.9, 0.3, 0.4],
    [0.2, 0.8, 0.2],
    [0.1, 0.5, 0.6],
]
V = [[0.3, 0.7, 0.5], [0.6, 0.5, 0.2]]
x, target = [0.9, 0.1, 0.8], [0.01, 0.99]

net = nn.MLP.from_weights(
    [W, V], activation=["sigmoid", "sigmoid"]
)
E = nn.trace(net, x, target).loss
stepper(E, net.parameters())
