// An error handler leaves an MPI call by an exception, and then by longjmp. The calls after each must be recorded.
#include <mpi.h>

#include <csetjmp>

static std::jmp_buf back;
static bool throws = true;

static void leave(MPI_Comm *, int *, ...) {
  if (throws) throw 1;
  std::longjmp(back, 1);
}

int main() {
  MPI_Errhandler handler;
  MPI_Init(nullptr, nullptr);
  MPI_Comm_create_errhandler(leave, &handler);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
  try {
    MPI_Send(nullptr, 0, MPI_INT, 99, 0, MPI_COMM_WORLD);
    return 1;
  } catch (int) {
  }
  MPI_Barrier(MPI_COMM_WORLD);
  throws = false;
  if (!setjmp(back)) return MPI_Send(nullptr, 0, MPI_INT, 99, 0, MPI_COMM_WORLD), 1;
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Finalize();
}
