// What the programs share. Each has one planted cause of slowness, which the argument `fixed` removes.
//
// A program prints "elapsed NS" by its own clock, and "thread ROLE TID" for a thread that the manifest speaks of.
#pragma once

#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <pthread.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

// The build defines WORKERS: how many ranks or threads compute. One of them has what each of the others lacks of the mean.
#define SHARE(is_overloaded, mean, lack) ((is_overloaded) ? (mean) + (WORKERS - 1) * (lack) : (mean) - (lack))

// A function that keeps its name in the program.
#define KERNEL __attribute__((noinline))

// A fixed amount of arithmetic, about `ms` milliseconds' worth. It is a macro, so that samples land in the caller. Each
// step needs the one before, so a busy sibling of the core hardly slows it.
#define COMPUTE(ms)                                                                        \
  do {                                                                                     \
    double value_ = __LINE__;                                                              \
    for (long left_ = (long)((ms) * 4e5); left_ > 0; left_--) value_ = value_ * 0.999 + 1; \
    volatile double result_ = value_;                                                      \
    (void)result_;                                                                         \
  } while (0)

// For the programs that include omnitrace/user.h.
#define MARKED(name, ...)             \
  do {                                \
    omnitrace_user_push_region(name); \
    __VA_ARGS__;                      \
    omnitrace_user_pop_region(name);  \
  } while (0)

static inline bool is_fixed(int argc, char **argv) { return argc > 1 && strcmp(argv[1], "fixed") == 0; }

static inline long long now_ns(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static inline void print_elapsed(long long start) { dprintf(1, "elapsed %lld\n", now_ns() - start); }

static inline void print_thread(const char *role) { dprintf(1, "thread %s %d\n", role, gettid()); }

static inline void name_thread(const char *role, long number) {
  char name[16];
  snprintf(name, sizeof name, "%s-%d", role, (int)number % 100);
  pthread_setname_np(pthread_self(), name);
  print_thread(name);
}

// Stands for a disk or a server. A signal does not shorten it.
static inline void nap(double ms) {
  long long end = now_ns() + (long long)(ms * 1e6);
  struct timespec until = {end / 1000000000, end % 1000000000};
  while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL)) {}
}

// Binds this thread to the nth of the CPUs that the program was started on.
static inline void bind_to(int nth) {
  cpu_set_t allowed, chosen;
  if (sched_getaffinity(getppid(), sizeof allowed, &allowed)) abort();
  nth %= CPU_COUNT(&allowed);
  CPU_ZERO(&chosen);
  for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
    if (CPU_ISSET(cpu, &allowed) && nth-- == 0) CPU_SET(cpu, &chosen);
  if (sched_setaffinity(0, sizeof chosen, &chosen)) abort();
}

// Runs `work` on this many new threads, each with its number, and joins them.
static inline void run_threads(long count, void *(*work)(void *)) {
  pthread_t threads[8];
  for (long i = 0; i < count; i++)
    if (pthread_create(&threads[i], NULL, work, (void *)i)) abort();
  for (long i = 0; i < count; i++) pthread_join(threads[i], NULL);
}
