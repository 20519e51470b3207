# dropout(x, 0.1) + r
rows, cols = size("rows", 4096), size("cols", 1024)
t = dtype("dtype", f32)
x, r = input("x", t, [rows, cols]), input("r", t, [rows, cols])
p = 0.1
output("y", where(rand([rows, cols]) < p, 0, x * (1 / (1 - p))) + r)
