// A triangular loop in equal blocks gives the last thread the longest rows. The fix deals the rows out in turn.
#include "corpus.h"

#include <omp.h>

enum { POINTS = 400 };

KERNEL void pair_distances(int block) {
#pragma omp parallel for schedule(static, block)
  for (int row = 0; row < POINTS; row++) COMPUTE(row * 0.003);
}

int main(int argc, char **argv) {
#pragma omp parallel
  if (omp_get_thread_num() == WORKERS - 1) print_thread("last");
  long long start = now_ns();
  for (int frame = 0; frame < WORKERS + 1; frame++) pair_distances(is_fixed(argc, argv) ? 1 : POINTS / omp_get_max_threads());
  print_elapsed(start);
}
