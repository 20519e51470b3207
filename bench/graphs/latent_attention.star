# attention whose keys have a rotary part that all heads share, with the heads joined afterwards
heads, n, d, rotary = size("heads", 4), size("n", 1024), 64, 32
q, k, v = [input(name, f32, [heads, n, d]) for name in ("q", "k", "v")]
q_rotary, k_rotary = input("q_rotary", f32, [heads, n, rotary]), input("k_rotary", f32, [n, rotary])
s = (einsum("hid,hjd->hij", q, k) + einsum("hid,jd->hij", q_rotary, k_rotary)) * 0.1
e = exp(s - s.max(axis=-1, keepdims=True))
output("y", matmul(e / e.sum(axis=-1, keepdims=True), v).transpose(1, 0, 2).reshape(n, heads * d))
