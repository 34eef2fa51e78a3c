#ifndef BURN_H
#define BURN_H

#include <time.h>

#define KEPT __attribute__((noinline))

// Uses this many milliseconds of the thread's CPU time, nearly all of it in the caller's own code.
static inline __attribute__((always_inline)) void burn(long ms) {
  struct timespec start, now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
  do {
    for (volatile int step = 0; step < 200000; step = step + 1) {
    }
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  } while ((now.tv_sec - start.tv_sec) * 1000000000 + now.tv_nsec - start.tv_nsec < ms * 1000000);
}

#endif
