/* Four ranks make communicators in every way. On each, a rank sends its rank in the job as the tag. */
#include "forms.h"

static int rank;

/* The handle is free for the next communicator afterwards. */
static void use(MPI_Comm comm) {
  int own, size, is_inter;
  if (comm == MPI_COMM_NULL) return;
  MPI_Comm_rank(comm, &own);
  MPI_Comm_size(comm, &size);
  MPI_Comm_test_inter(comm, &is_inter);
  int next = is_inter ? own : (own + 1) % size;
  MPI_Sendrecv(NULL, 0, MPI_INT, next, rank, NULL, 0, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, MPI_STATUS_IGNORE);
  MPI_Barrier(comm);
  MPI_Comm_free(&comm);
}

int main(void) {
  MPI_Comm world = MPI_COMM_WORLD, made, half, grid, inter;
  MPI_Group all, some;
  MPI_Request request;
  rank = start();
  MPI_Comm_group(world, &all);
  MPI_Group_incl(all, 3, (int[]){3, 0, 2}, &some);

  for (int turn = 0; turn < 2; turn++) MPI_Comm_dup(world, &made), use(made);
  MPI_Comm_idup(world, &made, &request), MPI_Wait(&request, MPI_STATUS_IGNORE), use(made);
  MPI_Comm_dup(MPI_COMM_SELF, &made), use(made);
  MPI_Comm_split(world, rank == 2 ? MPI_UNDEFINED : 0, -rank, &made), use(made);
  MPI_Comm_split_type(world, MPI_COMM_TYPE_SHARED, -rank, MPI_INFO_NULL, &made), use(made);
  MPI_Comm_create(world, some, &made), use(made);
  for (int turn = 0; turn < 2 && rank != 1; turn++) MPI_Comm_create_group(world, some, 5, &made), use(made);
  MPI_Cart_create(world, 2, (int[]){2, 2}, (int[]){0, 0}, 1, &grid);
  MPI_Cart_sub(grid, (int[]){1, 0}, &made), use(made), use(grid);
  MPI_Comm_split(world, rank % 2, -rank, &half);
  MPI_Intercomm_create(half, 0, world, 3 - rank % 2, 9, &inter);
  MPI_Bcast(&(int){0}, 1, MPI_INT, rank % 2 ? 0 : rank == 2 ? MPI_ROOT : MPI_PROC_NULL, inter);
  MPI_Intercomm_merge(inter, rank % 2, &made), use(made);
  MPI_Comm_dup(inter, &made), use(made), use(inter), use(half);
  return MPI_Finalize();
}
