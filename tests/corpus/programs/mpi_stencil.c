// Rank 1 has most of the grid's rows. The fix gives each rank as many.
#include "job.h"

#include <omnitrace/user.h>

static void exchange_halos(void) {
  static double edge[256], halo[256];
  int up = (rank + 1) % ranks, down = (rank + ranks - 1) % ranks;
  MPI_Sendrecv(edge, 256, MPI_DOUBLE, up, 0, halo, 256, MPI_DOUBLE, down, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Sendrecv(edge, 256, MPI_DOUBLE, down, 1, halo, 256, MPI_DOUBLE, up, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv) {
  begin_job(argc, argv);
  int rows = fixed ? 100 : SHARE(rank == 1, 100, 60);
  for (int step = 0; step < 20; step++) {
    omnitrace_user_push_region("timestep");
    MARKED("exchange_halos", exchange_halos());
    MARKED("relax", COMPUTE(rows * 0.1));
    MARKED("converged", reduce_residual(MPI_COMM_WORLD));
    omnitrace_user_pop_region("timestep");
  }
  end_job();
}
