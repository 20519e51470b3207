# attention in bf16 with one query for each head, where four heads share their keys and values
groups, n, d = size("groups", 8), size("n", 4096), size("d", 128)
q, k, v = input("q", bf16, [groups, 4, d]), input("k", bf16, [groups, n, d]), input("v", bf16, [groups, n, d])
s = matmul(q, k.transpose(0, 2, 1)) * (1 / sqrt(d))
e = exp(s - s.max(axis=-1, keepdims=True))
output("y", matmul(e / e.sum(axis=-1, keepdims=True), v))
