// Calls an export as a C++ program would: on the GPU if nvcc builds this, and otherwise on the CPU. check.py tunes what it needs.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

#include "autotune.h"

using Floats = std::vector<float>;

static autotune_options options;
static int failures;

#ifdef __CUDACC__
#define CALL(name) autotune_##name##_cuda

static void must(cudaError_t error) {
  if (error != cudaSuccess) std::printf("FAILED: %s\n", cudaGetErrorString(error)), std::exit(1);
}
static float *allocate(size_t count) {
  float *memory;
  must(cudaMalloc(&memory, count * sizeof(float)));
  return memory;
}
static void transfer(float *to, const float *from, size_t count) {
  must(cudaMemcpyAsync(to, from, count * sizeof(float), cudaMemcpyDefault, (cudaStream_t)options.stream));
  must(cudaStreamSynchronize((cudaStream_t)options.stream));
}
#else
#define CALL(name) autotune_##name

static float *allocate(size_t count) { return new float[count]; }
static void transfer(float *to, const float *from, size_t count) { std::copy_n(from, count, to); }
#endif

// A tensor on the device, which starts shift elements past an aligned address.
struct Tensor {
  Floats host;
  float *data;
  Tensor(size_t count, int shift) : host(count), data(allocate(count + shift) + shift) {
    for (float &x : host) x = std::rand() % 17 / 8.0f - 1;
    transfer(data, host.data(), count);
  }
  Floats read() const {
    Floats now(host.size());
    transfer(now.data(), data, now.size());
    return now;
  }
};

static void judge(const char *what, const char *kind, autotune_status status, const Tensor &got, const Floats &want) {
  const Floats now = got.read();
  size_t wrong = 0;
  for (size_t i = 0; i < want.size(); i++) wrong += !(std::fabs(now[i] - want[i]) <= 1e-6 + 1e-4 * std::fabs(want[i]));
  const bool right = status == AUTOTUNE_OK && wrong == 0 && std::strncmp(autotune_last_kernel(), kind, std::strlen(kind)) == 0;
  std::printf("%s C++ %s: %zu of %zu wrong, by %s %s\n", right ? "ok     " : "FAILED:", what, wrong, want.size(), autotune_last_kernel(),
              autotune_last_error());
  failures += !right;
}

static void softmax(const char *kind, int rows, int cols, int shift) {
  Tensor x(rows * cols, shift), y(rows * cols, shift);
  Floats want(x.host.size());
  for (int i = 0; i < rows; i++) {
    double total = 0;
    for (int j = 0; j < cols; j++) total += want[i * cols + j] = std::exp(x.host[i * cols + j]);
    for (int j = 0; j < cols; j++) want[i * cols + j] /= total;
  }
  judge("softmax", kind, CALL(softmax)(x.data, y.data, rows, cols, AUTOTUNE_F32, &options), y, want);
}

// The second call finds whatever the first left in scratch memory.
static void sum(const char *kind, int n, int shift) {
  Tensor x(n, shift), y(1, 0);
  float total = 0;
  for (float value : x.host) total += value;
  for (int call = 0; call < 2; call++) judge("sum", kind, CALL(sum)(x.data, y.data, n, AUTOTUNE_F32, &options), y, {total});
}

int main() {
#ifdef __CUDACC__
  cudaStream_t stream;
  must(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  options.stream = stream;
#endif
  softmax("tuned", 256, 1024, 0);
  softmax("tuned", 256, 1024, 1);
  softmax("general", 37, 5001, 0);
  softmax("general", 70001, 3, 3);
  sum("tuned", 1 << 20, 0);
  sum("general", 3000017, 1);
  sum("general", 1, 0);
  return failures != 0;
}
