// A copy with one 128-bit load and store for each thread.
struct __align__(16) Four { float x, y, z, w; };

extern "C" __global__ void probe_copy(const Four *__restrict__ from, Four *__restrict__ to) {
  const long long i = (long long)blockIdx.x * blockDim.x + threadIdx.x;
  to[i] = from[i];
}
