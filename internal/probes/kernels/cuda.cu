// Kernels that do nothing but read, copy or multiply and add. The stand-in driver runs this text on the host.
struct __align__(16) Four { float x, y, z, w; };

__device__ long long thread() { return (long long)blockIdx.x * blockDim.x + threadIdx.x; }

// A copy with one 128-bit load and store for each thread.
extern "C" __global__ void probe_copy(const Four *__restrict__ from, Four *__restrict__ to) { to[thread()] = from[thread()]; }

// The probes below store their result only if it is 1, which it never is, so that the compiler must work it out.

extern "C" __global__ void probe_read(const Four *__restrict__ from, float *__restrict__ to) {
  from += (long long)blockIdx.x * blockDim.x * LOADS + threadIdx.x;
  float sum = 0;
#pragma unroll
  for (int i = 0; i < LOADS; i++) {
    const Four four = from[i * BLOCK];
    sum += four.x + four.y + four.z + four.w;
  }
  if (sum == 1) *to = sum;
}

extern "C" __global__ void probe_peak(const NUMBER *__restrict__ from, NUMBER *__restrict__ to) {
#ifdef __CUDA_ARCH__
  const NUMBER factor = from[threadIdx.x + CHAINS];
  NUMBER chains[CHAINS], sum = 0;
  for (int c = 0; c < CHAINS; c++) chains[c] = from[threadIdx.x + c];
#pragma unroll 32
  for (int step = 0; step < STEPS; step++)
#pragma unroll
    for (int c = 0; c < CHAINS; c++) chains[c] = chains[c] * factor + factor;
  for (int c = 0; c < CHAINS; c++) sum += chains[c];
  if (sum == 1) *to = sum;
#endif
}

#define MMA(shape, type) \
  asm volatile("mma.sync.aligned." shape ".row.col.f32." type "." type ".f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
               : "+f"(sums[c][0]), "+f"(sums[c][1]), "+f"(sums[c][2]), "+f"(sums[c][3]) \
               : "r"(operands[0]), "r"(operands[1]), "r"(operands[2]), "r"(operands[3]), "r"(operands[4]), "r"(operands[5]))

template <bool tf32> __device__ void multiply(const unsigned *__restrict__ from, float *__restrict__ to) {
#if __CUDA_ARCH__ >= 800
  const unsigned *a = from + threadIdx.x, operands[6] = {a[0], a[1], a[2], a[3], a[4], a[5]};
  float sums[CHAINS][4], sum = 0;
  for (int i = 0; i < 4 * CHAINS; i++) sums[i / 4][i % 4] = a[i];
#pragma unroll 4
  for (int step = 0; step < STEPS; step++)
#pragma unroll
    for (int c = 0; c < CHAINS; c++)
      if (tf32) MMA("m16n8k8", "tf32");
      else MMA("m16n8k16", "f16");
  for (int i = 0; i < 4 * CHAINS; i++) sum += sums[i / 4][i % 4];
  if (sum == 1) *to = sum;
#endif
}

extern "C" __global__ void probe_mma(const unsigned *__restrict__ from, float *__restrict__ to) { multiply<false>(from, to); }

extern "C" __global__ void probe_tf32(const unsigned *__restrict__ from, float *__restrict__ to) { multiply<true>(from, to); }

#define EIGHT(s) "+f"((s)[0]), "+f"((s)[1]), "+f"((s)[2]), "+f"((s)[3]), "+f"((s)[4]), "+f"((s)[5]), "+f"((s)[6]), "+f"((s)[7])
#define WGMMA(kind, transposed)                                                                                       \
  asm volatile("{ .reg .pred add; setp.eq.b32 add, 0, 0; wgmma.mma_async.sync.aligned.m64n64" kind                    \
               " {%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, %16, %17, %18, %19, %20, %21, " \
               "%22, %23, %24, %25, %26, %27, %28, %29, %30, %31}, {%32, %33, %34, %35}, %36, add, 1, 1" transposed "; }" \
               : EIGHT(sums), EIGHT(sums + 8), EIGHT(sums + 16), EIGHT(sums + 24)                                     \
               : "r"(operands[0]), "r"(operands[1]), "r"(operands[2]), "r"(operands[3]), "l"(descriptor))

// Hopper reaches its peak only with four warps to an instruction, and one operand in shared memory.
template <bool tf32> __device__ __forceinline__ void multiplyInGroups(const unsigned *__restrict__ from, float *__restrict__ to) {
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
  __shared__ __align__(128) unsigned tile[64 * 16 / 2];
  for (int i = threadIdx.x; i < 64 * 16 / 2; i += BLOCK) tile[i] = from[i];
  asm volatile("fence.proxy.async;" : : : "memory");
  __syncthreads();
  // The address, and the strides between the tile's 8 x 8 matrices along each axis, all in units of 16 bytes.
  const unsigned long long descriptor = (__cvta_generic_to_shared(tile) >> 4 & 0x3fff) | 8ull << 16 | 16ull << 32;
  const unsigned *a = from + threadIdx.x, operands[4] = {a[0], a[1], a[2], a[3]};
  float sums[32] = {}, sum = 0;
  for (int step = 0; step < STEPS; step++) {
    asm volatile("wgmma.fence.sync.aligned;" : EIGHT(sums), EIGHT(sums + 8), EIGHT(sums + 16), EIGHT(sums + 24) : : "memory");
#pragma unroll
    for (int c = 0; c < CHAINS; c++) {
      if (tf32) WGMMA("k8.f32.tf32.tf32", "");
      else WGMMA("k16.f32.f16.f16", ", 0");
    }
    asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;"
                 : EIGHT(sums), EIGHT(sums + 8), EIGHT(sums + 16), EIGHT(sums + 24) : : "memory");
  }
  for (int i = 0; i < 32; i++) sum += sums[i];
  if (sum == 1) *to = sum;
#endif
}

extern "C" __global__ void probe_wgmma(const unsigned *__restrict__ from, float *__restrict__ to) { multiplyInGroups<false>(from, to); }
extern "C" __global__ void probe_wgmma_tf32(const unsigned *__restrict__ from, float *__restrict__ to) { multiplyInGroups<true>(from, to); }
