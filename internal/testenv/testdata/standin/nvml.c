// A stand-in for NVML. Its counter follows the launches in the stand-in driver's trace.
#include <nvml.h>
#include <stdio.h>
#include <string.h>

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

nvmlReturn_t nvmlDeviceGetTotalEnergyConsumption(nvmlDevice_t device, unsigned long long *energy) {
#ifdef NO_ENERGY
  return NVML_ERROR_NOT_SUPPORTED;
#endif
  if (users <= 0) return NVML_ERROR_UNINITIALIZED;
  if (device != (nvmlDevice_t)&the_device) return NVML_ERROR_INVALID_ARGUMENT;
  *energy = 5000000000;  // beyond 32 bits
  FILE *trace = fopen(FOLDER "/trace", "r");
  if (!trace) return NVML_SUCCESS;
  for (char line[256]; fgets(line, sizeof line, trace);) {
    if (strncmp(line, "cuLaunchKernel", strlen("cuLaunchKernel")) == 0) *energy += 7;
  }
  fclose(trace);
  return NVML_SUCCESS;
}
