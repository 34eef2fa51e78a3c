// Rank 1, the ocean, writes its diagnostics before it sends the fluxes that the others need. The fix sends first.
// Every rank has the same amount of work.
#include "job.h"

#include <omnitrace/user.h>

enum { OCEAN = 1 };
static double fluxes[128];

static void send_fluxes(void) {
  for (int to = 0; to < ranks; to++)
    if (to != OCEAN) MPI_Send(fluxes, 128, MPI_DOUBLE, to, 7, MPI_COMM_WORLD);
}

int main(int argc, char **argv) {
  begin_job(argc, argv);
  for (int step = 0; step < 12; step++) {
    MARKED("advect", COMPUTE(4));
    if (rank == OCEAN) {
      if (fixed) send_fluxes();
      MARKED("write_diagnostics", COMPUTE(18));
      if (!fixed) send_fluxes();
    } else {
      MPI_Recv(fluxes, 128, MPI_DOUBLE, OCEAN, 7, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
      MARKED("radiation", COMPUTE(18));
    }
    reduce_residual(MPI_COMM_WORLD);
  }
  end_job();
}
