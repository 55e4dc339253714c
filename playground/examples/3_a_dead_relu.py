# A dead relu
# While w * x + b < 0, nothing can learn.
# Drag b past 3 to bring it back to life.
from autograd import Value

x = Value(2.0)
w = Value(-1.5)
b = Value(1.0)

h = (w * x + b).relu()
loss = (h - 1) ** 2
loss
