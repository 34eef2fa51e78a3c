! The same calls in each of Fortran's three bindings: -DHEADER, -DMODULE or -DMODERN.
program bindings
#if defined(MODERN)
  use mpi_f08
  implicit none
  type(MPI_Comm) :: comm
  type(MPI_Request) :: requests(2)
  type(MPI_File) :: file
#else
#if defined(MODULE)
  use mpi
  implicit none
#else
  implicit none
  include 'mpif.h'
#endif
  integer :: comm, requests(2), file
#endif
  integer :: error, rank
  integer, asynchronous :: outgoing(10), incoming(10)
  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, comm, error)
  outgoing = rank + 1
  call MPI_Irecv(incoming, 10, MPI_INTEGER, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, requests(1), error)
  call MPI_Issend(outgoing, 3, MPI_INTEGER, rank, 7, comm, requests(2), error)
  call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, error)
  if (incoming(3) /= 2 - rank) error stop 1
  call MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, incoming, 2, MPI_INTEGER, comm, error)
  call MPI_Bcast(incoming, 10, MPI_INTEGER, 0, comm, error)
  call MPI_File_open(comm, 'data.bin', MPI_MODE_CREATE + MPI_MODE_WRONLY, MPI_INFO_NULL, file, error)
  call MPI_File_write_all(file, outgoing, 5, MPI_INTEGER, MPI_STATUS_IGNORE, error)
  call MPI_File_close(file, error)
  call MPI_Finalize(error)
end program
