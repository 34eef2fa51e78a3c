// Ranks 0 and 1 are bound to the same core. The fix gives each its own.
#include "job.h"

KERNEL void multiply_blocks(void) { COMPUTE(120); }

int main(int argc, char **argv) {
  begin_job(argc, argv);
  bind_to(!fixed && rank == 1 ? 0 : rank);
  for (int sweep = 0; sweep < 2; sweep++) {
    multiply_blocks();
    reduce_residual(MPI_COMM_WORLD);
  }
  end_job();
}
