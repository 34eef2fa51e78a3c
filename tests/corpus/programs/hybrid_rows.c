// Both ranks have as many entries of the matrix, but in rank 1 nearly all are in the second thread's rows. The fix
// splits the rows by their entries.
#include "job.h"

#include <omnitrace/user.h>
#include <omp.h>

int main(int argc, char **argv) {
  begin_job(argc, argv);
#pragma omp parallel
  if (rank == 1) name_thread("omp", omp_get_thread_num());
  for (int iteration = 0; iteration < 12; iteration++) {
#pragma omp parallel
    {
      int entries = fixed || rank == 0 ? 20 : omp_get_thread_num() == 1 ? 38 : 2;
      MARKED("read_rows", nap(entries));
    }
    MARKED("dot_product", reduce_residual(MPI_COMM_WORLD));
  }
  end_job();
}
