static void run(float a, const float *restrict x, const float *restrict y, float *restrict z) {
  for (long i = 0; i < n; i++) z[i] = a * x[i] + y[i];
}
