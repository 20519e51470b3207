# 3 x 3 convolution with padding 1, channels first
n, channels, filters = size("n", 1), size("channels", 64), size("filters", 64)
rows, cols = size("rows", 56), size("cols", 56)
t = dtype("dtype", f32)
x = pad(input("x", t, [n, channels, rows, cols]), [(0, 0), (0, 0), (1, 1), (1, 1)])
w = input("w", t, [filters, channels, 3, 3])

def window(b, f, i, j):
    return reduce_sum([channels, 3, 3], lambda c, r, s: x[b, c, i + r, j + s] * w[f, c, r, s])

output("y", compute([n, filters, rows, cols], window))
