# squared errors, with a weight for each column
rows, cols = size("rows", 4096), size("cols", 1000)
error = input("x", f32, [rows, cols]) - input("target", f32, [rows, cols])
output("loss", (input("w", f32, [cols], range=(0, 1)) * error * error).sum())
