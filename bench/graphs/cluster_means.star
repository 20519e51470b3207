# the mean of the points of each of 16 clusters
n, d, clusters = size("n", 65536), size("d", 64), 16
x, ids = input("x", f32, [n, d]), input("ids", i64, [n], range=(0, clusters))
sums = compute([clusters, d], lambda v, c: reduce_sum([n], lambda i: where(ids[i] == v, x[i, c], 0)))
output("y", sums / compute([clusters, 1], lambda v, c: reduce_sum([n], lambda i: ids[i] == v)))
