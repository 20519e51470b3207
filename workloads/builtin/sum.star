# sum of all elements
n = size("n", 1 << 24)
t = dtype("dtype", f32)
output("y", input("x", t, [n]).sum())
