static void run(const float *restrict x, float *restrict y) {
  for (long i = 0; i < rows; i++, x += cols, y += cols) {
    float top = x[0], total = 0;
    for (long j = 1; j < cols; j++) top = x[j] > top ? x[j] : top;
    for (long j = 0; j < cols; j++) total += y[j] = expf(x[j] - top);
    float scale = 1 / total;
    for (long j = 0; j < cols; j++) y[j] *= scale;
  }
}
