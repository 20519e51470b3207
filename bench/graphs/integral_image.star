# running sums along the rows, and then down the columns
h, w = size("h", 2048), size("w", 2048)
x = input("x", f32, [h, w])
along = compute([h, w], lambda i, j: reduce_sum([w], lambda k: where(k <= j, x[i, k], 0)))
output("y", compute([h, w], lambda i, j: reduce_sum([h], lambda k: where(k <= i, along[k, j], 0))))
