// Rank 1 compresses a snapshot before it starts its sends, which the others await from any source. The fix starts them
// first.
#include "job.h"

enum { OWNER = 1 };

KERNEL void compress_snapshot(void) { COMPUTE(24); }
KERNEL void interpolate(void) { COMPUTE(24); }

int main(int argc, char **argv) {
  begin_job(argc, argv);
  static double field[64];
  MPI_Request requests[3];
  MPI_Status statuses[3];
  for (int step = 0; step < 10; step++) {
    if (rank == OWNER) {
      if (!fixed) compress_snapshot();
      for (int i = 0; i < ranks - 1; i++)
        MPI_Isend(field, 64, MPI_DOUBLE, (OWNER + 1 + i) % ranks, step, MPI_COMM_WORLD, &requests[i]);
      if (fixed) compress_snapshot();
      MPI_Waitall(ranks - 1, requests, statuses);
    } else {
      MPI_Irecv(field, 64, MPI_DOUBLE, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, requests);
      MPI_Wait(requests, MPI_STATUS_IGNORE);
      interpolate();
    }
    MPI_Barrier(MPI_COMM_WORLD);
  }
  end_job();
}
