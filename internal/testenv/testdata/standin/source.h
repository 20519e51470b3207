// The stand-in cannot run a cubin, so nvrtc.c files each source under its cubin's hash for driver.c to find.
#include <elf.h>
#include <stdint.h>
#include <stdio.h>

static void source_path(char *path, size_t room, const void *cubin) {
  const Elf64_Ehdr *header = cubin;
  uint64_t hash = 14695981039346656037u;
  for (size_t i = 0; i < header->e_shoff; i++) hash = (hash ^ ((const unsigned char *)cubin)[i]) * 1099511628211u;
  snprintf(path, room, "%s/%016llx.cu", FOLDER, (unsigned long long)hash);
}
