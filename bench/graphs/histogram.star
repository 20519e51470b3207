# how often each byte occurs
rows, cols = size("rows", 2048), size("cols", 2048)
image = input("image", u8, [rows, cols], range=(0, 256))
output("counts", compute([256], lambda v: reduce_sum([rows, cols], lambda i, j: image[i, j] == v)))
