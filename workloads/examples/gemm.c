// c += a * b for square row-major matrices.
//
// Knobs: the loops work on DEPTH rows of b and COLUMNS columns at a time, so that those
// stay in the cache, and each element of b that is loaded serves ROWS rows of c.

static inline int least(int a, int b) { return a < b ? a : b; }

static inline void update(float *restrict c, const float *restrict a, const float *restrict b, int n, int rows, int depth, int columns) {
  for (int k = 0; k < depth; k++)
    for (int j = 0; j < columns; j++)
      for (int i = 0; i < rows; i++) c[i * n + j] += a[i * n + k] * b[k * n + j];
}

void gemm(float *restrict c, const float *restrict a, const float *restrict b, int n) {
  for (int j = 0; j < n; j += COLUMNS)
    for (int k = 0; k < n; k += DEPTH) {
      const int depth = least(DEPTH, n - k), columns = least(COLUMNS, n - j);
      int i = 0;
      for (; i + ROWS <= n; i += ROWS) update(c + i * n + j, a + i * n + k, b + k * n + j, n, ROWS, depth, columns);
      for (; i < n; i++) update(c + i * n + j, a + i * n + k, b + k * n + j, n, 1, depth, columns);
    }
}
