# a 3 x 3 convolution of channels-last images to two channels, as optical flow ends with
n, side, channels = size("n", 2), 64, size("channels", 128)
x = pad(input("x", f32, [n, side, side, channels]), [(0, 0), (1, 1), (1, 1), (0, 0)])
w = input("w", f32, [2, 3, 3, channels])
output("y", compute([n, side, side, 2], lambda b, i, j, f:
    reduce_sum([3, 3, channels], lambda r, s, c: x[b, i + r, j + s, c] * w[f, r, s, c])))
