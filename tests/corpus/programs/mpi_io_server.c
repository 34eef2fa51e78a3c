// Of the solvers, which have a communicator of their own, rank 1 reads the most tables. The fix shares them out.
// Decoy: the last rank only stores the result, and waits for it longer than anyone waits for anything.
#include "job.h"

#include <omnitrace/user.h>

enum { SERVER = WORKERS };

int main(int argc, char **argv) {
  begin_job(argc, argv);
  MPI_Comm group;
  MPI_Comm_split(MPI_COMM_WORLD, rank == SERVER, -rank, &group);
  double result = 0;
  if (rank == SERVER) {
    // Its wait spins, and must not take a core from a solver.
    if (sched_setscheduler(0, SCHED_IDLE, &(struct sched_param){0})) abort();
    MARKED("await_result", MPI_Recv(&result, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
    MARKED("store_result", nap(2));
  } else {
    for (int step = 0; step < 10; step++) {
      MARKED("read_tables", nap(fixed ? 20 : SHARE(rank == 1, 20, 12)));
      reduce_residual(group);
    }
    if (rank == 0) MPI_Send(&result, 1, MPI_DOUBLE, SERVER, 0, MPI_COMM_WORLD);
  }
  MPI_Comm_free(&group);
  end_job();
}
