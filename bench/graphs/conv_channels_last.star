# a 3 x 3 convolution of padded channels-last images
n, channels, filters = size("n", 2), size("channels", 32), size("filters", 32)
x = pad(input("x", f32, [n, 112, 112, channels]), [(0, 0), (1, 1), (1, 1), (0, 0)])
w = input("w", f32, [filters, 3, 3, channels])
output("y", compute([n, 112, 112, filters], lambda b, i, j, f:
    reduce_sum([3, 3, channels], lambda r, s, c: x[b, i + r, j + s, c] * w[f, r, s, c])))
