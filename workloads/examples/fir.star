# A handwritten CUDA filter, checked against a tensor expression.
n = size("n", 1 << 24)
x = input("x", f32, [n + 8])
taps = input("taps", f32, [9])
output("y", compute([n], lambda i: reduce_sum([9], lambda t: taps[t] * x[i + t])))

kernel(
    "fir.cu",
    "fir",
    arguments = ["y", x, n],
    constants = [taps],
    knobs = {"block_size_x": [32, 64, 128, 256, 512, 1024], "PER_THREAD": [1, 2, 4, 8, 16], "STAGE": [False, True]},
    default = {"block_size_x": 128},
    constraints = ["not STAGE or (block_size_x * PER_THREAD + 8) * 4 <= 48 * 1024"],
    block = ["block_size_x"],
    grid = ["n / (block_size_x * PER_THREAD)"],
)
