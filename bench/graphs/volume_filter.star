# 3 x 3 x 3 weights over a volume
d, h, w = size("d", 96), size("h", 128), size("w", 128)
x, weights = input("x", f32, [d + 2, h + 2, w + 2]), input("weights", f32, [3, 3, 3])
output("y", compute([d, h, w], lambda k, i, j: reduce_sum([3, 3, 3], lambda t, r, s: x[k + t, i + r, j + s] * weights[t, r, s])))
