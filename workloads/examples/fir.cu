// A finite impulse response filter: y[i] is the sum over t of taps[t] * x[i + t].
//
// Knobs: block_size_x threads compute PER_THREAD results each, from a window of x
// that STAGE keeps in shared memory.

#define TAPS 9
#define RESULTS (block_size_x * PER_THREAD)

__constant__ float taps[TAPS];

__global__ void fir(float *y, const float *x, int n) {
  const int first = blockIdx.x * RESULTS;
#if STAGE
  __shared__ float window[RESULTS + TAPS - 1];
  for (int i = threadIdx.x; i < RESULTS + TAPS - 1 && first + i < n + TAPS - 1; i += block_size_x)
    window[i] = x[first + i];
  __syncthreads();
#else
  const float *window = x + first;
#endif
#pragma unroll
  for (int step = 0; step < PER_THREAD; step++) {
    const int i = step * block_size_x + threadIdx.x;
    if (first + i >= n) return;
    float sum = 0;
#pragma unroll
    for (int t = 0; t < TAPS; t++) sum += taps[t] * window[i + t];
    y[first + i] = sum;
  }
}
