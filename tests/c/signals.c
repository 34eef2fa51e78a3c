/* Programs that take signals into their own hands. Each spends its time in `works`. */
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "check.h"

static long number;
static volatile int handled, done;

__attribute__((noipa)) static void works(long ms) { burn(ms); }

/* A server's way: block all of them, and ask for them when convenient. */
static void waits(void) {
  const struct timespec briefly = {0, 20000000};
  struct signalfd_siginfo info;
  sigset_t all, pending;
  sigfillset(&all);
  works(50);
  OK(sigprocmask(SIG_BLOCK, &all, NULL));
  const int file = signalfd(-1, &all, SFD_NONBLOCK);
  works(200);
  OK(sigpending(&pending));
  EXPECT(1, sigisemptyset(&pending));
  EXPECT(-1, read(file, &info, sizeof info));
  EXPECT(-1, sigtimedwait(&all, NULL, &briefly));
}

static void count(int signal) { handled += signal > 0; }

static void handles_all(void) {
  works(50);
  for (int signal = 1; signal <= SIGRTMAX; signal++) {
    struct sigaction action = {.sa_handler = count}, before;
    if (sigaction(signal, &action, &before) == 0) EXPECT(1, before.sa_handler == SIG_DFL || before.sa_handler == SIG_IGN);
  }
  works(200);
  OK(handled);
}

static void *works_until_done(void *unused) {
  while (!done) works(1);
  return unused;
}

/* The C library makes every thread follow, by the signal that the sampler shares. */
static void changes_user(void) {
  pthread_t thread;
  OK(pthread_create(&thread, NULL, works_until_done, NULL));
  for (int i = 0; i < 50; i++) {
    works(4);
    OK(setuid(getuid()));
  }
  done = 1;
  OK(pthread_join(thread, NULL));
}

static int bare_thread(void *unused) {
  for (volatile long i = 0; !done; i++) {}
  handled = 1;
  return unused != NULL;
}

/* A thread that the C library knows nothing of, and that has no thread-locals. */
static void clones(void) {
  static char stack[64 << 10] __attribute__((aligned(16)));
  const int flags = CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD | CLONE_SETTLS;
  EXPECT(1, clone(bare_thread, stack + sizeof stack, flags, NULL, NULL, NULL) > 0);
  works(200);
  done = 1;
  while (!handled) sched_yield();
}

/* A signal that outlived an `exec` would end the new program. */
static void execs(void) {
  char left[32];
  works(15);
  sprintf(left, "%ld", number - 1);
  if (number) OK(execl("/proc/self/exe", "signals", "execs", left, (char *)NULL));
  works(200);
}

int main(int argc, char **argv) {
  number = argc > 2 ? atol(argv[2]) : 0;
  SCENARIO(waits);
  SCENARIO(handles_all);
  SCENARIO(changes_user);
  SCENARIO(clones);
  SCENARIO(execs);
  return 98;
}
