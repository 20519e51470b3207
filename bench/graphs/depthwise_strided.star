# a 3 x 3 filter for each channel, with a stride of 2
n, channels = size("n", 4), size("channels", 96)
x = pad(input("x", f32, [n, channels, 112, 112]), [(0, 0), (0, 0), (1, 1), (1, 1)])
w = input("w", f32, [channels, 1, 3, 3])
output("y", compute([n, channels, 56, 56], lambda b, c, i, j:
    reduce_sum([3, 3], lambda r, s: x[b, c, 2 * i + r, 2 * j + s] * w[c, 0, r, s])))
