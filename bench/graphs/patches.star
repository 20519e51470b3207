# images cut into rows of 14 × 14 pixels, as a vision transformer takes them
n = size("n", 16)
x = input("x", f32, [n, 3, 224, 224])
output("y", x.reshape(n, 3, 16, 14, 16, 14).transpose(0, 2, 4, 1, 3, 5).reshape(n, 256, 588))
