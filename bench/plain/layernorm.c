static void run(const float *restrict x, const float *restrict gain, const float *restrict bias, float *restrict y) {
  for (long i = 0; i < rows; i++, x += cols, y += cols) {
    float total = 0, squares = 0;
    for (long j = 0; j < cols; j++) total += x[j];
    float mean = total / cols;
    for (long j = 0; j < cols; j++) squares += (x[j] - mean) * (x[j] - mean);
    float scale = 1 / sqrtf(squares / cols + 1e-5f);
    for (long j = 0; j < cols; j++) y[j] = (x[j] - mean) * scale * gain[j] + bias[j];
  }
}
