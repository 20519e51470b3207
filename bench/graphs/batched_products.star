# many small products, which together exceed the caches
batch, m, n, k = size("batch", 1024), size("m", 64), size("n", 64), size("k", 64)
output("y", matmul(input("a", f32, [batch, m, k]), input("b", f32, [batch, k, n])))
