# the gradient of a linear layer's weights, as a sum over a batch of short sequences
batch, tokens, d = size("batch", 32), size("tokens", 64), size("d", 512)
x, dy = input("x", f32, [batch, tokens, d]), input("dy", f32, [batch, tokens, d])
output("dw", matmul(dy.transpose(0, 2, 1), x).sum(axis=0))
