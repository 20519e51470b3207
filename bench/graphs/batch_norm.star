# a batch norm in training, without its running statistics
n, channels, side = size("n", 16), size("channels", 64), size("side", 56)
x = input("x", f32, [n, channels, side, side])
gain, bias = input("gain", f32, [channels]), input("bias", f32, [channels])
centred = x - x.mean(axis=(0, 2, 3), keepdims=True)
normal = centred * rsqrt((centred * centred).mean(axis=(0, 2, 3), keepdims=True) + 1e-5)
output("y", normal * gain.reshape(channels, 1, 1) + bias.reshape(channels, 1, 1))
