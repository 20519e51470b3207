# the gradient of a 3 x 3 convolution's weights
n, channels, filters = size("n", 8), size("channels", 64), size("filters", 64)
x = pad(input("x", f32, [n, channels, 28, 28]), [(0, 0), (0, 0), (1, 1), (1, 1)])
dy = input("dy", f32, [n, filters, 28, 28])
output("dw", compute([filters, channels, 3, 3], lambda f, c, r, s:
    reduce_sum([n, 28, 28], lambda b, i, j: x[b, c, i + r, j + s] * dy[b, f, i, j])))
