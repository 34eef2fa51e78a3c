// The ranks form a line and talk only to their neighbours. The flame is in rank 0, whose delay reaches the last
// through any ranks between, which are late through no fault of their own. The fix shares out the burning cells.
#include "job.h"

#include <omnitrace/user.h>

static void exchange_with_neighbours(void) {
  static double edges[2][32], halos[2][32];
  int neighbours[2] = {rank > 0 ? rank - 1 : MPI_PROC_NULL, rank + 1 < ranks ? rank + 1 : MPI_PROC_NULL};
  MPI_Request requests[4];
  MPI_Status statuses[4];
  for (int side = 0; side < 2; side++) {
    MPI_Irecv(halos[side], 32, MPI_DOUBLE, neighbours[side], 0, MPI_COMM_WORLD, &requests[side]);
    MPI_Isend(edges[side], 32, MPI_DOUBLE, neighbours[side], 0, MPI_COMM_WORLD, &requests[2 + side]);
  }
  MPI_Waitall(4, requests, statuses);
}

int main(int argc, char **argv) {
  begin_job(argc, argv);
  for (int step = 0; step < 25; step++) {
    MARKED("transport", COMPUTE(4));
    MARKED("chemistry", COMPUTE(fixed ? 7 : SHARE(rank == 0, 7, 5)));
    exchange_with_neighbours();
  }
  end_job();
}
