# many 4 x 4 matrices, each times a vector
n = size("n", 262144)
output("y", einsum("bij,bj->bi", input("a", f32, [n, 4, 4]), input("x", f32, [n, 4])))
