// Rank 0 builds the whole mesh while the others wait for it. With the fix each builds a part.
#include "job.h"

#include <omnitrace/user.h>

int main(int argc, char **argv) {
  begin_job(argc, argv);
  static int mesh[1024];
  if (fixed) {
    MARKED("build_mesh", COMPUTE(320.0 / ranks));
    MPI_Allgather(MPI_IN_PLACE, 0, MPI_INT, mesh, 1024 / ranks, MPI_INT, MPI_COMM_WORLD);
  } else {
    if (rank == 0) MARKED("build_mesh", COMPUTE(320));
    MPI_Bcast(mesh, 1024, MPI_INT, 0, MPI_COMM_WORLD);
  }
  for (int step = 0; step < 10; step++) {
    MARKED("solve", COMPUTE(15));
    reduce_residual(MPI_COMM_WORLD);
  }
  end_job();
}
