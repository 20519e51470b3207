static void run(const float *restrict a, const float *restrict b, float *restrict c) {
  for (long i = 0; i < m; i++)
    for (long j = 0; j < n; j++) {
      float total = 0;
      for (long p = 0; p < k; p++) total += a[i * k + p] * b[p * n + j];
      c[i * n + j] = total;
    }
}
