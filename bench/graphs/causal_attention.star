# attention in which no query sees a later key
heads, n, d = size("heads", 4), size("n", 1024), size("d", 64)
q, k, v = [input(name, f32, [heads, n, d]) for name in ("q", "k", "v")]
scores = einsum("hid,hjd->hij", q, k) * (1 / sqrt(d))
s = compute([heads, n, n], lambda h, i, j: where(j <= i, scores[h, i, j], -inf))
e = exp(s - s.max(axis=-1, keepdims=True))
output("y", matmul(e / e.sum(axis=-1, keepdims=True), v))
