# root-mean-square normalisation of each row, with gain
rows, cols = size("rows", 4096), size("cols", 1024)
t = dtype("dtype", f32)
x, gain = input("x", t, [rows, cols]), input("gain", t, [cols])
output("y", x * rsqrt((x * x).mean(axis=-1, keepdims=True) + 1e-6) * gain)
