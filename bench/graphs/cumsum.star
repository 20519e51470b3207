# running sum along each row
rows, cols = size("rows", 2048), size("cols", 2048)
x = input("x", f32, [rows, cols])
output("y", compute([rows, cols], lambda r, i: reduce_sum([cols], lambda j: where(j <= i, x[r, j], 0))))
