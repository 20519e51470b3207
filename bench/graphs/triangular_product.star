# the lower triangle of one matrix, times another
n = size("n", 1024)
a, b = input("a", f32, [n, n]), input("b", f32, [n, n])
output("y", matmul(compute([n, n], lambda i, k: where(k <= i, a[i, k], 0)), b))
