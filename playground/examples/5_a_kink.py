# A kink
# At x = 0, backward() follows a convention,
# while grad() looks on both sides.
from autograd import Value, grad

x = Value(0.0)
try:
    print(grad(abs)(x.data))
except ArithmeticError as error:
    print(error)

f = abs(x)
f
