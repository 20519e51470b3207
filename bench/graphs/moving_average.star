# the mean of each 200 neighbouring samples
rows, n, taps = size("rows", 256), size("n", 8192), 200
x = input("x", f32, [rows, n])
output("y", compute([rows, n - taps + 1], lambda i, j: reduce_sum([taps], lambda r: x[i, j + r]) / taps))
