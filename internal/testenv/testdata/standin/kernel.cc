// One kernel (KERNEL, in the file SOURCE) built for the host against the CUDA shim.
#include "device.h"

// Handwritten kernels declare shared memory inside functions. This makes it static there, and goes with extern too.
#undef __shared__
#define __shared__ thread_local
#define __constant__ __attribute__((visibility("default")))

namespace device {
#include SOURCE
#ifdef DYNAMIC_ARENA
__shared__ __align__(16) unsigned char DYNAMIC_ARENA[256 << 10];
#endif
}  // namespace device

const shim::Kernel kernels[1] = {};
#include "runtime.h"

static void **params;
static int (*isDeviceMemory)(const void *);

template <class T> void check(T) {}
template <class T> void check(T *pointer) {
  if (!isDeviceMemory((const void *)pointer)) shim::fail("an argument is not device memory");
}

// Takes one more argument from params at each level, since the standard headers are slow to compile.
template <class... Rest> struct Unpack {
  template <class F, class... Done> static void call(F kernel, Done... done) { kernel(done...); }
};
template <class T, class... Rest> struct Unpack<T, Rest...> {
  template <class F, class... Done> static void call(F kernel, Done... done) {
    T value = *(T *)params[sizeof...(Done)];
    check(value);
    Unpack<Rest...>::call(kernel, done..., value);
  }
};
template <class... T> void call(void (*kernel)(T...)) { Unpack<T...>::call(kernel); }

template <class... T> constexpr int count(void (*)(T...)) { return sizeof...(T); }
namespace device {
extern "C" __attribute__((visibility("default"))) const int parameter_count = count(KERNEL);
}

extern "C" __attribute__((visibility("default"))) void run(const unsigned *shape, void **given, int (*onDevice)(const void *)) {
  using namespace device;
  static const shim::Kernel kernel = {[](const shim::Argument *) { call(KERNEL); }};
  shim::kernel = &kernel, params = given, isDeviceMemory = onDevice;
  gridDim = {shape[0], shape[1], shape[2]}, blockDim = {shape[3], shape[4], shape[5]};
  for (blockIdx.z = 0; blockIdx.z < gridDim.z; blockIdx.z++)
    for (blockIdx.y = 0; blockIdx.y < gridDim.y; blockIdx.y++)
      for (blockIdx.x = 0; blockIdx.x < gridDim.x; blockIdx.x++) shim::runBlock(blockDim.x * blockDim.y * blockDim.z);
}
