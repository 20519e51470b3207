static void run(const float *restrict x, float *restrict y) {
  float total = 0;
  for (long i = 0; i < n; i++) total += x[i];
  *y = total;
}
