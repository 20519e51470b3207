# a group norm of channels-last images, in 32 groups
n, side, channels = size("n", 4), size("side", 64), 128
x = input("x", f32, [n, side, side, channels]).reshape(n, side * side, 32, channels // 32)
centred = x - x.mean(axis=(1, 3), keepdims=True)
normal = (centred * rsqrt((centred * centred).mean(axis=(1, 3), keepdims=True) + 1e-5)).reshape(n, side, side, channels)
output("y", normal * input("gain", f32, [channels]) + input("bias", f32, [channels]))
