# loss of each row, from logits and labels
rows, cols = size("rows", 512), size("cols", 32000)
t = dtype("dtype", f32)
logits = input("logits", t, [rows, cols], range=(-8, 8))
labels = input("labels", i64, [rows], range=(0, cols))
top = logits.max(axis=-1)
total = exp(logits - top.reshape(rows, 1)).sum(axis=-1)
output("loss", compute([rows], lambda i: log(total[i]) + (top[i] - logits[i, labels[i]])))
