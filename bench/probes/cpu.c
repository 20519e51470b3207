// Kernels that do nothing but read, copy or multiply and add. Each task has PIECE floats.
#include <stdint.h>
#if defined __AVX512F__
#define BYTES 64
#define STREAM(to, v) _mm512_stream_ps((float *)(to), v)
#elif defined __AVX__
#define BYTES 32
#define STREAM(to, v) _mm256_stream_ps((float *)(to), v)
#elif defined __SSE2__
#define BYTES 16
#define STREAM(to, v) _mm_stream_ps((float *)(to), v)
#else
#define BYTES 16
#define STREAM(to, v) __asm__ volatile("stnp %d1, %d2, [%0]" : : "r"(to), "w"(vget_low_f32(v)), "w"(vget_high_f32(v)) : "memory")
#endif
#ifdef __x86_64__
#include <immintrin.h>
#else
#include <arm_neon.h>
#endif

typedef float vector __attribute__((vector_size(BYTES)));
enum { LANES = BYTES / 4, VECTORS = PIECE / LANES, STREAMS = 4, CHAINS = 12 };

// Several streams keep more cache misses in flight than one.
void probe_read(void *const *args, int64_t task, void *scratch) {
  const vector *x = (const vector *)args[0] + task * VECTORS;
  vector sums[STREAMS][2] = {0};
  for (long i = 0; i < VECTORS / STREAMS; i += 2)
#pragma GCC unroll 16
    for (int s = 0; s < STREAMS; s++) {
      sums[s][0] += x[s * (VECTORS / STREAMS) + i];
      sums[s][1] += x[s * (VECTORS / STREAMS) + i + 1];
    }
  vector sum = {0};
#pragma GCC unroll 16
  for (int s = 0; s < STREAMS; s++) sum += sums[s][0] + sums[s][1];
  float total = 0;
  for (int lane = 0; lane < LANES; lane++) total += sum[lane];
  ((float *)args[1])[task] = total;
}

void probe_copy(void *const *args, int64_t task, void *scratch) {
  const vector *x = (const vector *)args[0] + task * VECTORS;
  volatile vector *y = (vector *)args[1] + task * VECTORS;  // or the loop becomes a memcpy, which may stream
#pragma GCC unroll 4
  for (long i = 0; i < VECTORS; i++) y[i] = x[i];
}

void probe_stream(void *const *args, int64_t task, void *scratch) {
  const vector *x = (const vector *)args[0] + task * VECTORS;
  vector *y = (vector *)args[1] + task * VECTORS;
#pragma GCC unroll 4
  for (long i = 0; i < VECTORS; i++) STREAM(y + i, x[i]);
  __sync_synchronize();
}

// A copy that takes each element through STEPS multiply-adds which the compiler cannot see are idle.
void probe_peak(void *const *args, int64_t task, void *scratch) {
  const vector *x = (const vector *)args[0] + task * VECTORS;
  vector *y = (vector *)args[1] + task * VECTORS;
  volatile float hidden_one = 1, hidden_zero = 0;
  const vector one = hidden_one - (vector){0}, zero = hidden_zero - (vector){0};
  for (long i = 0; i < VECTORS; i += CHAINS) {
    vector chains[CHAINS];
#pragma GCC unroll 16
    for (int c = 0; c < CHAINS; c++) chains[c] = x[i + c];
    for (int step = 0; step < STEPS; step++)
#pragma GCC unroll 16
      for (int c = 0; c < CHAINS; c++) chains[c] = chains[c] * one + zero;
#pragma GCC unroll 16
    for (int c = 0; c < CHAINS; c++) y[i + c] = chains[c];
  }
}
