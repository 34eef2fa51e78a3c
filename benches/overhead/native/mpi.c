/* A loop of MPI calls: the function that -DPATTERN names. See ../src/lib.rs for the arguments. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

static int rank;
static double out, in;

/* Each returns how many calls it has made. */
int requests(void) {
  MPI_Request pending[2];
  MPI_Irecv(&in, 1, MPI_DOUBLE, rank, 0, MPI_COMM_WORLD, pending);
  MPI_Isend(&out, 1, MPI_DOUBLE, rank, 0, MPI_COMM_WORLD, pending + 1);
  MPI_Waitall(2, pending, MPI_STATUSES_IGNORE);
  return 3;
}

int exchange(void) {
  if (rank == 0) MPI_Send(&out, 1, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD);
  MPI_Recv(&in, 1, MPI_DOUBLE, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  if (rank == 1) MPI_Send(&out, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD);
  return 2;
}

int reduction(void) {
  MPI_Allreduce(&out, &in, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  return 1;
}

int polling(void) {
  int found;
  MPI_Iprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
  return 1;
}

int main(int argc, char **argv) {
  const long wanted = argc > 3 ? atol(argv[3]) : 1;
  long calls = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Barrier(MPI_COMM_WORLD);
  const double start = MPI_Wtime();
  while (calls < wanted) calls += PATTERN();
  if (rank == 0) printf("%f 0\n", (MPI_Wtime() - start) * 1e9 / calls);
  return MPI_Finalize();
}
