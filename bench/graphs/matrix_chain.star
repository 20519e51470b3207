# four matrices in one einsum, the last of them narrow
m, n, k = size("m", 512), size("n", 512), size("k", 64)
a, b, c, d = input("a", f32, [m, n]), input("b", f32, [n, n]), input("c", f32, [n, n]), input("d", f32, [n, k])
output("y", einsum("ij,jk,kl,lm->im", a, b, c, d))
