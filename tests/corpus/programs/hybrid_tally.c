// The detector lies in rank 0, whose threads look up each particle inside a critical section. Rank 1 only sees a slow
// reduction. The fix leaves just the tally in there.
#include "job.h"

static long hits;

KERNEL void look_up_particle(void) { nap(4); }

KERNEL void run_batch(void) {
#pragma omp parallel for
  for (int particle = 0; particle < 20; particle++) {
    if (fixed || rank != 0) look_up_particle();
    if (rank != 0) continue;
#pragma omp critical(detector)
    {
      if (!fixed) look_up_particle();
      hits++;
    }
  }
}

int main(int argc, char **argv) {
  begin_job(argc, argv);
  for (int batch = 0; batch < 6; batch++) {
    run_batch();
    MPI_Allreduce(MPI_IN_PLACE, &hits, 1, MPI_LONG, MPI_MAX, MPI_COMM_WORLD);
  }
  end_job();
  return hits != 120;
}
