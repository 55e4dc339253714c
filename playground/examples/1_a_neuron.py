# A neuron
from autograd import Value

x1 = Value(2.0)
x2 = Value(0.5)
w1 = Value(-0.4)
w2 = Value(1.0)
b = Value(0.9)

a = w1 * x1 + w2 * x2 + b
h = a.tanh()
h
