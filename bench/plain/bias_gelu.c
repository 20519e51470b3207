static void run(const float *restrict x, const float *restrict bias, float *restrict y) {
  for (long i = 0; i < rows; i++)
    for (long j = 0; j < cols; j++) {
      float v = x[i * cols + j] + bias[j];
      y[i * cols + j] = 0.5f * v * (1 + tanhf(0.7978845608f * (v + 0.044715f * v * v * v)));
    }
}
