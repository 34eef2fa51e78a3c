/* Equal steps of work, 16 calls deep. Prints their time over what they would take if nothing interrupted them, which
   is told by the median of every hundred. So a machine that changes its speed does not show. See ../src/lib.rs for
   the arguments. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { GROUP = 100 };
static volatile double cells[2048];

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1e9 + time.tv_nsec;
}

__attribute__((noinline)) static double step(int depth) {
  double sum = 0;
  if (depth > 0) return cells[depth] = step(depth - 1);
  for (int at = 0; at < 20000; at++) sum += cells[at * 67 % 2048];
  return sum;
}

static int shorter(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

int main(int argc, char **argv) {
  double all = 0, undisturbed = 0, times[GROUP];
  for (long group = argc > 3 ? atol(argv[3]) / GROUP : 1; group > 0; group--) {
    double last = now();
    for (int at = 0; at < GROUP; at++) {
      step(16);
      times[at] = now() - last;
      last += times[at];
      all += times[at];
    }
    qsort(times, GROUP, sizeof *times, shorter);
    undisturbed += GROUP * times[GROUP / 2];
  }
  printf("%f 0\n", all / undisturbed);
  return 0;
}
