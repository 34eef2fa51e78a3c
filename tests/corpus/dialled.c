// Usage: dialled SHAPE HOW STEPS MS PERCENT. Programs whose `solve` can be made shorter by any percentage.
//
// In each step `solve` takes 10 times MS, and the second-slowest does `assemble` for 7 times MS. HOW is `compute`,
// `unmarked` for the same without regions, or `sleep`, which needs no core for each worker.
#include "programs/job.h"

#include <omnitrace/user.h>
#include <omp.h>
#include <semaphore.h>

static const char *how;
static int steps;
static double unit_ms, left;

#define WORK(name, ms)                                      \
  do {                                                      \
    if (strcmp(how, "unmarked") == 0) COMPUTE(ms);          \
    else if (strcmp(how, "sleep") == 0) MARKED(name, nap(ms)); \
    else MARKED(name, COMPUTE(ms));                         \
  } while (0)

static KERNEL void solve(void) { WORK("solve", 10 * unit_ms * left); }
static KERNEL void assemble(void) { WORK("assemble", 7 * unit_ms); }
static KERNEL void tidy(void) { WORK("tidy", 2 * unit_ms); }

// The last worker is the slowest.
static void work(long worker, long workers) { worker == workers - 1 ? solve() : worker == 0 ? assemble() : tidy(); }

static void allreduce(void) {
  work(rank, ranks);
  reduce_residual(MPI_COMM_WORLD);
}

// Messages of 256 KiB go round a ring.
static void halo(void) {
  static char out[1 << 18], in[1 << 18];
  MPI_Request requests[2];
  MPI_Status statuses[2];
  MPI_Irecv(in, sizeof in, MPI_CHAR, (rank + ranks - 1) % ranks, 0, MPI_COMM_WORLD, &requests[0]);
  work(rank, ranks);
  MPI_Isend(out, sizeof out, MPI_CHAR, (rank + 1) % ranks, 0, MPI_COMM_WORLD, &requests[1]);
  MPI_Waitall(2, requests, statuses);
}

// The messages for the last stage are there long before it asks for them.
static void pipeline(void) {
  int item = 0;
  if (rank > 0) MPI_Recv(&item, 1, MPI_INT, rank - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  work(rank, ranks);
  if (rank < ranks - 1) MPI_Send(&item, 1, MPI_INT, rank + 1, 0, MPI_COMM_WORLD);
}

// The slowest is the root, and has a serial part between the two operations.
static void rooted(void) {
  int value = rank, sum = 0;
  work(rank, ranks);
  MPI_Reduce(&value, &sum, 1, MPI_INT, MPI_SUM, ranks - 1, MPI_COMM_WORLD);
  if (rank == ranks - 1) tidy();
  MPI_Bcast(&sum, 1, MPI_INT, ranks - 1, MPI_COMM_WORLD);
}

static pthread_barrier_t barrier;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static sem_t room, items;

static void *meets(void *number) {
  for (int step = 0; step < steps; step++) work((long)number, 2), pthread_barrier_wait(&barrier);
  return NULL;
}

// A queue with room for two items.
static void *queues(void *is_consumer) {
  for (int step = 0; step < steps; step++)
    if (is_consumer) sem_wait(&items), solve(), sem_post(&room);
    else assemble(), sem_wait(&room), sem_post(&items);
  return NULL;
}

static void *locks(void *unused) {
  for (int step = 0; step < steps / 2; step++) {
    assemble();
    pthread_mutex_lock(&lock), solve(), pthread_mutex_unlock(&lock);
  }
  return unused;
}

static void openmp(void) {
  for (int step = 0; step < steps; step++) {
#pragma omp parallel num_threads(2)
    work(omp_get_thread_num(), 2);
    tidy();
  }
}

int main(int argc, char **argv) {
  if (argc != 6) return 2;
  how = argv[2], steps = atoi(argv[3]), unit_ms = atof(argv[4]), left = 1 - atof(argv[5]) / 100;
#define IS(shape) (strcmp(argv[1], shape) == 0)
  void (*step)(void) = IS("allreduce") ? allreduce : IS("halo") ? halo : IS("pipeline") ? pipeline : IS("rooted") ? rooted : NULL;
  if (step) {
    begin_job(argc, argv);
    for (int number = 0; number < steps; number++) step();
    end_job();
    return 0;
  }
  pthread_barrier_init(&barrier, NULL, 2), sem_init(&room, 0, 2), sem_init(&items, 0, 0);
  long long start = now_ns();
  if (IS("openmp")) openmp();
  else run_threads(2, IS("barrier") ? meets : IS("queue") ? queues : locks);
  print_elapsed(start);
}
