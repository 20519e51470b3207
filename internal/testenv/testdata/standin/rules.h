// What every call of the stand-in goes through: tracing, injected errors, and the driver's rules.
#include <cuda.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "state.h"

enum kind { FREED, DEVICE_MEMORY, HOST_MEMORY, MAPPED_MEMORY, MODULE, FUNCTION, STREAM, EVENT, GRAPH, EXECUTABLE };

// Every handle points to one of these.
static struct resource {
  enum kind kind;
  char *memory;
  size_t bytes;
  char *text;  // a module's source path, or a function's name
  struct resource *module;
  void *library;  // a module's host build
  void (*run)(const unsigned *shape, void **params, int (*is_device_memory)(const void *));
  int needs_dynamic_shared, dynamic_shared_limit, launched;
  struct node *nodes;  // a graph's launches
  int node_count, parameter_count;
  double milliseconds;
  long recorded_in;  // the number of synchronizations before an event was recorded, plus one
} resources[1 << 16];
static int resource_count;

static int initialized, retained, own_device;
static int devices[64], device_count;  // those that were there at cuInit, by ordinal
static __thread int context_is_current;
static CUresult sticky;  // a kernel's fault, which no later call gets past
static volatile unsigned *gate;  // the flags of a gate kernel in the stream

static struct resource *capture;  // the graph that launches now go to

static int gated(void) { return gate && !gate[0]; }

static void trace(const char *format, ...) {
  static int file;
  if (!file) file = open(FOLDER "/trace", O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
  char line[512];
  va_list values;
  va_start(values, format);
  vsnprintf(line, sizeof line, format, values);
  va_end(values);
  dprintf(file, "%s\n", line);
}

static int setting(const char *name, int fallback) { return getenv(name) ? atoi(getenv(name)) : fallback; }

// A context does not come back with its device.
static int context_is_lost(void) {
  if (device_is("lost", own_device)) sticky = CUDA_ERROR_UNKNOWN;
  return sticky == CUDA_ERROR_UNKNOWN;
}

// AUTOTUNE_STANDIN_FAIL is "symbol status n": that function fails from its nth call in each process on.
static CUresult injected(const char *function) {
  static int calls;
  char name[64];
  int status, nth;
  const char *rule = getenv("AUTOTUNE_STANDIN_FAIL");
  return rule && sscanf(rule, "%63s %d %d", name, &status, &nth) == 3 && !strcmp(name, function) && ++calls >= nth ? status : 0;
}

#define REQUIRE(condition, status) \
  if (!(condition)) return trace("VIOLATION in %s: %s", __func__, #condition), status

#define TRACED(detail) \
  trace("%s%s%s%s", __func__, *detail ? " " : "", detail, gated() ? " (gated)" : ""); \
  CUresult failure = injected(__func__); \
  if (failure) return capture = NULL, failure

#define DEVICE_CALL(device) \
  TRACED(""); \
  REQUIRE(initialized, CUDA_ERROR_NOT_INITIALIZED); \
  if (device < 0 || device >= device_count) return CUDA_ERROR_INVALID_DEVICE

#define CONTEXT_CALL(detail) \
  TRACED(detail); \
  REQUIRE(retained && context_is_current, CUDA_ERROR_INVALID_CONTEXT); \
  if (context_is_lost()) return sticky

// A call that only queues work. The stand-in can capture nothing but launches.
#define QUEUED_CALL(detail) \
  CONTEXT_CALL(detail); \
  REQUIRE(!capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED)

// A call that may wait for the device, which never comes to rest behind a closed gate.
#define WAITING_CALL() \
  QUEUED_CALL(""); \
  REQUIRE(!gated(), CUDA_ERROR_UNKNOWN); \
  gate = NULL; \
  if (sticky) return sticky

#define HANDLE(name, handle, wanted) \
  struct resource *name = (struct resource *)(handle); \
  REQUIRE(name >= resources && name < resources + resource_count && name->kind == wanted, CUDA_ERROR_INVALID_HANDLE)

static void *create(struct resource r) {
  if (resource_count == sizeof resources / sizeof *resources) abort();
  resources[resource_count] = r;
  return &resources[resource_count++];
}

static struct resource *holding(enum kind kind, const void *start, size_t bytes) {
  for (struct resource *r = resources; r < resources + resource_count; r++)
    if (r->kind == kind && (char *)start >= r->memory && (char *)start + bytes <= r->memory + r->bytes) return r;
  return NULL;
}

static int on_device(CUdeviceptr start, size_t bytes) { return holding(DEVICE_MEMORY, (void *)start, bytes) != NULL; }
