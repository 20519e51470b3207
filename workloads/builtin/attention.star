# softmax(q @ k.T / sqrt(d)) @ v for each head
heads, n, d = size("heads", 8), size("n", 512), size("d", 64)
t = dtype("dtype", f32)
q, k, v = [input(name, t, [heads, n, d]) for name in ["q", "k", "v"]]
scores = einsum("hid,hjd->hij", q, k) * rsqrt(d)
weights = exp(scores - scores.max(axis=-1, keepdims=True))
output("y", matmul(weights / weights.sum(axis=-1, keepdims=True), v))
