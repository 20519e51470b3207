# each token's gradient, added to its row of the table
tokens, vocab, d = size("tokens", 8192), size("vocab", 16000), size("d", 768)
ids = input("ids", i64, [tokens], range=(0, vocab))
grad = input("grad", f32, [tokens, d])
table = input("table", f32, [vocab, d])
output("y", table + compute([vocab, d], lambda v, c: reduce_sum([tokens], lambda t: where(ids[t] == v, grad[t, c], 0))))
