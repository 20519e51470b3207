# a linear layer over a few tokens
tokens, d = size("tokens", 6), size("d", 2048)
output("y", matmul(input("x", f32, [tokens, d]), input("w", f32, [d, d]).T))
