# a classifier of two classes, with its weights side by side
tokens, d = size("tokens", 16384), size("d", 128)
output("y", matmul(input("x", f32, [tokens, d]), input("w", f32, [d, 2])) + input("bias", f32, [2]))
