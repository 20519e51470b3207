# a 3 x 3 convolution with a stride of 2, to images of 14 x 14
n, channels, filters = size("n", 4), size("channels", 128), size("filters", 256)
x = pad(input("x", f32, [n, channels, 28, 28]), [(0, 0), (0, 0), (1, 1), (1, 1)])
w = input("w", f32, [filters, channels, 3, 3])
output("y", compute([n, filters, 14, 14], lambda b, f, i, j:
    reduce_sum([channels, 3, 3], lambda c, r, s: x[b, c, 2 * i + r, 2 * j + s] * w[f, c, r, s])))
