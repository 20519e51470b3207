# a softmax over two sets of scores, side by side
rows, old, new = size("rows", 2048), 900, 124
a, b = input("a", f32, [rows, old]), input("b", f32, [rows, new])
x = compute([rows, old + new], lambda i, j: where(j < old, a[i, j], b[i, j - old]))
x = exp(x - x.max(axis=-1, keepdims=True))
output("y", x / x.sum(axis=-1, keepdims=True))
