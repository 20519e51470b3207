# a transposed matrix times a few vectors, as in a block solver
rows, cols, vectors = size("rows", 2048), size("cols", 2048), size("vectors", 8)
output("y", matmul(input("a", f32, [rows, cols]).T, input("x", f32, [rows, vectors])))
