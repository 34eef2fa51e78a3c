// Inside one long parallel region, the master updates all boundaries while the team waits. The fix shares them out.
#include "corpus.h"

KERNEL void smooth_interior(void) { COMPUTE(3); }
KERNEL void update_boundary(void) { COMPUTE(4); }

int main(int argc, char **argv) {
  bool fixed = is_fixed(argc, argv);
  print_thread("main");
  long long start = now_ns();
#pragma omp parallel
  for (int step = 0; step < 10; step++) {
#pragma omp for
    for (int block = 0; block < 4 * WORKERS; block++) smooth_interior();
    if (fixed) {
#pragma omp for
      for (int face = 0; face < 8; face++) update_boundary();
    } else {
#pragma omp master
      for (int face = 0; face < 8; face++) update_boundary();
#pragma omp barrier
    }
  }
  print_elapsed(start);
}
