/* Preloaded, it makes each write to a file named in HANG_AT wait for ever. */
#define _GNU_SOURCE
#include <sys/syscall.h>

#include "check.h"

static const char *part;

__attribute__((constructor)) static void start(void) { part = getenv("HANG_AT"); }

ssize_t write(int file, const void *bytes, size_t count) {
  char link[32], path[4096] = "";
  sprintf(link, "/proc/self/fd/%d", file);
  while (part && readlink(link, path, sizeof path - 1) > 0 && strstr(path, part)) pause();
  return syscall(SYS_write, file, bytes, count);
}
