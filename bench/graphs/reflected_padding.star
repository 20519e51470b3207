# images with three mirrored pixels on each side
n, side = size("n", 64), 256
x = input("x", f32, [n, side, side])
mirror = lambda i: side - 1 - abs(side - 1 - abs(i - 3))
output("y", compute([n, side + 6, side + 6], lambda b, i, j: x[b, mirror(i), mirror(j)]))
