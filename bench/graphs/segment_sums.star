# the sums of runs of 1 to 127 rows, which data sets
segments, d = size("segments", 1024), size("d", 64)
x, shift = input("x", f32, [64 * (segments + 1), d]), input("shift", i32, [segments + 1], range=(0, 64))
start = compute([segments + 1], lambda s: 64 * s + shift[s])
output("y", compute([segments, d], lambda s, c: reduce_sum([x.shape[0]], lambda j: where((start[s] <= j) & (j < start[s + 1]), x[j, c], 0))))
