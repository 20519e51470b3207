# neighbouring pairs, each turned by the angle of its token and place
tokens, heads, d = size("tokens", 1024), size("heads", 32), 128
x = input("x", f32, [tokens, heads, d // 2, 2])
c, s = input("cosines", f32, [tokens, d // 2]), input("sines", f32, [tokens, d // 2])
output("y", compute(x.shape, lambda t, h, i, half: x[t, h, i, half] * c[t, i] + where(half == 0, -1.0, 1.0) * x[t, h, i, 1 - half] * s[t, i]))
