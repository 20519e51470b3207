# 3 x 3 mean, interior only
rows, cols = size("rows", 2048), size("cols", 2048)
t = dtype("dtype", f32)
x = input("x", t, [rows, cols])
output("y", compute([rows - 2, cols - 2], lambda i, j: reduce_sum([3, 3], lambda r, s: x[i + r, j + s]) / 9))
