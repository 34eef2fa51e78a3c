/* A recursive program, built with and without -finstrument-functions. See ../src/lib.rs for the arguments. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

/* Makes this many calls. */
__attribute__((noipa)) static long descend(long calls) {
  const long half = (calls - 1) / 2, rest = calls - 1 - half;
  return 1 + (half ? descend(half) : 0) + (rest ? descend(rest) : 0);
}

__attribute__((no_instrument_function)) int main(int argc, char **argv) {
  struct timespec start, end;
  const long calls = argc > 3 ? atol(argv[3]) : 1;
  clock_gettime(CLOCK_MONOTONIC, &start);
  if (descend(calls) != calls) return 1;
  clock_gettime(CLOCK_MONOTONIC, &end);
  printf("%f 0\n", ((end.tv_sec - start.tv_sec) * 1e9 + (end.tv_nsec - start.tv_nsec)) / calls);
}
