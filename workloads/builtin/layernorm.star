# layer normalisation of each row, with gain and bias
rows, cols = size("rows", 4096), size("cols", 1024)
t = dtype("dtype", f32)
x = input("x", t, [rows, cols])
gain, bias = input("gain", t, [cols]), input("bias", t, [cols])
centred = x - x.mean(axis=-1, keepdims=True)
variance = (centred * centred).mean(axis=-1, keepdims=True)
output("y", centred * rsqrt(variance + 1e-5) * gain + bias)
