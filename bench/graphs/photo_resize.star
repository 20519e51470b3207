# a batch of photographs, as bytes with their colours side by side, resized to centred planes of floats
n, h, w, side = size("n", 8), size("h", 384), size("w", 512), 224
x, mean = input("x", u8, [n, h, w, 3]), input("mean", f32, [3])

def between(i, extent):
    at = (i.astype(f32) + 0.5) * (extent / side) - 0.5
    before = floor(at).astype(i32)
    return maximum(minimum(before, extent - 1), 0), maximum(minimum(before + 1, extent - 1), 0), at - floor(at)

def pixel(b, c, i, j):
    top, bottom, s = between(i, h)
    left, right, t = between(j, w)
    along = lambda r: x[b, r, left, c] * (1 - t) + x[b, r, right, c] * t
    return along(top) * (1 - s) + along(bottom) * s - mean[c]

output("y", compute([n, 3, side, side], pixel))
