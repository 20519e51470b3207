// A stand-in for NVML. Its counter follows the launches in the stand-in driver's trace.
#include <nvml.h>
#include <stdio.h>
#include <string.h>
#include <sys/time.h>

#include "state.h"

static int users;
static char the_device;

nvmlReturn_t nvmlInit(void) {
  users++;
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlShutdown(void) { return users-- > 0 ? NVML_SUCCESS : NVML_ERROR_UNINITIALIZED; }

const char *nvmlErrorString(nvmlReturn_t result) { return result == NVML_ERROR_NOT_SUPPORTED ? "Not Supported" : "Misused"; }

nvmlReturn_t nvmlDeviceGetHandleByUUID(const char *uuid, nvmlDevice_t *device) {
  if (users <= 0) return NVML_ERROR_UNINITIALIZED;
  if (strcmp(uuid, "GPU-00000000-0000-0000-0000-000000000000") != 0) return NVML_ERROR_NOT_FOUND;
  *device = (nvmlDevice_t)&the_device;
  return NVML_SUCCESS;
}

#define DEVICE_CALL() \
  if (users <= 0) return NVML_ERROR_UNINITIALIZED; \
  if (device != (nvmlDevice_t)&the_device) return NVML_ERROR_INVALID_ARGUMENT

nvmlReturn_t nvmlDeviceGetTotalEnergyConsumption(nvmlDevice_t device, unsigned long long *energy) {
#ifdef NO_ENERGY
  return NVML_ERROR_NOT_SUPPORTED;
#endif
  DEVICE_CALL();
  *energy = 5000000000;  // beyond 32 bits
  FILE *trace = fopen(FOLDER "/trace", "r");
  if (!trace) return NVML_SUCCESS;
  for (char line[256]; fgets(line, sizeof line, trace);) {
    if (strncmp(line, "cuLaunchKernel", strlen("cuLaunchKernel")) == 0) *energy += 7;
  }
  fclose(trace);
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetMaxClockInfo(nvmlDevice_t device, nvmlClockType_t type, unsigned *clock) {
  DEVICE_CALL();
  *clock = type == NVML_CLOCK_SM ? 2000 : 0;
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetClockInfo(nvmlDevice_t device, nvmlClockType_t type, unsigned *clock) {
  DEVICE_CALL();
  *clock = type == NVML_CLOCK_SM ? 20 * clock_of(0).percent : 0;
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetCurrentClocksThrottleReasons(nvmlDevice_t device, unsigned long long *reasons) {
  DEVICE_CALL();
  const struct clock clock = clock_of(0);
  *reasons = nvmlClocksEventReasonNone;
#define REASON(name, bits) if (!strcmp(clock.reason, name)) *reasons = bits;
  REASON("idle", nvmlClocksEventReasonGpuIdle) REASON("setting", nvmlClocksEventReasonApplicationsClocksSetting)
  REASON("cap", nvmlClocksEventReasonSwPowerCap) REASON("hardware", nvmlClocksThrottleReasonHwSlowdown)
  REASON("heat", nvmlClocksEventReasonSwThermalSlowdown) REASON("brake", nvmlClocksThrottleReasonHwPowerBrakeSlowdown)
  return NVML_SUCCESS;
}

// The ids are of no process here, as in a container. Beside the caller there are always a
// process with an idle context, one that ended long ago, and an entry of rubbish.
nvmlReturn_t nvmlDeviceGetProcessUtilization(nvmlDevice_t device, nvmlProcessUtilizationSample_t *samples, unsigned *count,
                                             unsigned long long since) {
  DEVICE_CALL();
  if (*count < 100) return *count = 100, NVML_ERROR_INSUFFICIENT_SIZE;
  struct timeval time;
  gettimeofday(&time, NULL);
  const unsigned long long now = time.tv_sec * 1000000ull + time.tv_usec;
  if (now <= since) return NVML_ERROR_NOT_FOUND;
  *count = 0;
#define SAMPLE(id, when, percent) samples[(*count)++] = (nvmlProcessUtilizationSample_t){.pid = id, .timeStamp = when, .smUtil = percent, .memUtil = 50}
  SAMPLE(9000001, now, 40), SAMPLE(9000001, now, 45), SAMPLE(9000002, now, 0), SAMPLE(9000003, 1, 90), SAMPLE(9000004, now, 32767);
  if (device_is("shared", 0)) SAMPLE(9000005, now, 50);
  return NVML_SUCCESS;
}
