/* Usage: THREADS REGIONS [wait]. Threads that do nothing but record. With `wait`, it then waits for a line. */
#include <omnitrace/omnitrace.h>
#include <pthread.h>

#include "check.h"

static long regions;

static void *work(void *unused) {
  OK(omnitrace_push_region("work"));
  for (long i = 0; i < regions / 4; i++) {
    OK(omnitrace_push_region("outer"));
    REGION("first");
    REGION(i % 2 ? "odd" : "even");
    OK(omnitrace_pop_region("outer"));
    REGION("first");
  }
  OK(omnitrace_pop_region("work"));
  return unused;
}

int main(int argc, char **argv) {
  pthread_t threads[64];
  regions = atol(argv[2]);
  for (int i = 0; i < atoi(argv[1]); i++) OK(pthread_create(&threads[i], NULL, work, NULL));
  for (int i = 0; i < atoi(argv[1]); i++) OK(pthread_join(threads[i], NULL));
  if (argc > 3) ready(), getchar(), work(NULL);
}
