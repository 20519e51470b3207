# a matrix for each frequency, where the frequencies lie innermost
modes, batch, channels = size("modes", 1024), size("batch", 32), size("channels", 64)
x, w = input("x", f32, [batch, channels, modes]), input("w", f32, [channels, channels, modes])
output("y", einsum("bix,iox->box", x, w))
