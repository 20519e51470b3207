# the median of each 3 × 3 bytes, from the least, middle and greatest of their rows
h, w = size("h", 2048), size("w", 2048)
x = input("x", u8, [h, w])
least = lambda a, b, c: minimum(minimum(a, b), c)
greatest = lambda a, b, c: maximum(maximum(a, b), c)
middle = lambda a, b, c: maximum(minimum(a, b), minimum(maximum(a, b), c))

def median(i, j):
    of_rows = lambda pick: [pick(x[i + r, j], x[i + r, j + 1], x[i + r, j + 2]) for r in range(3)]
    return middle(greatest(*of_rows(least)), middle(*of_rows(middle)), least(*of_rows(greatest)))

output("y", compute([h - 2, w - 2], median))
