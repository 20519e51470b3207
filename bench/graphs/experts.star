# each 64 tokens go through the matrix of their own expert
blocks, experts, d = size("blocks", 16), size("experts", 8), size("d", 512)
x, w = input("x", f32, [blocks * 64, d]), input("w", f32, [experts, d, d])
chosen = input("chosen", i64, [blocks], range=(0, experts))
output("y", compute(x.shape, lambda t, f: reduce_sum([d], lambda c: x[t, c] * w[chosen[t // 64], c, f])))
