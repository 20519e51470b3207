# the gradients of gelu(x + bias), in its exact form
rows, cols = size("rows", 4096), size("cols", 1024)
dy = input("dy", f32, [rows, cols])
u = input("x", f32, [rows, cols]) + input("bias", f32, [cols])
dx = dy * (0.5 * (1 + erf(u / sqrt(2.0))) + u * exp(-0.5 * u * u) / sqrt(2 * pi))
output("dx", dx)
output("dbias", dx.sum(axis=0))
