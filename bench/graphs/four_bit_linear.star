# a linear layer with two weights to a byte, and a scale and a zero point for each 128
tokens, d = size("tokens", 1), size("d", 4096)
x, w = input("x", bf16, [tokens, d]), input("w", u8, [d, d // 2], range=(0, 256))
scale, zero = [input(name, bf16, [d, d // 128]) for name in ["scale", "zero"]]
q = compute([d, d], lambda n, k: where(k % 2 == 0, w[n, k // 2] % 16, w[n, k // 2] // 16)).astype(bf16)
output("y", matmul(x, compute([d, d], lambda k, n: (q[n, k] - 8) * scale[n, k // 128] + zero[n, k // 128])))
