/* What the C test programs share. */
#ifndef CHECK_H_
#define CHECK_H_

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define EXPECT(wanted, call)                                                                  \
  do {                                                                                        \
    const long got_ = (long)(call);                                                           \
    if (got_ != (long)(wanted)) {                                                             \
      fprintf(stderr, "%s:%d: %s gave %ld, not %s\n", __FILE__, __LINE__, #call, got_, #wanted); \
      _exit(99);                                                                              \
    }                                                                                         \
  } while (0)
#define OK(call) EXPECT(0, call)

/* Runs the function `name` and returns from main, if the first argument names it. */
#define SCENARIO(name) \
  if (argc > 1 && strcmp(argv[1], #name) == 0) return name(), 0

/* One whole region. */
#define REGION(name)                  \
  do {                                \
    OK(omnitrace_push_region(name));  \
    OK(omnitrace_pop_region(name));   \
  } while (0)

static inline long now_ns(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1000000000 + time.tv_nsec;
}

static inline void sleep_ms(long ms) {
  const struct timespec time = {ms / 1000, ms % 1000 * 1000000};
  OK(nanosleep(&time, NULL));
}

/* Runs for this much CPU time, however busy the machine is. */
static inline __attribute__((always_inline, no_instrument_function)) long burn(long ms) {
  struct timespec start, time;
  volatile long sum = 0;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
  do {
    for (int i = 0; i < 100000; i++) sum += i;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  } while ((time.tv_sec - start.tv_sec) * 1000 + (time.tv_nsec - start.tv_nsec) / 1000000 < ms);
  return sum;
}

/* Tells the test that the program has come this far. */
static inline void ready(void) {
  puts("ready");
  fflush(stdout);
}

#endif
