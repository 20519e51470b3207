# many 8 x 8 matrices, each times a vector
n = size("n", 65536)
output("y", einsum("bij,bj->bi", input("a", f32, [n, 8, 8]), input("x", f32, [n, 8])))
