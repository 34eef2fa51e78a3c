/* An MPI program that knows nothing of omnitrace. */
#include <mpi.h>
#include <stdio.h>

int main(int argc, char **argv) {
  int rank, size, counts[4] = {1, 1, 1, 1}, places[4] = {0, 1, 2, 3};
  double out[100] = {1}, in[100];
  MPI_Request requests[2];
  MPI_Status statuses[2];
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  for (int turn = 0; turn < 3; turn++) {
    MPI_Irecv(in, 100, MPI_DOUBLE, (rank + size - 1) % size, 0, MPI_COMM_WORLD, requests);
    MPI_Isend(out, 100, MPI_DOUBLE, (rank + 1) % size, 0, MPI_COMM_WORLD, requests + 1);
    MPI_Waitall(2, requests, statuses);
  }
  MPI_Sendrecv(out, 5, MPI_INT, rank, 1, in, 5, MPI_INT, rank, 1, MPI_COMM_WORLD, statuses);
  MPI_Gather(rank ? (void *)out : MPI_IN_PLACE, 2, rank ? MPI_DOUBLE : MPI_DATATYPE_NULL, in, 2,
             rank ? MPI_DATATYPE_NULL : MPI_DOUBLE, 0, MPI_COMM_WORLD);
  MPI_Alltoallv(out, counts, places, MPI_FLOAT, in, counts, places, MPI_FLOAT, MPI_COMM_WORLD);
  MPI_Allreduce(out, in, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  if (rank == 0) printf("%g\n", in[0]);
  return MPI_Finalize();
}
