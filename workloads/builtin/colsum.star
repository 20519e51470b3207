# sum along the first axis
rows, cols = size("rows", 4096), size("cols", 4096)
t = dtype("dtype", f32)
output("y", input("x", t, [rows, cols]).sum(axis=0))
