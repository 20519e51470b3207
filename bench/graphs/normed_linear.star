# an RMS norm and then a linear layer over a few tokens, in bf16
n, tokens, d = size("n", 4096), size("tokens", 4), size("d", 2048)
x, gain, w = input("x", bf16, [tokens, d]), input("gain", bf16, [d]), input("w", bf16, [n, d])
h = x * rsqrt((x * x).mean(axis=-1, keepdims=True) + 1e-6) * gain
output("y", matmul(h.astype(f32).astype(bf16), w.T))
