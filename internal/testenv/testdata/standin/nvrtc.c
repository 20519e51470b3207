// The real NVRTC, which this library links to, except that each source is kept.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "source.h"

static char *last_source;

int nvrtcCreateProgram(void *program, const char *source, const char *name, int count, void *headers, void *names) {
  free(last_source);
  last_source = strdup(source);
  __typeof__(nvrtcCreateProgram) *real = dlsym(RTLD_NEXT, __func__);
  return real(program, source, name, count, headers, names);
}

// The driver will be asked for the mangled name, so the kept source says what that stands for.
int nvrtcGetLoweredName(void *program, const char *name, const char **symbol) {
  __typeof__(nvrtcGetLoweredName) *real = dlsym(RTLD_NEXT, __func__);
  int status = real(program, name, symbol);
  char *source = last_source;
  if (status != 0 || !strcmp(name, *symbol)) return status;
  if (asprintf(&last_source, "%s\n#define %s %s // %s()\n", source, *symbol, name, *symbol) < 0) abort();
  free(source);
  return 0;
}

int nvrtcGetCUBIN(void *program, char *cubin) {
  __typeof__(nvrtcGetCUBIN) *real = dlsym(RTLD_NEXT, __func__);
  int status = real(program, cubin);
  if (status != 0) return status;
  char path[4096], draft[4200];
  source_path(path, sizeof path, cubin);
  snprintf(draft, sizeof draft, "%s.%d", path, getpid());
  FILE *file = fopen(draft, "w");
  if (!file || fputs(last_source, file) < 0 || fclose(file) != 0 || rename(draft, path) != 0) abort();
  return 0;
}
