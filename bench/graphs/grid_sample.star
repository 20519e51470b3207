# planes of 256 × 256, each sampled bilinearly at the same random places
channels, side = size("channels", 32), 256
x, places = input("x", f32, [channels, side, side]), input("places", f32, [side, side, 2], range=(0, 250))
corner = lambda u: minimum(maximum(floor(u).astype(i32), 0), side - 2)

def sample(c, i, j):
    u, v = places[i, j, 0], places[i, j, 1]
    s, t = u - floor(u), v - floor(v)
    line = lambda row: x[c, row, corner(u)] * (1 - s) + x[c, row, corner(u) + 1] * s
    return line(corner(v)) * (1 - t) + line(corner(v) + 1) * t

output("y", compute(x.shape, sample))
