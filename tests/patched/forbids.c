/* As a library, it says that the program has a shadow stack. As a program, it forbids new code, and becomes another. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdarg.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifdef LIBRARY
long syscall(long number, ...) {
  long words[6];
  va_list all;
  va_start(all, number);
  for (int at = 0; at < 6; at++) words[at] = va_arg(all, long);
  va_end(all);
  if (number == SYS_arch_prctl && words[0] == 0x5005) return *(long *)words[1] = 1, 0;
  static long (*next)(long, ...);
  if (!next) next = (long (*)(long, ...))dlsym(RTLD_NEXT, "syscall");
  return next(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}
#else
int main(int argc, char **argv) {
  enum { SET_MDWE = 65, REFUSE_EXEC_GAIN = 1 };
  if (argc < 2 || prctl(SET_MDWE, REFUSE_EXEC_GAIN, 0L, 0L, 0L)) return 77;
  return execv(argv[1], argv + 1);
}
#endif
