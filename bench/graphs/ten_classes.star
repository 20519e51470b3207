# a softmax over rows of 10
x = input("x", f32, [size("rows", 400000), 10])
e = exp(x - x.max(axis=-1, keepdims=True))
output("y", e / e.sum(axis=-1, keepdims=True))
