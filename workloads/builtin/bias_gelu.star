# GELU (tanh form) of x + bias
rows, cols = size("rows", 4096), size("cols", 4096)
t = dtype("dtype", f32)
x = input("x", t, [rows, cols]) + input("bias", t, [cols])
output("y", 0.5 * x * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x * x * x))))
