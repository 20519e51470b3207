// As much of CUDA as generated kernels use. It includes no header, so that a kernel cannot lean on one either.

#define __global__
#define __device__
#define __shared__
#define __forceinline__ inline
#define __launch_bounds__(threads)
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __syncthreads() shim::barrier(__LINE__)

namespace shim {

[[noreturn]] void fail(const char *format, ...);
void barrier(int line);
unsigned long long shuffle(unsigned members, unsigned long long value, int partner);

void copyAsync(void *to, const void *from, int bytes, bool present);
void commitCopies();
void awaitCopies(int pending);
void loadMatrices(unsigned short *fragment, const unsigned short *row, bool transposed);
void multiplyTF32(float *sums, const unsigned *left, const unsigned *right);
void multiplyMatrices(float *sums, const unsigned short *left, const unsigned short *right, float (*widen)(unsigned short));
void multiplyBytes(int *sums, const void *left, const void *right, bool leftSigned, bool rightSigned);
void multiplyDoubles(double *sums, const double *left, const double *right);

unsigned sharedAddress(const void *p);
void startProducts(float *sums, int columns, unsigned long long left, unsigned long long right, bool leftTransposed, bool rightTransposed,
                   float (*widen)(unsigned short));
void startTF32(float *sums, int columns, const float *left, unsigned long long right, bool first);
void startWeighing(float *sums, int columns, const unsigned short *left, unsigned long long right, bool transposed, float (*widen)(unsigned short));
void startBytes(int *sums, int columns, unsigned long long left, unsigned long long right, bool leftSigned, bool rightSigned);
void commitProducts();
void awaitProducts(int pending);

// Argument is a tensor or a scalar, and turns into whichever the kernel declares.
struct Argument {
  void *data;
  long long bytes;
  bool scalar;

  template <class T> operator T *() const {
    if (scalar) fail("the kernel takes a pointer where the program passes a scalar");
    return (T *)data;
  }
  template <class T> operator T() const {
    if (!scalar || bytes != sizeof(T)) fail("the kernel takes a scalar of %d bytes, which the program does not pass", (int)sizeof(T));
    return *(T *)data;
  }
};

struct Kernel {
  void (*run)(const Argument *);
  unsigned char *shared;
  long long sharedBytes;
};

}  // namespace shim

namespace device {

// Copying is spelled out, as clang checks the alignment of no implicit copy.
template <int count> struct __align__(4 * count) Words {
  unsigned words[count];
  Words() = default;
  Words(const Words &other) { *this = other; }
  void operator=(const Words &other) { __builtin_memcpy(words, other.words, sizeof words); }
};
using uint2 = Words<2>;
using uint4 = Words<4>;

struct { unsigned x, y, z; } threadIdx, blockIdx, blockDim, gridDim;

#define UNARY(name) \
  inline float name##f(float x) { return __builtin_##name##f(x); } \
  inline double name(double x) { return __builtin_##name(x); }
#define BINARY(name) \
  inline float name##f(float x, float y) { return __builtin_##name##f(x, y); } \
  inline double name(double x, double y) { return __builtin_##name(x, y); }
UNARY(fabs) UNARY(floor) UNARY(exp) UNARY(exp2) UNARY(log) UNARY(sqrt) UNARY(tanh) UNARY(erf) UNARY(sin) UNARY(cos)
inline float fmaf(float a, float b, float c) { return (double)a * b + c; }
inline float __saturatef(float x) { return x > 1 ? 1 : x > 0 ? x : 0; }
BINARY(pow) BINARY(fmod) BINARY(copysign)
#undef UNARY
#undef BINARY

inline float rsqrtf(float x) { return 1 / sqrtf(x); }
inline double rsqrt(double x) { return 1 / sqrt(x); }
inline float __fsub_rn(float a, float b) { const volatile float rounded = a; return rounded - b; }
inline float __fmul_rz(float a, float b) {
  const float nearest = a * b;
  return __builtin_fabs(nearest) > __builtin_fabs((double)a * b) ? __builtin_nextafterf(nearest, 0) : nearest;
}
inline double __dsub_rn(double a, double b) { const volatile double rounded = a; return rounded - b; }
inline void memcpy(void *to, const void *from, unsigned long bytes) { __builtin_memcpy(to, from, bytes); }

// Threads take turns, and only at barriers and shuffles, so these need no more.
inline void __threadfence() {}
template <class T> T atomicAdd(T *p, T value) { const T old = *p; *p = old + value; return old; }
inline int atomicAdd(int *p, int value) { return atomicAdd((unsigned *)p, (unsigned)value); }

template <class T> T __shfl_xor_sync(unsigned members, T value, int partner) {
  static_assert(sizeof(T) == 4 || sizeof(T) == 8, "CUDA shuffles 4 or 8 bytes");
  unsigned long long bits = 0;
  memcpy(&bits, &value, sizeof value);
  bits = shim::shuffle(members, bits, partner);
  memcpy(&value, &bits, sizeof value);
  return value;
}

}  // namespace device
