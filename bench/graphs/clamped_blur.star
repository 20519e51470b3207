# the mean of 3 x 3, with the edges repeated
rows, cols = size("rows", 2048), size("cols", 2048)
x = input("x", f32, [rows, cols])
clamp = lambda i, n: minimum(maximum(i, 0), n - 1)
output("y", compute([rows, cols], lambda i, j: reduce_sum([3, 3], lambda r, s: x[clamp(i + r - 1, rows), clamp(j + s - 1, cols)])) * (1 / 9))
