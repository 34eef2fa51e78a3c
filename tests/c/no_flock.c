/* Preloaded, it gives a file system without flock, such as Lustre mounted without it. */
#include <errno.h>

int flock(int file, int operation) {
  (void)file, (void)operation;
  errno = ENOSYS;
  return -1;
}
