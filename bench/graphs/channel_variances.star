# the variance of each colour in a batch of channels-last images
n, side = size("n", 16), 224
output("y", input("x", f32, [n, side, side, 3]).var(axis=(0, 1, 2)))
