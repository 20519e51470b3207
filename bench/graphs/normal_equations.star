# a.T @ (a @ x), the step of an iterative least-squares solver
m, n = size("m", 4000), size("n", 4000)
a = input("a", f32, [m, n])
output("y", einsum("ij,i->j", a, einsum("ij,j->i", a, input("x", f32, [n]))))
