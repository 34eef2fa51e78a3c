// Rank 0 flushes the last step's results before it takes the next, so the others' synchronous sends wait. The fix takes
// them first.
#include "job.h"

#include <omnitrace/user.h>

int main(int argc, char **argv) {
  begin_job(argc, argv);
  static double results[512];
  for (int step = 0; step < 12; step++) {
    if (rank == 0) {
      if (!fixed) MARKED("flush_to_disk", nap(20));
      for (int from = 1; from < ranks; from++)
        MPI_Recv(results, 512, MPI_DOUBLE, from, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
      if (fixed) MARKED("flush_to_disk", nap(20));
    } else {
      MPI_Ssend(results, 512, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD);
      MARKED("query_archive", nap(20));
    }
    MPI_Barrier(MPI_COMM_WORLD);
  }
  end_job();
}
