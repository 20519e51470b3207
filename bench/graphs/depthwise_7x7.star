# a 7 x 7 filter for each channel, with padding
n, channels = size("n", 8), size("channels", 384)
x = pad(input("x", f32, [n, channels, 14, 14]), [(0, 0), (0, 0), (3, 3), (3, 3)])
w = input("w", f32, [channels, 1, 7, 7])
output("y", compute([n, channels, 14, 14], lambda b, c, i, j: reduce_sum([7, 7], lambda r, s: x[b, c, i + r, j + s] * w[c, 0, r, s])))
