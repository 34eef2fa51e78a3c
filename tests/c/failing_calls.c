/* Preloaded, it makes calls into the C library fail, but only those that libomnitrace makes.
 *
 *   FAIL_CALL    the function; or several, with commas
 *   FAIL_AT      the first of its calls that fails, from 1; by default those after the program calls fail_from_now()
 *   FAIL_MS      for how long further ones do; by default none does
 *   FAIL_ERRNO   the error, if not the function's usual one
 *   FAIL_BARE    timer_create or timer_settime, which the sampler calls without the C library; the kernel refuses it
 *   FAIL_LOG     a file that gets a line for each call: the function, and `failed` if it did
 *
 * The first write that fails has first written half of its bytes, as one to a disk that fills up does. */
#define _GNU_SOURCE
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "check.h"

static uintptr_t our_start, our_end;
static char chosen[256];
static long first, length_ns, error_number;
static int log_file = -1;
static atomic_long calls, end_ns;

static int find_library(struct dl_phdr_info *object, size_t size, void *unused) {
  (void)size, (void)unused;
  for (int i = 0; strstr(object->dlpi_name, "libomnitrace.so") && i < object->dlpi_phnum; i++) {
    const ElfW(Phdr) *part = &object->dlpi_phdr[i];
    if (part->p_type != PT_LOAD || !(part->p_flags & PF_X)) continue;
    our_start = object->dlpi_addr + part->p_vaddr;
    our_end = our_start + part->p_memsz;
  }
  return 0;
}

static long number(const char *variable) { return getenv(variable) ? atol(getenv(variable)) : 0; }

static void set_up(void) {
  dl_iterate_phdr(find_library, NULL);
  snprintf(chosen, sizeof chosen, ",%s,", getenv("FAIL_CALL") ? getenv("FAIL_CALL") : "");
  first = number("FAIL_AT"), length_ns = number("FAIL_MS") * 1000000, error_number = number("FAIL_ERRNO");
  if (getenv("FAIL_LOG"))
    log_file = syscall(SYS_openat, AT_FDCWD, getenv("FAIL_LOG"), O_WRONLY | O_CREAT | O_APPEND, 0600);
}

__attribute__((constructor)) static void refuse_bare_call(void) {
  const char *name = getenv("FAIL_BARE");
  if (!name) return;
  struct sock_filter steps[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, strcmp(name, "timer_create") ? SYS_timer_settime : SYS_timer_create, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EAGAIN), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
  OK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
  OK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, steps}));
}

/* The program finds these with dlsym. */
void fail_from_now(void) { end_ns = LONG_MAX; }
void fail_no_more(void) { end_ns = 0; }

static int fails(const char *function, void *caller, int usual_error) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  char text[64];
  pthread_once(&once, set_up);
  if ((uintptr_t)caller < our_start || (uintptr_t)caller >= our_end) return 0;
  snprintf(text, sizeof text, ",%s,", function);
  const int is_chosen = strstr(chosen, text) != NULL, is_first = is_chosen && ++calls == first;
  if (is_first) end_ns = now_ns() + length_ns;
  const int failed = is_first || (is_chosen && now_ns() < end_ns);
  if (log_file >= 0) syscall(SYS_write, log_file, text, sprintf(text, "%s%s\n", function, failed ? " failed" : ""));
  if (failed) errno = error_number ? error_number : usual_error;
  return failed;
}

/* No wrapped function has more than six arguments, and each is a number or a pointer. So one form serves for all. */
typedef long Function(long, long, long, long, long, long);
#define ARGUMENTS long a, long b, long c, long d, long e, long f
#define NEXT(name) ((Function *)dlsym(RTLD_NEXT, #name))
#define WRAP(name, usual_error, failure)                                \
  long wrapped_##name(ARGUMENTS) __asm__(#name);                        \
  long wrapped_##name(ARGUMENTS) {                                      \
    static Function *_Atomic next;                                      \
    if (!next) next = NEXT(name);                                       \
    if (fails(#name, __builtin_return_address(0), usual_error)) return failure; \
    return next(a, b, c, d, e, f);                                      \
  }

long wrapped_write(ARGUMENTS) __asm__("write");
long wrapped_write(ARGUMENTS) {
  static _Thread_local long torn = -1;
  (void)d, (void)e, (void)f;
  if (a == torn) return torn = -1, errno = error_number ? error_number : ENOSPC, -1;
  /* Without stderr there is nobody to tell. */
  if (a == 2 || !fails("write", __builtin_return_address(0), ENOSPC)) return syscall(SYS_write, a, b, c);
  static atomic_int has_torn;
  if (c < 2 || has_torn++) return -1;
  return torn = a, syscall(SYS_write, a, b, c / 2);
}

long wrapped_syscall(long number, ARGUMENTS) __asm__("syscall");
long wrapped_syscall(long number, ARGUMENTS) {
  static long (*_Atomic next)(long, ...);
  if (!next) next = (long (*)(long, ...))dlsym(RTLD_NEXT, "syscall");
  void *caller = __builtin_return_address(0);
  if (number == SYS_perf_event_open && fails("perf_event_open", caller, EMFILE)) return -1;
  if (number == SYS_close_range && fails("close_range", caller, ENOMEM)) return -1;
  return next(number, a, b, c, d, e, f);
}

WRAP(open64, EMFILE, -1)
WRAP(openat64, EMFILE, -1)
WRAP(opendir, EMFILE, 0)
WRAP(fdopendir, ENOMEM, 0)
WRAP(readdir64, EIO, 0)
WRAP(read, EIO, -1)
WRAP(pread64, EIO, -1)
WRAP(lseek64, EIO, -1)
WRAP(statx, EIO, -1)
WRAP(stat64, EIO, -1)
WRAP(fstat64, EIO, -1)
WRAP(fstatat64, EIO, -1)
WRAP(lstat64, EIO, -1)
WRAP(statfs, EIO, -1)
WRAP(fcntl, EMFILE, -1)
WRAP(flock, ENOLCK, -1)
WRAP(mkdir, EDQUOT, -1)
WRAP(rename, EIO, -1)
WRAP(linkat, EIO, -1)
WRAP(unlink, EIO, -1)
WRAP(unlinkat, EIO, -1)
WRAP(rmdir, EIO, -1)
WRAP(readlink, ENOMEM, -1)
WRAP(realpath, EIO, 0)
WRAP(getcwd, ENOMEM, 0)
WRAP(ftruncate64, EIO, -1)
WRAP(posix_fallocate, ENOSPC, errno)
WRAP(mmap, ENOMEM, -1)
WRAP(mmap64, ENOMEM, -1)
WRAP(mremap, ENOMEM, -1)
WRAP(mprotect, ENOMEM, -1)
WRAP(process_vm_readv, ENOMEM, -1)
WRAP(unshare, ENOMEM, -1)
WRAP(madvise, EAGAIN, -1)
WRAP(sched_getaffinity, EINVAL, -1)
WRAP(pthread_create, EAGAIN, errno)
