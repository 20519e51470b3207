// The current GPU as a device. Everything is queued on the caller's stream, and nothing waits for it.
#include <cuda_runtime.h>
#include <string.h>

#include <map>
#include <mutex>
#include <vector>

#include "../runtime.h"

namespace {

struct Gpu {
  cudaDeviceProp properties;
  cudaMemPool_t pool;  // null until scratch is needed
};

std::mutex gpus_mutex;
std::map<int, Gpu> gpus;

bool succeeds(autotune_Call *call, cudaError_t error, const char *doing) {
  if (error != cudaSuccess)
    autotune_Fail(call, error == cudaErrorMemoryAllocation ? AUTOTUNE_NO_MEMORY : AUTOTUNE_DEVICE_ERROR, "%s: %s", doing,
                  cudaGetErrorString(error));
  return error == cudaSuccess;
}

cudaStream_t stream_of(const autotune_Call *call) { return static_cast<cudaStream_t>(call->options.stream); }

// The default pool gives its memory back at every synchronisation, and the next call would wait for more.
cudaError_t make_pool(cudaMemPool_t *pool, int ordinal) {
  cudaMemPoolProps wanted = {};
  wanted.allocType = cudaMemAllocationTypePinned;
  wanted.location.type = cudaMemLocationTypeDevice;
  wanted.location.id = ordinal;
  uint64_t kept_bytes = 1 << 30;
  cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;  // the first call may come while a graph is captured
  cudaThreadExchangeStreamCaptureMode(&mode);
  cudaError_t error = cudaMemPoolCreate(pool, &wanted);
  if (error == cudaSuccess) error = cudaMemPoolSetAttribute(*pool, cudaMemPoolAttrReleaseThreshold, &kept_bytes);
  cudaThreadExchangeStreamCaptureMode(&mode);
  return error;
}

const Gpu *current_gpu(autotune_Call *call, bool with_pool) {
  int ordinal;
  if (!succeeds(call, cudaGetDevice(&ordinal), "finding the GPU")) return nullptr;
  std::lock_guard<std::mutex> lock(gpus_mutex);
  Gpu &gpu = gpus[ordinal];
  if (!gpu.properties.major && !succeeds(call, cudaGetDeviceProperties(&gpu.properties, ordinal), "describing the GPU")) return nullptr;
  if (with_pool && !gpu.pool && !succeeds(call, make_pool(&gpu.pool, ordinal), "making a pool for scratch")) return nullptr;
  return &gpu;
}

int64_t suitability(autotune_Call *call, const autotune_Variant *v) {
  const Gpu *gpu = current_gpu(call, false);
  if (!gpu) return -1;
  const int arch = gpu->properties.major * 10 + gpu->properties.minor;
  if (v->arch > arch || (v->exact_arch && v->arch != arch) || v->shared_bytes > (int64_t)gpu->properties.sharedMemPerBlockOptin) return -1;
  return 2 * v->arch + (strcmp(v->device, gpu->properties.name) == 0);
}

void *allocate(autotune_Call *call, int64_t bytes, bool zeroed) {
  const Gpu *gpu = current_gpu(call, true);
  void *memory = nullptr;
  if (!gpu || !succeeds(call, cudaMallocFromPoolAsync(&memory, bytes, gpu->pool, stream_of(call)), "allocating scratch")) return nullptr;
  if (zeroed) succeeds(call, cudaMemsetAsync(memory, 0, bytes, stream_of(call)), "clearing scratch");
  return memory;
}

void release(autotune_Call *call, void *memory) { succeeds(call, cudaFreeAsync(memory, stream_of(call)), "freeing scratch"); }

void copy(autotune_Call *call, void *to, const void *from, int64_t bytes) {
  succeeds(call, cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream_of(call)), "copying a misaligned tensor");
}

void launch(autotune_Call *call, const autotune_Launch *l, autotune_Param *params) {
  std::vector<void *> args(l->count);
  for (int i = 0; i < l->count; i++) args[i] = &params[l->params[i]].value;
  if (l->grid[0] > INT32_MAX || l->grid[1] > INT32_MAX || l->grid[2] > INT32_MAX)
    return autotune_Fail(call, AUTOTUNE_NO_KERNEL, "these sizes need more blocks than a grid has: tune them, and export again");
  if (l->shared_bytes > 0 &&
      !succeeds(call, cudaFuncSetAttribute(l->kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, (int)l->shared_bytes), "reserving shared memory"))
    return;
  const dim3 grid(l->grid[0], l->grid[1], l->grid[2]), block(l->block[0], l->block[1], l->block[2]);
  succeeds(call, cudaLaunchKernel(l->kernel, grid, block, args.data(), l->shared_bytes, stream_of(call)), "launching a kernel");
}

}  // namespace

void autotune_FillSymbol(autotune_Call *call, const void *symbol, const autotune_Param *from) {
  if (symbol && call->status == AUTOTUNE_OK)
    succeeds(call, cudaMemcpyToSymbolAsync(symbol, from->value.pointer, from->bytes, 0, cudaMemcpyDefault, stream_of(call)), from->name);
}

const autotune_Device autotune_Cuda = {suitability, allocate, release, copy, launch};
