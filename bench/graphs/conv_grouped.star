# a 3 x 3 convolution in groups of 64 channels
n, groups = size("n", 2), size("groups", 4)
x = pad(input("x", f32, [n, groups * 64, 28, 28]), [(0, 0), (0, 0), (1, 1), (1, 1)])
w = input("w", f32, [groups * 64, 64, 3, 3])
output("y", compute([n, groups * 64, 28, 28], lambda b, f, i, j:
    reduce_sum([64, 3, 3], lambda c, r, s: x[b, f // 64 * 64 + c, i + r, j + s] * w[f, c, r, s])))
