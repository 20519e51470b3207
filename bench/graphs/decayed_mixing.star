# a chunk of a state-space model: each token adds up those before it, decayed by the steps between
batch, n, d = size("batch", 64), 256, size("d", 64)
steps, x = input("steps", f32, [batch, n], range=(-0.1, 0)), input("x", f32, [batch, n, d])
s = compute([batch, n], lambda b, i: reduce_sum([n], lambda j: where(j <= i, steps[b, j], 0)))
output("y", compute(x.shape, lambda b, i, c: reduce_sum([n], lambda j: where(j <= i, exp(s[b, i] - s[b, j]), 0) * x[b, j, c])))
