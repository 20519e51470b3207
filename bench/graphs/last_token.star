# a layer of which only each sequence's last token is used
batch, tokens, d = size("batch", 8), size("tokens", 256), size("d", 512)
h = matmul(input("x", f32, [batch, tokens, d]), input("w", f32, [d, 2 * d]))
output("y", compute([batch, 2 * d], lambda b, j: h[b, tokens - 1, j]))
