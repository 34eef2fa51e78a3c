/* Rank 0 sends to rank 1 in every way, on a communicator that has their ranks the other way round. */
#include "forms.h"

enum { SENDER = 1, RECEIVER = 0 };
static int data[100];
static char room[4000];
static MPI_Comm comm;

static void sends(void) {
  MPI_Request requests[2];
  MPI_Buffer_attach(room, sizeof room);
  CALL(Send)(data, 1, MPI_INT, RECEIVER, 1, comm);
  CALL(Ssend)(data, 2, MPI_INT, RECEIVER, 2, comm);
  CALL(Bsend)(data, 3, MPI_INT, RECEIVER, 3, comm);
  CALL(Send)(data, 4, MPI_INT, MPI_PROC_NULL, 4, comm);
  CALL(Issend)(data, 5, MPI_INT, RECEIVER, 5, comm, requests);
  CALL(Ibsend)(data, 6, MPI_INT, RECEIVER, 6, comm, requests + 1);
  MPI_Waitall(2, requests, ignored_statuses);
  CALL(Ssend_init)(data, 7, MPI_INT, RECEIVER, 7, comm, requests);
  for (int turn = 0; turn < 2; turn++) {
    MPI_Start(requests);
    MPI_Wait(requests, MPI_STATUS_IGNORE);
  }
  MPI_Request_free(requests);
  CALL(Send)(data, 8, MPI_INT, RECEIVER, 8, comm);
  CALL(Issend)(data, 9, MPI_INT, RECEIVER, 9, comm, requests);
  MPI_Request_free(requests);
  MPI_Datatype strided;
  MPI_Type_vector(5, 1, 3, MPI_INT, &strided);
  MPI_Type_commit(&strided);
  CALL(Send)(data, 2, strided, RECEIVER, 10, comm);
  CALL(Sendrecv)(data, 11, MPI_INT, RECEIVER, 11, data + 50, 50, MPI_INT, RECEIVER, 12, comm, MPI_STATUS_IGNORE);
}

static void receives(void) {
  MPI_Request requests[3] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL, MPI_REQUEST_NULL};
  MPI_Status statuses[3];
  MPI_Message message;
  int count, indices[3];
  CALL(Recv)(data, 100, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, MPI_STATUS_IGNORE);
  MPI_Probe(MPI_ANY_SOURCE, 2, comm, MPI_STATUS_IGNORE);
  CALL(Recv)(data, 100, MPI_INT, SENDER, 2, comm, statuses);
  EXPECT(statuses[0].MPI_SOURCE == SENDER && statuses[0].MPI_TAG == 2);
  MPI_Mprobe(SENDER, 3, comm, &message, MPI_STATUS_IGNORE);
  CALL(Mrecv)(data, 100, MPI_INT, &message, MPI_STATUS_IGNORE);
  CALL(Recv)(data, 100, MPI_INT, MPI_PROC_NULL, 4, comm, MPI_STATUS_IGNORE);
  CALL(Irecv)(data, 100, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, requests + 2);
  MPI_Waitany(3, requests, indices, MPI_STATUS_IGNORE);
  CALL(Irecv)(data + 50, 50, MPI_INT, SENDER, 99, comm, requests);
  CALL(Irecv)(data, 50, MPI_INT, SENDER, 6, comm, requests + 1);
  MPI_Waitsome(3, requests, &count, indices, statuses);
  MPI_Cancel(requests);
  MPI_Wait(requests, MPI_STATUS_IGNORE);
  CALL(Recv_init)(data, 100, MPI_INT, SENDER, 7, comm, requests + 1);
  for (int turn = 0; turn < 2; turn++) {
    MPI_Startall(1, requests + 1);
    MPI_Waitall(3, requests, ignored_statuses);
  }
  MPI_Request_free(requests + 1);
  MPI_Mprobe(SENDER, 8, comm, &message, statuses);
  CALL(Imrecv)(data, 100, MPI_INT, &message, requests);
  MPI_Wait(requests, statuses);
  CALL(Recv)(data, 100, MPI_INT, SENDER, 9, comm, MPI_STATUS_IGNORE);
  CALL(Recv)(data, 100, MPI_INT, SENDER, 10, comm, MPI_STATUS_IGNORE);
  CALL(Sendrecv_replace)(data, 12, MPI_INT, SENDER, 12, SENDER, MPI_ANY_TAG, comm, MPI_STATUS_IGNORE);
}

int main(void) {
  int rank = start();
  MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &comm);
  rank == 0 ? sends() : receives();
  return MPI_Finalize();
}
