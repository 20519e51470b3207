# one query for each head, where eight heads share their keys and values
batch, groups, n, d = size("batch", 4), size("groups", 4), size("n", 2048), size("d", 128)
q = input("q", f32, [batch, groups * 8, d])
k, v = input("k", f32, [batch, groups, n, d]), input("v", f32, [batch, groups, n, d])
s = compute([batch, groups * 8, n], lambda b, h, j: reduce_sum([d], lambda c: q[b, h, c] * k[b, h // 8, j, c])) * (1 / sqrt(d))
e = exp(s - s.max(axis=-1, keepdims=True))
p = e / e.sum(axis=-1, keepdims=True)
output("y", compute(q.shape, lambda b, h, c: reduce_sum([n], lambda j: p[b, h, j] * v[b, h // 8, j, c])))
