# the mean of each colour in a batch of channels-last images
n, side = size("n", 16), 224
output("y", input("x", f32, [n, side, side, 3]).mean(axis=(0, 1, 2)))
