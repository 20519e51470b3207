// What the launchers share. Programs include the header in the folder above, not this one.
#ifndef AUTOTUNE_RUNTIME_H
#define AUTOTUNE_RUNTIME_H

#include <stdbool.h>
#include <stddef.h>

#include "../autotune.h"

#ifdef __cplusplus
extern "C" {
#endif

// A kernel reads a narrow integer from the low bytes of i64.
typedef union {
  void *pointer;
  int64_t i64;
  float f32;
  double f64;
} autotune_Value;

enum { AUTOTUNE_READ = 1, AUTOTUNE_WRITE = 2, AUTOTUNE_SCRATCH = 4, AUTOTUNE_ZEROED = 8 };

// Something that kernels are given. Without flags it is a number.
typedef struct {
  autotune_Value value;
  const char *name;
  int flags;
  int64_t bytes;
  int alignment;
  void *owned;   // scratch, or the aligned copy of a tensor
  void *origin;  // the caller's tensor, while value points to a copy
} autotune_Param;

typedef struct {
  const void *kernel;
  int64_t grid[3], block[3];
  int64_t shared_bytes;  // dynamic shared memory, or on the CPU each thread's scratch
  int count;
  const int *params;
} autotune_Launch;

typedef struct autotune_Call autotune_Call;

// One way to compute a workload.
typedef struct {
  const char *label, *device;
  int arch;  // a compute capability such as 90, or one of the instruction sets below
  bool exact_arch, general;
  int threads;
  int64_t shared_bytes;
  bool (*fits)(const int64_t *size, const autotune_type *type);
  void (*run)(autotune_Call *call, const autotune_Value *argument, const int64_t *size);
} autotune_Variant;

enum { AUTOTUNE_SSE2 = 1, AUTOTUNE_AVX2, AUTOTUNE_AVX512, AUTOTUNE_NEON };

// The operations report failures with autotune_Fail.
typedef struct {
  // More is better, and a negative number means that the variant cannot run here.
  int64_t (*suitability)(autotune_Call *call, const autotune_Variant *variant);
  void *(*allocate)(autotune_Call *call, int64_t bytes, bool zeroed);
  void (*release)(autotune_Call *call, void *memory);
  void (*copy)(autotune_Call *call, void *to, const void *from, int64_t bytes);
  void (*launch)(autotune_Call *call, const autotune_Launch *launch, autotune_Param *params);
} autotune_Device;

extern const autotune_Device autotune_Cpu, autotune_Cuda;

typedef struct {
  const char *name;
  const autotune_Device *device;
  int variant_count, size_count, type_count;
  const autotune_Variant *variants;
  const char *const *settings;  // the names of the sizes, then of the types
} autotune_Function;

struct autotune_Call {
  const autotune_Function *function;
  autotune_options options;
  autotune_status status;
};

// Runs the best variant for the sizes, the types and the device.
autotune_status autotune_Dispatch(const autotune_Function *function, const autotune_Value *arguments, const int64_t *sizes,
                                  const autotune_type *types, const autotune_options *options);

// Keeps the first failure of a call, after which it launches nothing.
void autotune_Fail(autotune_Call *call, autotune_status status, const char *format, ...) __attribute__((format(printf, 3, 4)));

void autotune_CheckScalar(autotune_Call *call, const char *name, double value, double least, double most);
void autotune_CheckIndices(autotune_Call *call, const autotune_Param *indices, autotune_type type, int64_t limit);
autotune_random autotune_Draw(autotune_Call *call);

// Begin checks the tensors and provides memory. End must follow it, also after a failure.
void autotune_Begin(autotune_Call *call, autotune_Param *params, int count);
void autotune_Start(autotune_Call *call, autotune_Param *params, autotune_Launch launch);
void autotune_End(autotune_Call *call, autotune_Param *params, int count);

// Copies a tensor to a variable on the GPU. A null symbol is skipped.
void autotune_FillSymbol(autotune_Call *call, const void *symbol, const autotune_Param *from);

// Products stop growing far above any size that is accepted, so they cannot wrap.
static inline int64_t autotune_Mul(int64_t a, int64_t b) {
  const double product = (double)a * (double)b, most = 72057594037927936.0;
  return product > most ? (int64_t)most : product < -most ? -(int64_t)most : a * b;
}
static inline int64_t autotune_Div(int64_t a, int64_t b) { return b == 0 ? 0 : a / b - (a % b != 0 && (a < 0) != (b < 0)); }
static inline int64_t autotune_Mod(int64_t a, int64_t b) { return b == 0 ? 0 : a - autotune_Div(a, b) * b; }
static inline int64_t autotune_Min(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t autotune_Max(int64_t a, int64_t b) { return a < b ? b : a; }

#ifdef __cplusplus
}
#endif
#endif
