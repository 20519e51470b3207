# an embedding's gradient, as a product with a one-hot matrix
tokens, vocab, d = size("tokens", 4096), size("vocab", 2000), size("d", 256)
ids = input("ids", i64, [tokens], range=(0, vocab))
one_hot = compute([tokens, vocab], lambda t, v: ids[t] == v).astype(f32)
output("y", matmul(one_hot.T, input("grad", f32, [tokens, d])))
