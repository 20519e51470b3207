# a linear layer of bytes over a few tokens, with a scale for each output
n, tokens, d = size("n", 4096), size("tokens", 4), size("d", 4096)
x, w = input("x", i8, [tokens, d], range=(-128, 128)), input("w", i8, [n, d], range=(-128, 128))
output("y", matmul(x.astype(i32), w.astype(i32).T) * input("scale", f32, [n]))
