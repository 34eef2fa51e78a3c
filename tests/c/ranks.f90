! An MPI program that knows nothing of omnitrace.
program ranks
  use mpi
  implicit none
  integer :: error, numbers(10), total
  call MPI_Init(error)
  numbers = 1
  call MPI_Bcast(numbers, 10, MPI_INTEGER, 0, MPI_COMM_WORLD, error)
  call MPI_Allreduce(numbers(1), total, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, error)
  call MPI_Barrier(MPI_COMM_WORLD, error)
  call MPI_Finalize(error)
end program
