// Kernels that do nothing but read, copy or multiply and add. Each task has PIECE numbers of the type NUMBER.
// The streaming stores are in assembly, as the intrinsics' header takes longer to compile than the probes to run.
#include <stdint.h>
#if defined __AVX512F__
#define BYTES 64
#elif defined __AVX__
#define BYTES 32
#else
#define BYTES 16
#endif
#if defined __AVX__
#define STREAM(to, v) __asm__ volatile("vmovntps %1, %0" : "=m"(*(to)) : "v"(v))
#elif defined __SSE2__
#define STREAM(to, v) __asm__ volatile("movntps %1, %0" : "=m"(*(to)) : "x"(v))
#else
#define STREAM(to, v) __asm__ volatile("stnp %d1, %d2, [%0]" : : "r"(to), "w"(((halves)(v))[0]), "w"(((halves)(v))[1]) : "memory")
typedef double halves __attribute__((vector_size(16)));
#endif

typedef NUMBER vector __attribute__((vector_size(BYTES)));
enum { LANES = BYTES / sizeof(NUMBER), VECTORS = PIECE / LANES, STREAMS = 4, CHAINS = 12 };

static inline NUMBER total_of(vector sum) {
  NUMBER total = 0;
  for (int lane = 0; lane < LANES; lane++) total += sum[lane];
  return total;
}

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
  ((NUMBER *)args[1])[task] = total_of(sum);
}

// Prefetches the next group of pages side by side, a line of each, for the i-th vector of this group.
enum { LINE = 64 / BYTES, PAGE = 4096 / BYTES };
static inline __attribute__((always_inline)) void prefetch_woven(const vector *x, long i) {
  const long within = i & (STREAMS * PAGE - 1);
#pragma GCC unroll 16
  for (int s = 0; s < STREAMS; s++) __builtin_prefetch(x + i - within + within / STREAMS + (STREAMS + s) * PAGE);
}

void probe_woven_read(void *const *args, int64_t task, void *scratch) {
  const vector *x = args[0];
  vector sums[STREAMS] = {0};
  for (long i = task * VECTORS; i < (task + 1) * VECTORS; i += STREAMS * LINE) {
    prefetch_woven(x, i);
#pragma GCC unroll 16
    for (int j = 0; j < STREAMS * LINE; j++) sums[j % STREAMS] += x[i + j];
  }
  ((NUMBER *)args[1])[task] = total_of(sums[0] + sums[1] + sums[2] + sums[3]);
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

// The streams start at different places in their pages, or some cores would take five times as long.
void probe_streams(void *const *args, int64_t task, void *scratch) {
  enum { PAGES = VECTORS / STREAMS / PAGE, APART = PAGES > 0 ? PAGES * PAGE - PAGE / STREAMS : 0 };
  const vector *x = (const vector *)args[0] + task * VECTORS;
  vector *y = (vector *)args[1] + task * VECTORS;
  for (long i = 0; i < APART; i += LINE)
#pragma GCC unroll 16
    for (int j = 0; j < STREAMS * LINE; j++) {
      const long at = j / LINE * APART + i + j % LINE;
      STREAM(y + at, x[at]);
    }
  for (long i = STREAMS * APART; i < VECTORS; i++) STREAM(y + i, x[i]);
  __sync_synchronize();
}

void probe_woven_stream(void *const *args, int64_t task, void *scratch) {
  const vector *x = args[0];
  vector *y = args[1];
  for (long i = task * VECTORS; i < (task + 1) * VECTORS; i += STREAMS * LINE) {
    prefetch_woven(x, i);
#pragma GCC unroll 16
    for (int j = 0; j < STREAMS * LINE; j++) STREAM(y + i + j, x[i + j]);
  }
  __sync_synchronize();
}

// A copy that takes each element through STEPS multiply-adds which the compiler cannot see are idle.
void probe_peak(void *const *args, int64_t task, void *scratch) {
  const vector *x = (const vector *)args[0] + task * VECTORS;
  vector *y = (vector *)args[1] + task * VECTORS;
  volatile NUMBER hidden_one = 1, hidden_zero = 0;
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

// As many operations on pairs of bf16, where the core has an instruction for that.
void probe_pairs(void *const *args, int64_t task, void *scratch) {
#if defined __AVX512BF16__
  const vector *x = (const vector *)args[0] + task * VECTORS;
  vector *y = (vector *)args[1] + task * VECTORS;
  for (long i = 0; i < VECTORS; i += 2 * CHAINS) {
    vector chains[2 * CHAINS];
#pragma GCC unroll 32
    for (int c = 0; c < 2 * CHAINS; c++) chains[c] = x[i + c];
    for (int step = 0; step < STEPS / 2; step++)
#pragma GCC unroll 32
      for (int c = 0; c < 2 * CHAINS; c++) __asm__ volatile("vdpbf16ps %1, %1, %0" : "+v"(chains[c]) : "v"((vector){0}));
#pragma GCC unroll 32
    for (int c = 0; c < 2 * CHAINS; c++) y[i + c] = chains[c];
  }
#else
  probe_peak(args, task, scratch);
#endif
}
