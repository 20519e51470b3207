# a planar image with all three axes reversed
rows, cols = size("rows", 1024), size("cols", 1365)
output("y", input("x", f32, [3, rows, cols]).transpose(2, 1, 0))
