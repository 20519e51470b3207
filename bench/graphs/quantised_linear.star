# a linear layer of bytes, with a scale for each output
tokens, d = size("tokens", 256), size("d", 2048)
x, w = input("x", i8, [tokens, d], range=(-128, 128)), input("w", i8, [d, d], range=(-128, 128))
output("y", matmul(x.astype(i32), w.astype(i32).T) * input("scale", f32, [d]))
