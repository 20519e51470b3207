# a 4 x 4 transposed convolution with a stride of 2, which doubles the image's sides
n, channels, filters, side = size("n", 2), size("channels", 128), size("filters", 64), 32
x, w = input("x", f32, [n, channels, side, side]), input("w", f32, [channels, filters, 4, 4])

def read(b, c, i, j):
    hits = lambda at: (at % 2 == 0) & (at >= 0) & (at < 2 * side)
    return where(hits(i) & hits(j), x[b, c, i // 2, j // 2], 0)

output("y", compute([n, filters, 2 * side, 2 * side], lambda b, f, i, j:
    reduce_sum([channels, 4, 4], lambda c, r, s: read(b, c, i + 1 - r, j + 1 - s) * w[c, f, r, s])))
