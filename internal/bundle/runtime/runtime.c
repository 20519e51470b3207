// Picks a kernel, and checks and prepares its arguments, for any device.
#include "runtime.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static const int64_t most_elements = INT64_C(1) << 48;

static __thread char last_error[1024];
static __thread const char *last_kernel = "";

const char *autotune_last_error(void) { return last_error; }
const char *autotune_last_kernel(void) { return last_kernel; }

static void append(const char *format, va_list values) {
  const size_t used = strlen(last_error);
  vsnprintf(last_error + used, sizeof last_error - used, format, values);
}

__attribute__((format(printf, 1, 2))) static void say(const char *format, ...) {
  va_list values;
  va_start(values, format);
  append(format, values);
  va_end(values);
}

void autotune_Fail(autotune_Call *call, autotune_status status, const char *format, ...) {
  if (call->status != AUTOTUNE_OK) return;
  call->status = status;
  say("%s: ", call->function->name);
  va_list values;
  va_start(values, format);
  append(format, values);
  va_end(values);
}

static void refuse(autotune_Call *call, const int64_t *sizes, const autotune_type *types, bool blame_device) {
  static const char *const type_names[] = {"?", "boolean", "i8", "u8", "i32", "i64", "f16", "bf16", "f32", "f64"};
  const autotune_Function *f = call->function;
  if (call->status != AUTOTUNE_OK) return;
  autotune_Fail(call, AUTOTUNE_NO_KERNEL, "no kernel %s", blame_device ? "runs on this device" : "takes these sizes and types");
  for (int i = 0; i < f->size_count; i++) say(" %s=%lld", f->settings[i], (long long)sizes[i]);
  for (int i = 0; i < f->type_count; i++)
    say(" %s=%s", f->settings[f->size_count + i], type_names[(unsigned)types[i] <= AUTOTUNE_F64 ? types[i] : 0]);
  say("; if the workload allows them, tune it so and export again. There are");
  for (int i = 0; i < f->variant_count; i++) say("%s %s", i ? ";" : ":", f->variants[i].label);
}

static const autotune_Variant *choose(autotune_Call *call, const int64_t *sizes, const autotune_type *types) {
  const autotune_Function *f = call->function;
  const autotune_Variant *best = NULL;
  int64_t best_score = -1;
  bool any_fits = false;
  for (const autotune_Variant *v = f->variants; v < f->variants + f->variant_count; v++) {
    if (!v->fits(sizes, types)) continue;
    any_fits = true;
    int64_t score = f->device->suitability(call, v);
    if (score >= 0 && !v->general) score += INT64_C(1) << 40;
    if (score > best_score) best = v, best_score = score;
  }
  if (!best) refuse(call, sizes, types, any_fits);
  return best;
}

autotune_status autotune_Dispatch(const autotune_Function *function, const autotune_Value *arguments, const int64_t *sizes,
                                  const autotune_type *types, const autotune_options *options) {
  autotune_Call call = {.function = function};
  last_error[0] = 0, last_kernel = "";
  if (options) call.options = *options;
  if (call.options.threads < 0) autotune_Fail(&call, AUTOTUNE_BAD_ARGUMENT, "threads is negative: give a count, or 0 for every core");
  for (int i = 0; i < function->size_count; i++)
    if (sizes[i] < 0 || sizes[i] > most_elements)
      autotune_Fail(&call, AUTOTUNE_BAD_ARGUMENT, "%s is %lld, and must be from 0 to 2^48", function->settings[i], (long long)sizes[i]);
  const autotune_Variant *variant = call.status == AUTOTUNE_OK ? choose(&call, sizes, types) : NULL;
  if (variant) {
    last_kernel = variant->label;
    variant->run(&call, arguments, sizes);
  }
  return call.status;
}

void autotune_CheckScalar(autotune_Call *call, const char *name, double value, double least, double most) {
  if (!(least <= value && value <= most))
    autotune_Fail(call, AUTOTUNE_BAD_ARGUMENT, "%s is %.0f, and must be from %.0f to %.0f", name, value, least, most);
}

