# an RMS norm, and the largest magnitude among its results
rows, cols = size("rows", 4096), size("cols", 1024)
x = input("x", f32, [rows, cols])
y = x * rsqrt((x * x).mean(axis=-1, keepdims=True) + 1e-6) * input("gain", f32, [cols])
output("y", y)
output("peak", abs(y).max())
