// A test changes a device's state, for the processes that already run too, by making a file.
#include <stdio.h>

static FILE *open_state(const char *state, int device) {
  char path[4096];
  snprintf(path, sizeof path, "%s/%s.%d", FOLDER, state, device);
  return fopen(path, "r");
}

static int device_is(const char *state, int device) {
  FILE *file = open_state(state, device);
  return file && fclose(file) == 0;
}

struct clock { unsigned percent; char reason[32]; };

static struct clock clock_of(int device) {
  struct clock clock = {100, ""};
  FILE *file = open_state("throttled", device);
  if (file) (void)!fscanf(file, "%u %31s", &clock.percent, clock.reason), fclose(file);
  return clock;
}
