# the softmax of a matrix plus another's transpose
batch, n = size("batch", 8), size("n", 512)
s = input("a", f32, [batch, n, n]) + input("b", f32, [batch, n, n]).transpose(0, 2, 1)
e = exp(s - s.max(axis=-1, keepdims=True))
output("y", e / e.sum(axis=-1, keepdims=True))
