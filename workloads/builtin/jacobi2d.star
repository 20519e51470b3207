# five-point mean, interior only
rows, cols = size("rows", 2048), size("cols", 2048)
t = dtype("dtype", f32)
x = input("x", t, [rows, cols])

def mean_of_five(i, j):
    return 0.2 * (x[i, j + 1] + x[i + 1, j] + x[i + 1, j + 1] + x[i + 1, j + 2] + x[i + 2, j + 1])

output("y", compute([rows - 2, cols - 2], mean_of_five))
