# a sum of two matrices, transposed and rounded to bf16
rows, cols = size("rows", 1024), size("cols", 2048)
output("y", (input("a", f32, [rows, cols]) + input("b", f32, [rows, cols])).T.astype(bf16))
