# a * x + y, into a new tensor
n = size("n", 1 << 24)
t = dtype("dtype", f32)
a = scalar("a", f32, 2.0)
x, y = input("x", t, [n]), input("y", t, [n])
output("z", a * x + y)
