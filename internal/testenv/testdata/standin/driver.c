// A stand-in for libcuda, for tests. It is compiled against the real cuda.h, whose
// macros pick the symbols' names and whose prototypes check the definitions. Kernels
// run on the host, at once, so its times mean nothing.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>

#include "rules.h"
#include "source.h"

enum { STATIC_SHARED = 48 << 10, OPT_IN_SHARED = 200 << 10, QUEUE_DEPTH = 160 };
static long synchronizations;
static int queued_behind_gate;

// As with the real driver, the ordinals close up over a device that is gone.
CUresult cuInit(unsigned flags) {
  TRACED("");
  REQUIRE(flags == 0 && !initialized, CUDA_ERROR_INVALID_VALUE);
  for (int device = 0; device < setting("AUTOTUNE_STANDIN_DEVICES", 1); device++)
    if (!device_is("lost", device)) devices[device_count++] = device;
  initialized = 1;
  return device_count ? 0 : CUDA_ERROR_NO_DEVICE;
}

CUresult cuDriverGetVersion(int *version) { TRACED(""); *version = setting("AUTOTUNE_STANDIN_VERSION", 13000); return 0; }
CUresult cuGetErrorString(CUresult status, const char **text) { TRACED(""); *text = "an error of the stand-in"; return 0; }

CUresult cuGetErrorName(CUresult status, const char **name) {
  TRACED("");
#define NAMED(code) case code: *name = #code; return 0;
  switch (status) {
    NAMED(CUDA_ERROR_OUT_OF_MEMORY) NAMED(CUDA_ERROR_NO_DEVICE) NAMED(CUDA_ERROR_ILLEGAL_ADDRESS) NAMED(CUDA_ERROR_NOT_FOUND)
    NAMED(CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES) NAMED(CUDA_ERROR_ECC_UNCORRECTABLE) NAMED(CUDA_ERROR_UNKNOWN)
    default: *name = NULL; return CUDA_ERROR_INVALID_VALUE;
  }
}

CUresult cuDeviceGetCount(int *count) {
  TRACED("");
  REQUIRE(initialized, CUDA_ERROR_NOT_INITIALIZED);
  *count = device_count;
  return 0;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal) { DEVICE_CALL(ordinal); *device = ordinal; return 0; }
CUresult cuDeviceGetUuid_v2(CUuuid *uuid, CUdevice device) { DEVICE_CALL(device); memset(uuid, devices[device], sizeof *uuid); return 0; }

CUresult cuDeviceGetName(char *name, int room, CUdevice device) {
  DEVICE_CALL(device);
  snprintf(name, room, "Stand-in driver for tests (not a GPU)");
  return 0;
}

// Unlike any real part's, so that a test can tell that they were read.
CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device) {
  DEVICE_CALL(device);
#define IS(name, amount) case CU_DEVICE_ATTRIBUTE_##name: *value = amount; return 0;
  switch (attribute) {
    IS(COMPUTE_CAPABILITY_MAJOR, 9) IS(COMPUTE_CAPABILITY_MINOR, 0) IS(MULTIPROCESSOR_COUNT, 3) IS(L2_CACHE_SIZE, 1 << 20)
    IS(MAX_THREADS_PER_BLOCK, 1024) IS(MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, OPT_IN_SHARED)
    IS(MAX_BLOCK_DIM_X, 1024) IS(MAX_BLOCK_DIM_Y, 512) IS(MAX_BLOCK_DIM_Z, 64)
    IS(MAX_GRID_DIM_X, 2147483647) IS(MAX_GRID_DIM_Y, 65535) IS(MAX_GRID_DIM_Z, 65534)
    default: REQUIRE(!"a known attribute", CUDA_ERROR_INVALID_VALUE);
  }
  return 0;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
  DEVICE_CALL(device);
  own_device = devices[device];
  retained++;
  *context = (CUcontext)&retained;
  return 0;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
  DEVICE_CALL(device);
  REQUIRE(retained-- > 0, CUDA_ERROR_INVALID_CONTEXT);
  for (struct resource *r = resources; r < resources + resource_count && !sticky; r++)
    if (r->kind != FREED && r->kind != FUNCTION) trace("LEAK of a resource of kind %d", r->kind);
  return 0;
}

CUresult cuCtxSetCurrent(CUcontext context) {
  TRACED("");
  REQUIRE(retained && context == (CUcontext)&retained, CUDA_ERROR_INVALID_CONTEXT);
  context_is_current = 1;
  return 0;
}

// Shared, because kernels run in forked processes. It starts as rubbish, like the real thing.
static char *allocate(enum kind kind, size_t bytes) {
  char *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) abort();
  create((struct resource){.kind = kind, .memory = memory, .bytes = bytes});
  return memset(memory, 0x5c, bytes);
}

static CUresult deallocate(struct resource *r, void *memory) {
  REQUIRE(r && r->memory == memory, CUDA_ERROR_INVALID_VALUE);
  r->kind = FREED;
  return munmap(r->memory, r->bytes);
}

static size_t total_memory(void) { return (size_t)setting("AUTOTUNE_STANDIN_MIB", 1024) << 20; }
static size_t free_memory(void) { return device_is("full", own_device) ? 0 : total_memory(); }

CUresult cuMemGetInfo(size_t *free, size_t *total) { QUEUED_CALL(""); *free = free_memory(), *total = total_memory(); return 0; }

