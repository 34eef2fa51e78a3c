// Threads 0 and 1 are bound to the same core. The fix gives each its own.
#include "corpus.h"

#include <omp.h>

KERNEL void transform_planes(void) {
#pragma omp parallel for
  for (int plane = 0; plane < 4 * WORKERS; plane++) COMPUTE(30);
}

int main(int argc, char **argv) {
#pragma omp parallel
  {
    int thread = omp_get_thread_num();
    name_thread("omp", thread);
    bind_to(!is_fixed(argc, argv) && thread == 1 ? 0 : thread);
  }
  long long start = now_ns();
  for (int pass = 0; pass < 2; pass++) transform_planes();
  print_elapsed(start);
}
