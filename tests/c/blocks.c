/* Usage: blocks WORK_MS SLEEP_MS, for rounds of both, or blocks briefly. It says so if a long sleep was cut short. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static double cpu_ms(void) {
  struct timespec time;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return time.tv_sec * 1e3 + time.tv_nsec / 1e6;
}

__attribute__((noipa)) static void computes(int ms) {
  for (const double end = cpu_ms() + ms; cpu_ms() < end;)
    for (volatile int step = 0; step < 50000; step++) {
    }
}

__attribute__((noipa)) static void fetches(int ms) {
  if (nanosleep(&(struct timespec){.tv_nsec = ms * 1000000L}, NULL)) puts("interrupted");
}

int main(int argc, char **argv) {
  for (int round = 0; round < 8000 && argc == 2; round++) nanosleep(&(struct timespec){.tv_nsec = 50000}, NULL);
  for (int round = 0; round < 20 && argc > 2; round++) computes(atoi(argv[1])), fetches(atoi(argv[2]));
}
