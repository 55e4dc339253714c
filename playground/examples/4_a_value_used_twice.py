# A value used twice
# x reaches f along two paths, and they add.
from autograd import Value

x = Value(3.0)
y = Value(-2.0)

product = x * y
wave = x.sin()
f = product + wave
f
