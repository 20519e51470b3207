# each row replaced by the nearest of a codebook's
n, codes, d = size("n", 8192), size("codes", 512), size("d", 64)
x, book = input("x", f32, [n, d]), input("book", f32, [codes, d])
distance = (book * book).sum(axis=1) - 2 * matmul(x, book.T)
least = distance.min(axis=1)
code = compute([n], lambda i: reduce_min([codes], lambda j: where(distance[i, j] == least[i], j, codes - 1)))
output("y", compute([n, d], lambda i, c: book[code[i], c]))
