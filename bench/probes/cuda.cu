// A copy with one 128-bit load and store for each thread.
extern "C" __global__ void probe_copy(const float4 *__restrict__ x, float4 *__restrict__ y) {
  const long long i = (long long)blockIdx.x * blockDim.x + threadIdx.x;
  y[i] = x[i];
}
