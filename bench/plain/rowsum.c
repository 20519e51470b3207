static void run(const float *restrict x, float *restrict y) {
  for (long i = 0; i < rows; i++) {
    float total = 0;
    for (long j = 0; j < cols; j++) total += x[i * cols + j];
    y[i] = total;
  }
}
