/* Takes and releases a mutex that no other thread wants. See ../src/lib.rs for the arguments. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static void *returns(void *unused) { return unused; }

int main(int argc, char **argv) {
  static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  const long pairs = argc > 3 ? atol(argv[3]) : 1;
  struct timespec start, end;
  pthread_t thread;
  /* Until there has been a second thread, nothing is recorded, and the C library uses no atomic instruction. */
  if (pthread_create(&thread, NULL, returns, NULL) || pthread_join(thread, NULL)) return 1;
  clock_gettime(CLOCK_MONOTONIC, &start);
  for (long pair = 0; pair < pairs; pair++) pthread_mutex_lock(&mutex), pthread_mutex_unlock(&mutex);
  clock_gettime(CLOCK_MONOTONIC, &end);
  printf("%f 0\n", ((end.tv_sec - start.tv_sec) * 1e9 + (end.tv_nsec - start.tv_nsec)) / pairs);
}