void autotune_CheckIndices(autotune_Call *call, const autotune_Param *indices, autotune_type type, int64_t limit) {
  const void *data = indices->value.pointer;
  const int64_t count = indices->bytes / (type == AUTOTUNE_I64 ? 8 : type == AUTOTUNE_I32 ? 4 : 1);
  for (int64_t i = 0; i < count && call->status == AUTOTUNE_OK; i++) {
    const int64_t index = type == AUTOTUNE_I64   ? ((const int64_t *)data)[i]
                          : type == AUTOTUNE_I32 ? ((const int32_t *)data)[i]
                          : type == AUTOTUNE_I8  ? ((const int8_t *)data)[i]
                                                 : ((const uint8_t *)data)[i];
    if (index < 0 || index >= limit)
      autotune_Fail(call, AUTOTUNE_BAD_ARGUMENT, "element %lld of %s is %lld, and as an index must be from 0 to %lld", (long long)i,
                    indices->name, (long long)index, (long long)limit - 1);
  }
}

autotune_random autotune_Draw(autotune_Call *call) {
  static autotune_random shared;
  autotune_random *state = call->options.random ? call->options.random : &shared;
  return (autotune_random){state->seed, __atomic_fetch_add(&state->offset, 1, __ATOMIC_RELAXED)};
}

static bool is_tensor(const autotune_Param *p) { return p->bytes > 0 && (p->flags & (AUTOTUNE_READ | AUTOTUNE_WRITE)); }

// Kernels are compiled on the promise that what they write overlaps nothing else.
static void check_apart(autotune_Call *call, const autotune_Param *a, const autotune_Param *b) {
  const uintptr_t first = (uintptr_t)a->value.pointer, second = (uintptr_t)b->value.pointer;
  if (((a->flags | b->flags) & AUTOTUNE_WRITE) && first < second + (uintptr_t)b->bytes && second < first + (uintptr_t)a->bytes)
    autotune_Fail(call, AUTOTUNE_BAD_ARGUMENT, "%s and %s overlap, and one is written: give each its own memory", a->name, b->name);
}

static void provide(autotune_Call *call, autotune_Param *p) {
  const autotune_Device *device = call->function->device;
  const bool misaligned = is_tensor(p) && (uintptr_t)p->value.pointer % (uintptr_t)p->alignment != 0;
  if (!misaligned && !(p->bytes > 0 && (p->flags & AUTOTUNE_SCRATCH))) return;
  if (!(p->owned = device->allocate(call, p->bytes, p->flags & AUTOTUNE_ZEROED))) return;
  if (misaligned) p->origin = p->value.pointer;
  if (p->flags & AUTOTUNE_READ) device->copy(call, p->owned, p->origin, p->bytes);
  p->value.pointer = p->owned;
}

void autotune_Begin(autotune_Call *call, autotune_Param *params, int count) {
  for (autotune_Param *p = params; p < params + count; p++) {
    if (p->bytes / 8 > most_elements) autotune_Fail(call, AUTOTUNE_BAD_ARGUMENT, "these sizes give %s more than 2^48 elements", p->name);
    if (!is_tensor(p)) continue;
    if (!p->value.pointer) autotune_Fail(call, AUTOTUNE_BAD_ARGUMENT, "%s is a null pointer", p->name);
    for (const autotune_Param *earlier = params; earlier < p; earlier++)
      if (is_tensor(earlier)) check_apart(call, earlier, p);
  }
  for (int i = 0; i < count && call->status == AUTOTUNE_OK; i++) provide(call, &params[i]);
}

void autotune_Start(autotune_Call *call, autotune_Param *params, autotune_Launch launch) {
  for (int axis = 0; axis < 3; axis++)
    if (launch.grid[axis] <= 0 || launch.block[axis] <= 0) return;
  if (call->status == AUTOTUNE_OK) call->function->device->launch(call, &launch, params);
}

void autotune_End(autotune_Call *call, autotune_Param *params, int count) {
  const autotune_Device *device = call->function->device;
  for (autotune_Param *p = params; p < params + count; p++) {
    if (p->origin && (p->flags & AUTOTUNE_WRITE) && call->status == AUTOTUNE_OK) device->copy(call, p->origin, p->owned, p->bytes);
    if (p->owned) device->release(call, p->owned);
  }
}
