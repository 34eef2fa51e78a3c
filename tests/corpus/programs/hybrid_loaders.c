// Each rank loads its batch on two threads. Those of rank 1 share one connection, and so its lock. The fix gives
// each its own.
#include "job.h"

#include <omnitrace/user.h>

static pthread_mutex_t connections[2] = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER};

static void *loader(void *argument) {
  pthread_mutex_t *connection = &connections[!fixed && rank == 1 ? 0 : (long)argument];
  for (int sample = 0; sample < 5; sample++) {
    pthread_mutex_lock(connection);
    MARKED("load_sample", nap(8));
    pthread_mutex_unlock(connection);
  }
  return NULL;
}

int main(int argc, char **argv) {
  begin_job(argc, argv);
  for (int batch = 0; batch < 5; batch++) {
    run_threads(2, loader);
    MARKED("train", COMPUTE(10));
    MARKED("average_gradients", reduce_residual(MPI_COMM_WORLD));
  }
  end_job();
}
