/* Each rank has a function of its own. */
#include <mpi.h>
#include <stdio.h>

__attribute__((noipa)) static int on_first(int n) { return n + 1000; }
__attribute__((noipa)) static int on_second(int n) { return n - 998; }
__attribute__((noipa)) static int on_third(int n) { return n + 1001; }

__attribute__((noipa)) static int adds_up(int own) {
  int sum;
  MPI_Allreduce(&own, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  return sum;
}

int main(int argc, char **argv) {
  int rank;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  printf("%d\n", adds_up((rank == 0 ? on_first : rank == 1 ? on_second : on_third)(rank)));
  return MPI_Finalize();
}
