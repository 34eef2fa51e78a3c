// A dense cluster lies in rank 1's box. The fix moves the boxes' walls.
// Decoy: the neighbour lists take more time in all than the forces, but the same on each rank.
#include "job.h"

KERNEL void build_neighbour_lists(void) { COMPUTE(20); }
KERNEL void compute_forces(int pairs) { COMPUTE(pairs * 0.01); }

int main(int argc, char **argv) {
  begin_job(argc, argv);
  int pairs = fixed ? 1400 : SHARE(rank == 1, 1400, 1200);
  static double own[192], all[4 * 192];
  for (int step = 0; step < 8; step++) {
    build_neighbour_lists();
    compute_forces(pairs);
    MPI_Allgather(own, 192, MPI_DOUBLE, all, 192, MPI_DOUBLE, MPI_COMM_WORLD);
  }
  end_job();
}
