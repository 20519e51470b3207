# sum of the table rows that each bag lists
bags, bag_size = size("bags", 4096), size("bag_size", 32)
rows, cols = size("rows", 100000), size("cols", 64)
t = dtype("dtype", f32)
table = input("table", t, [rows, cols])
indices = input("indices", i64, [bags, bag_size], range=(0, rows))
output("y", compute([bags, cols], lambda b, j: reduce_sum([bag_size], lambda r: table[indices[b, r], j])))
