# a group norm of channels-first images, in 32 groups, and then a SiLU
n, channels, side = size("n", 16), 256, 32
x = input("x", f32, [n, channels, side, side])
groups = x.reshape(n, 32, channels // 32 * side * side)
centred = groups - groups.mean(axis=-1, keepdims=True)
normal = (centred * rsqrt((centred * centred).mean(axis=-1, keepdims=True) + 1e-5)).reshape(x.shape)
y = normal * input("gain", f32, [channels]).reshape(-1, 1, 1) + input("bias", f32, [channels]).reshape(-1, 1, 1)
output("y", y * sigmoid(y))
