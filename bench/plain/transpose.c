static void run(const float *restrict x, float *restrict y) {
  for (long j = 0; j < cols; j++)
    for (long i = 0; i < rows; i++) y[j * rows + i] = x[i * cols + j];
}