CUresult cuMemAlloc(CUdeviceptr *memory, size_t bytes) {
  WAITING_CALL();
  REQUIRE(bytes > 0, CUDA_ERROR_INVALID_VALUE);
  if (bytes > free_memory()) return CUDA_ERROR_OUT_OF_MEMORY;
  *memory = (CUdeviceptr)allocate(DEVICE_MEMORY, bytes);
  return 0;
}

CUresult cuMemFree(CUdeviceptr memory) { WAITING_CALL(); return deallocate(holding(DEVICE_MEMORY, (void *)memory, 1), (void *)memory); }

CUresult cuMemHostAlloc(void **memory, size_t bytes, unsigned flags) {
  WAITING_CALL();
  *memory = allocate(flags == CU_MEMHOSTALLOC_DEVICEMAP ? MAPPED_MEMORY : HOST_MEMORY, bytes);
  return 0;
}

CUresult cuMemFreeHost(void *memory) {
  WAITING_CALL();
  return deallocate(holding(HOST_MEMORY, memory, 1) ?: holding(MAPPED_MEMORY, memory, 1), memory);
}

CUresult cuMemHostGetDevicePointer(CUdeviceptr *address, void *memory, unsigned flags) {
  QUEUED_CALL("");
  REQUIRE(flags == 0 && holding(MAPPED_MEMORY, memory, 1), CUDA_ERROR_INVALID_VALUE);
  *address = (CUdeviceptr)memory;
  return 0;
}

CUresult cuMemcpyHtoD(CUdeviceptr to, const void *from, size_t bytes) {
  WAITING_CALL();
  REQUIRE(on_device(to, bytes) && !on_device((CUdeviceptr)from, 1), CUDA_ERROR_INVALID_VALUE);
  memcpy((void *)to, from, bytes);
  return 0;
}

CUresult cuMemcpyDtoH(void *to, CUdeviceptr from, size_t bytes) {
  WAITING_CALL();
  REQUIRE(on_device(from, bytes) && !on_device((CUdeviceptr)to, 1), CUDA_ERROR_INVALID_VALUE);
  memcpy(to, (void *)from, bytes);
  return 0;
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
  QUEUED_CALL("");
  HANDLE(s, stream, STREAM);
  REQUIRE(on_device(to, bytes) && on_device(from, bytes), CUDA_ERROR_INVALID_VALUE);
  REQUIRE(to + bytes <= from || from + bytes <= to, CUDA_ERROR_INVALID_VALUE);
  memcpy((void *)to, (void *)from, bytes);
  return 0;
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t bytes, CUstream stream) {
  QUEUED_CALL("");
  HANDLE(s, stream, STREAM);
  REQUIRE(on_device(to, bytes), CUDA_ERROR_INVALID_VALUE);
  memset((void *)to, value, bytes);
  return 0;
}

CUresult cuStreamCreate(CUstream *stream, unsigned flags) {
  QUEUED_CALL("");
  REQUIRE(flags == CU_STREAM_DEFAULT, CUDA_ERROR_INVALID_VALUE);  // any other would race with cuMemcpyHtoD
  *stream = create((struct resource){.kind = STREAM});
  return 0;
}

// A busy process has the device for a slice of time, before this one's work starts.
static CUresult await_turn(void) {
  if (device_is("shared", own_device)) nanosleep(&(struct timespec){.tv_nsec = 2000000}, NULL);
  return 0;
}

CUresult cuStreamDestroy(CUstream stream) { QUEUED_CALL(""); HANDLE(s, stream, STREAM); s->kind = FREED; return 0; }
CUresult cuStreamSynchronize(CUstream stream) { WAITING_CALL(); HANDLE(s, stream, STREAM); synchronizations++; return await_turn(); }

CUresult cuEventCreate(CUevent *event, unsigned flags) {
  QUEUED_CALL("");
  REQUIRE(flags == CU_EVENT_DEFAULT, CUDA_ERROR_INVALID_VALUE);
  *event = create((struct resource){.kind = EVENT});
  return 0;
}

CUresult cuEventDestroy(CUevent event) { QUEUED_CALL(""); HANDLE(e, event, EVENT); e->kind = FREED; return 0; }

CUresult cuEventRecord(CUevent event, CUstream stream) {
  QUEUED_CALL("");
  HANDLE(e, event, EVENT);
  HANDLE(s, stream, STREAM);
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  e->milliseconds = now.tv_sec * 1e3 + now.tv_nsec / 1e6;
  e->recorded_in = synchronizations + 1;
  return 0;
}

// The first version, which every driver has.
typedef __typeof__(cuEventElapsedTime) elapsed_time;
#undef cuEventElapsedTime
elapsed_time cuEventElapsedTime;
CUresult cuEventElapsedTime(float *milliseconds, CUevent start, CUevent end) {
  QUEUED_CALL("");
  HANDLE(first, start, EVENT);
  HANDLE(last, end, EVENT);
  REQUIRE(first->recorded_in && first->milliseconds < last->milliseconds && last->recorded_in <= synchronizations, CUDA_ERROR_NOT_READY);
  *milliseconds = getenv("AUTOTUNE_STANDIN_MILLISECONDS") ? atof(getenv("AUTOTUNE_STANDIN_MILLISECONDS")) : last->milliseconds - first->milliseconds;
  *milliseconds *= 100.0f / clock_of(own_device).percent;
  return 0;
}

#include "launch.h"
#include "graph.h"
