# the greatest pixel of each box of 15 × 15
h, w, side = size("h", 1024), size("w", 1024), 15
x = input("x", f32, [h, w])
output("y", compute([h - side + 1, w - side + 1], lambda i, j: reduce_max([side, side], lambda r, s: x[i + r, j + s])))
