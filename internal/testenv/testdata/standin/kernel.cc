// One kernel (KERNEL, in the file SOURCE) built for the host against the CUDA shim.
#include <type_traits>
#include <utility>

#include "device.h"

namespace device {
#include SOURCE
#ifdef DYNAMIC_ARENA
__align__(16) unsigned char DYNAMIC_ARENA[256 << 10];
#endif
}  // namespace device

const shim::Kernel kernels[1] = {};
#include "runtime.h"

static void **params;
static int (*isDeviceMemory)(const void *);

template <class T> T param(size_t i) {
  T value = *(T *)params[i];
  if constexpr (std::is_pointer_v<T>) {
    if (!isDeviceMemory((const void *)value)) shim::fail("argument %zu is not device memory", i);
  }
  return value;
}

template <class... T, size_t... I> void call(void (*kernel)(T...), std::index_sequence<I...>) { kernel(param<T>(I)...); }
template <class... T> void call(void (*kernel)(T...)) { call(kernel, std::index_sequence_for<T...>()); }

extern "C" __attribute__((visibility("default"))) void run(const unsigned *shape, void **given, int (*check)(const void *)) {
  using namespace device;
  static const shim::Kernel kernel = {[](const shim::Argument *) { call(KERNEL); }};
  shim::kernel = &kernel, params = given, isDeviceMemory = check;
  gridDim = {shape[0], shape[1], shape[2]}, blockDim = {shape[3], shape[4], shape[5]};
  for (blockIdx.z = 0; blockIdx.z < gridDim.z; blockIdx.z++)
    for (blockIdx.y = 0; blockIdx.y < gridDim.y; blockIdx.y++)
      for (blockIdx.x = 0; blockIdx.x < gridDim.x; blockIdx.x++) shim::runBlock(blockDim.x * blockDim.y * blockDim.z);
}
