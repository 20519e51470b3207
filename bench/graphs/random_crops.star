# a square from each image, at a corner that data sets
n, side, crop = size("n", 16), 256, 224
x = input("x", f32, [n, 3, side, side])
top, left = [input(name, i64, [n], range=(0, side - crop + 1)) for name in ["top", "left"]]
output("y", compute([n, 3, crop, crop], lambda b, c, i, j: x[b, c, top[b] + i, left[b] + j]))
