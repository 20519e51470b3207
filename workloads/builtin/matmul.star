# matrix product
m, n, k = size("m", 1024), size("n", 1024), size("k", 1024)
t = dtype("dtype", f32)
output("c", matmul(input("a", t, [m, k]), input("b", t, [k, n])))
