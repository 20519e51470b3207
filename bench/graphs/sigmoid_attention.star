# causal attention whose weights are sigmoids, with no softmax
heads, n, d = size("heads", 4), size("n", 1024), size("d", 64)
q, k, v = [input(name, f32, [heads, n, d]) for name in ("q", "k", "v")]
weights = sigmoid(einsum("hid,hjd->hij", q, k) * 0.125 - 3)
output("y", matmul(compute([heads, n, n], lambda h, i, j: where(j <= i, weights[h, i, j], 0)), v))
