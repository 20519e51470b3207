# the matrix of a weighted least-squares fit
samples, d = size("samples", 8192), size("d", 256)
x = input("x", f32, [samples, d])
output("y", einsum("si,sj,s->ij", x, x, input("weights", f32, [samples])))
