# the three gradients of a layer norm, from the statistics that it saved
rows, cols = size("rows", 4096), size("cols", 768)
dy, x = input("dy", f32, [rows, cols]), input("x", f32, [rows, cols])
mean, rstd = input("mean", f32, [rows, 1]), input("rstd", f32, [rows, 1], range=(0.5, 2))
g = dy * input("gain", f32, [cols])
normal = (x - mean) * rstd
output("dx", (g - g.mean(axis=-1, keepdims=True) - normal * (g * normal).mean(axis=-1, keepdims=True)) * rstd)
output("dgain", (dy * normal).sum(axis=0))
output("dbias", dy.sum(axis=0))
