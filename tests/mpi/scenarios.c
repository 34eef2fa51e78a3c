/* Each function here is one test's program, which the first argument names. */
#include <omnitrace/user.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "forms.h"

#define WORLD MPI_COMM_WORLD

static int rank, data[1000];

static void windows(void) {
  int *memory, old;
  MPI_Win window;
  MPI_Win_allocate(400, 4, MPI_INFO_NULL, WORLD, &memory, &window);
  MPI_Win_fence(0, window);
  MPI_Put(data, 3, MPI_INT, 1 - rank, 0, 3, MPI_INT, window);
  MPI_Win_fence(0, window);
  MPI_Win_lock(MPI_LOCK_SHARED, 1 - rank, 0, window);
  MPI_Get(data + 1, 5, MPI_INT, 1 - rank, 1, 5, MPI_INT, window);
  MPI_Fetch_and_op(data, &old, MPI_INT, 1 - rank, 0, MPI_SUM, window);
  MPI_Win_unlock(1 - rank, window);
  MPI_Win_free(&window);
}

static void files(void) {
  MPI_File file;
  MPI_Request request;
  MPI_File_open(WORLD, "data.bin", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
  MPI_File_write_at_all(file, 12 * rank, data, 3, MPI_INT, MPI_STATUS_IGNORE);
  MPI_File_iwrite_at(file, 24 + 8 * rank, data, 2, MPI_INT, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_File_close(&file);
  MPI_Barrier(WORLD);
  MPI_File_open(WORLD, "data.bin", MPI_MODE_RDONLY, MPI_INFO_NULL, &file);
  MPI_File_read(file, data, 1000, MPI_INT, MPI_STATUS_IGNORE);
  MPI_File_close(&file);
}

/* Rank 1 spins until rank 0, which waits for it to begin, has slept. It prints how often it has asked in vain. */
static void polls(void) {
  int found = 0;
  long failures = 0;
  MPI_Request request;
  for (int tag = 0; tag < 2; tag++) {
    if (rank == 0) {
      MPI_Recv(NULL, 0, MPI_INT, 1, 9, WORLD, MPI_STATUS_IGNORE);
      usleep(200000);
      MPI_Send(data, 1, MPI_INT, 1, tag, WORLD);
      continue;
    }
    if (tag == 0) MPI_Irecv(data, 1, MPI_INT, 0, tag, WORLD, &request);
    MPI_Send(NULL, 0, MPI_INT, 0, 9, WORLD);
    for (found = 0; !found; failures += !found)
      tag == 0 ? MPI_Test(&request, &found, MPI_STATUS_IGNORE) : MPI_Iprobe(0, tag, WORLD, &found, MPI_STATUS_IGNORE);
    if (tag == 1) MPI_Recv(data, 1, MPI_INT, 0, tag, WORLD, MPI_STATUS_IGNORE);
  }
  if (rank == 1) printf("%ld\n", failures);
}

static void errors(void) {
  MPI_Request requests[2];
  MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
  if (rank == 0) {
    EXPECT(MPI_Send(data, 1, MPI_INT, 99, 0, WORLD) != MPI_SUCCESS);
    EXPECT(MPI_Send(data, 1, MPI_DATATYPE_NULL, 1, 0, WORLD) != MPI_SUCCESS);
    for (int tag = 0; tag < 3; tag++) MPI_Send(data, 2, MPI_INT, 1, tag, WORLD);
    return;
  }
  EXPECT(MPI_Recv(data, 1, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE) != MPI_SUCCESS);
  MPI_Probe(0, 2, WORLD, MPI_STATUS_IGNORE);
  MPI_Irecv(data, 2, MPI_INT, 0, 1, WORLD, requests);
  MPI_Irecv(data + 2, 1, MPI_INT, 0, 2, WORLD, requests + 1);
  EXPECT(MPI_Waitall(2, requests, ignored_statuses) != MPI_SUCCESS);
}

/* Its size is its tag. */
static void to_itself(int tag, int count) {
  MPI_Request requests[2 * count];
  int out[tag + 1], in[count][tag + 1];
  memset(out, 0, sizeof out);
  for (int at = 0; at < count; at++) MPI_Irecv(in[at], tag + 1, MPI_INT, MPI_ANY_SOURCE, tag, WORLD, requests + at);
  for (int at = 0; at < count; at++) MPI_Issend(out, tag, MPI_INT, rank, tag, WORLD, requests + count + at);
  MPI_Waitall(2 * count, requests, ignored_statuses);
}

static void many_requests(void) { to_itself(1, 1500); }

static void *thread(void *tag) {
  for (int turn = 0; turn < 1000; turn++) to_itself((long)tag, 1);
  return NULL;
}

static void threads(void) {
  pthread_t started[4];
  for (long tag = 0; tag < 4; tag++) pthread_create(started + tag, NULL, thread, (void *)tag);
  for (int tag = 0; tag < 4; tag++) pthread_join(started[tag], NULL);
}

static void pauses(void) {
  MPI_Comm made;
  omnitrace_user_stop_trace();
  MPI_Comm_dup(WORLD, &made);
  MPI_Barrier(made);
  omnitrace_user_start_trace();
  MPI_Barrier(made);
  omnitrace_user_stop_trace();
  to_itself(1, 1);
  omnitrace_user_start_trace();
  MPI_Barrier(made);
  MPI_Barrier(made);
}

static __attribute__((noinline)) void compute(void) {
  for (clock_t end = clock() + CLOCKS_PER_SEC / 100; clock() < end;)
    for (volatile int step = 0; step < 10000; step++) continue;
}

/* Rank 1 has had a child, and dies while rank 0 waits for one more message. */
static void dies(void) {
  if (rank == 1 && fork() == 0) _exit(0);
  wait(NULL);
  for (int tag = 0; tag <= 20; tag++) {
    if (rank == 1) compute();
    if (rank == 1 && tag == 20) raise(SIGKILL);
    rank == 1 ? MPI_Ssend(data, tag, MPI_INT, 0, tag, WORLD) : MPI_Recv(data, 99, MPI_INT, 1, tag, WORLD, MPI_STATUS_IGNORE);
    MPI_Barrier(WORLD);
  }
}

#if MPI_VERSION >= 4
static void partitions(void) {
  MPI_Request request;
  if (rank == 0) MPI_Psend_init(data, 4, 3, MPI_INT, 1, 7, WORLD, MPI_INFO_NULL, &request);
  if (rank == 1) MPI_Precv_init(data, 2, 6, MPI_INT, 0, 7, WORLD, MPI_INFO_NULL, &request);
  MPI_Start(&request);
  if (rank == 0) MPI_Pready(0, request), MPI_Pready_range(1, 2, request), MPI_Pready_list(1, (int[]){3}, request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Request_free(&request);
  MPI_Isendrecv(data, 2, MPI_INT, 1 - rank, 8, data + 2, 2, MPI_INT, 1 - rank, 8, WORLD, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static int sessions(void) {
  MPI_Session session;
  MPI_Group group;
  MPI_Comm made;
  MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
  MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
  MPI_Comm_create_from_group(group, "test", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &made);
  MPI_Group_free(&group);
  MPI_Comm_rank(made, &rank);
  MPI_Sendrecv_replace(data, 1, MPI_INT, 1 - rank, 3, 1 - rank, 3, made, MPI_STATUS_IGNORE);
  MPI_Comm_free(&made);
  return MPI_Session_finalize(&session);
}
#endif

int main(int count, char **words) {
#define CHOSEN(scenario) (count > 1 && !strcmp(words[1], #scenario))
#define RUN(scenario) \
  if (CHOSEN(scenario)) return scenario(), MPI_Finalize()
#if MPI_VERSION >= 4
  if (CHOSEN(sessions)) return sessions();
#endif
  int wanted = CHOSEN(threads) ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, level;
  MPI_Init_thread(NULL, NULL, wanted, &level);
  EXPECT(level >= wanted);
  MPI_Comm_rank(WORLD, &rank);
  RUN(windows);
  RUN(files);
  RUN(polls);
  RUN(errors);
  RUN(many_requests);
  RUN(threads);
  RUN(pauses);
  RUN(dies);
#if MPI_VERSION >= 4
  RUN(partitions);
#endif
  return 2;
}
