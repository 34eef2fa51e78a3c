// Refinement has left rank 1 with most patches to load, which its threads share evenly. The fix moves some to rank 0.
#include "job.h"

KERNEL void load_patches(int patches) {
#pragma omp parallel for
  for (int patch = 0; patch < patches; patch++) nap(3);
}

int main(int argc, char **argv) {
  begin_job(argc, argv);
  for (int step = 0; step < 10; step++) {
    load_patches(fixed ? 18 : rank == 1 ? 32 : 4);
    reduce_residual(MPI_COMM_WORLD);
  }
  end_job();
}
