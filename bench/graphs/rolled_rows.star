# each row rolled by 300 places
rows, cols = size("rows", 2048), size("cols", 1000)
x = input("x", f32, [rows, cols])
output("y", compute([rows, cols], lambda i, j: x[i, (j - 300) % cols]))
