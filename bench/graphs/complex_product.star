# a product of complex matrices, with each real part beside its imaginary one
m, n = size("m", 512), size("n", 512)
a, b = input("a", f32, [m, n, 2]), input("b", f32, [n, n, 2])
real = lambda i, j, k: a[i, k, 0] * b[k, j, 0] - a[i, k, 1] * b[k, j, 1]
imaginary = lambda i, j, k: a[i, k, 0] * b[k, j, 1] + a[i, k, 1] * b[k, j, 0]
output("y", compute([m, n, 2], lambda i, j, part: reduce_sum([n], lambda k: where(part == 0, real(i, j, k), imaginary(i, j, k)))))
