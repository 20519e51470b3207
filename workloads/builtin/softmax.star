# softmax of each row
rows, cols = size("rows", 4096), size("cols", 1024)
t = dtype("dtype", f32)
x = input("x", t, [rows, cols])
x = exp(x - x.max(axis=-1, keepdims=True))
output("y", x / x.sum(axis=-1, keepdims=True))
