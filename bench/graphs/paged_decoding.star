# attention in bf16 with one query for each head, where four heads share a cache of pages, and each sequence has its own length
batch, groups, pages, d = size("batch", 4), size("groups", 4), size("pages", 128), size("d", 128)
n = pages * 16
q = input("q", bf16, [batch, groups, 4, d])
pools = [input(name, bf16, [batch * pages, groups, 16, d]) for name in ["k", "v"]]
table, length = input("table", i64, [batch, pages], range=(0, batch * pages)), input("length", i64, [batch], range=(n // 2, n))
def rows(pool):
    return compute([batch, groups, n, d], lambda b, g, j, c: pool[table[b, j // 16], g, j % 16, c])
product = matmul(q, rows(pools[0]).transpose(0, 1, 3, 2)) * (1 / sqrt(d))
s = compute(product.shape, lambda b, g, h, j: where(j < length[b], product[b, g, h, j], -inf))
e = exp(s - s.max(axis=-1, keepdims=True))
output("y", matmul(e / e.sum(axis=-1, keepdims=True), rows(pools[1])))
