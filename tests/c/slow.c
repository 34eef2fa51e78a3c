// Programs whose cause of slowness is known. They sleep in place of work, so the answers need no cores.
#include <omnitrace/user.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#ifdef WITH_MPI
#include <mpi.h>
#endif

static void work(const char *name, long ms) {
  omnitrace_user_push_region(name);
  usleep(1000 * ms);
  omnitrace_user_pop_region(name);
}

#ifdef WITH_MPI

// Usage: ENDING MS0 MS1 ... Five steps in which rank N works for MSN, and all then meet.
int main(int argc, char **argv) {
  int rank;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  omnitrace_user_push_region("run");
  for (int step = 0; step < 5; step++) {
    work("compute", atoi(argv[2 + rank]));
    if (step == 4 && rank == 1 && strcmp(argv[1], "killed") == 0) raise(SIGKILL);
    MPI_Barrier(MPI_COMM_WORLD);
  }
  omnitrace_user_pop_region("run");
  MPI_Finalize();
}

#else

static int stop[2];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void *idles(void *unused) {
  char byte;
  return read(stop[0], &byte, 1) == 1 ? unused : NULL;
}

static void *shares(void *number) {
  work("<b>\x1b[31mshare", (long)number == 1 ? 700 : 100);
  return NULL;
}

static void *takes_turns(void *unused) {
  for (int turn = 0; turn < 4; turn++) {
    pthread_mutex_lock(&lock);
    work("update", 50);
    pthread_mutex_unlock(&lock);
  }
  return unused;
}

static void run_three(void *(*body)(void *)) {
  pthread_t threads[3];
  for (long i = 0; i < 3; i++) pthread_create(&threads[i], NULL, body, (void *)i);
  for (long i = 0; i < 3; i++) pthread_join(threads[i], NULL);
}

// Main does all the work. A helper sleeps until main tells it to leave.
static int idle_helper(void) {
  pthread_t thread;
  if (pipe(stop)) return 1;
  pthread_create(&thread, NULL, idles, NULL);
  work("solve", 300);
  if (write(stop[1], "x", 1) != 1) return 1;
  return pthread_join(thread, NULL);
}

// The uneven threads, and then more regions than a small timeline keeps.
static void long_tail(void) {
  run_three(shares);
  for (int i = 0; i < 300000; i++) {
    omnitrace_user_push_region("tail");
    omnitrace_user_pop_region("tail");
  }
}

int main(int argc, char **argv) {
  if (argc < 2) return 2;
  if (strcmp(argv[1], "idle_helper") == 0) return idle_helper();
  if (strcmp(argv[1], "uneven") == 0) run_three(shares);
  if (strcmp(argv[1], "locked") == 0) run_three(takes_turns);
  if (strcmp(argv[1], "long_tail") == 0) long_tail();
}

#endif
