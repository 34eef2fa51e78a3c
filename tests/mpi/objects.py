"""An mpi4py program for two ranks, with pickled objects and with buffers."""

from array import array

from mpi4py import MPI

world = MPI.COMM_WORLD
comm = world.Split(0, -world.rank)
other = 1 - comm.rank
for tag in range(10):
    request = comm.isend(list(range(1000 * tag)), other, tag)
    assert len(comm.recv(source=MPI.ANY_SOURCE, tag=tag)) == 1000 * tag
    request.wait()
requests = [comm.irecv(source=other, tag=10), comm.issend("text", other, 10)]
while not MPI.Request.testall(requests)[0]:
    pass
numbers = array("d", [1, 2, 3])
comm.Sendrecv_replace(numbers, other, 11)
comm.Allreduce(MPI.IN_PLACE, numbers)
total = comm.allreduce(comm.bcast(numbers[2]))
if comm.gather(total):
    print(total)
