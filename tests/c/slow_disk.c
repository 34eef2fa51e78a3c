/* Preloaded, it makes each large write slow, and kills the process at the first one to a file named in KILL_AT. */
#define _GNU_SOURCE
#include <signal.h>
#include <sys/syscall.h>

#include "check.h"

ssize_t write(int file, const void *bytes, size_t count) {
  char link[32], path[4096] = "";
  sprintf(link, "/proc/self/fd/%d", file);
  const char *fatal = getenv("KILL_AT");
  if (fatal && readlink(link, path, sizeof path - 1) > 0 && strstr(path, fatal)) {
    syscall(SYS_write, file, bytes, count / 2);
    raise(SIGKILL);
  }
  if (!fatal && count > 10000) sleep_ms(10);
  return syscall(SYS_write, file, bytes, count);
}
