# transpose into a contiguous tensor
rows, cols = size("rows", 4096), size("cols", 4096)
t = dtype("dtype", f32)
output("y", input("x", t, [rows, cols]).T)
