# LeNet's second convolution: 5 x 5, without padding
n, channels, filters = size("n", 256), size("channels", 6), size("filters", 16)
x, w = input("x", f32, [n, channels, 14, 14]), input("w", f32, [filters, channels, 5, 5])
output("y", compute([n, filters, 10, 10], lambda b, f, i, j:
    reduce_sum([channels, 5, 5], lambda c, r, s: x[b, c, i + r, j + s] * w[f, c, r, s])))
