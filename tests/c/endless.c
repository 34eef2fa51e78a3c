/* Records on THREADS threads until it is killed. Each thread keeps its count of ended regions in the file that
 * the last argument names, which outlives the kill. One before it gives the nanoseconds between regions. */
#include <fcntl.h>
#include <omnitrace/omnitrace.h>
#include <pthread.h>
#include <sys/mman.h>

#include "check.h"

#ifndef THREADS
#define THREADS 2
#endif

static long pause_ns = 20000;

static void *work(void *counter) {
  OK(omnitrace_push_region("work"));
  for (volatile long *ended = counter;; ++*ended) {
    REGION("step");
    if (pause_ns == 0) continue;
    for (const long until = now_ns() + pause_ns; now_ns() < until;) continue;
  }
}

int main(int argc, char **argv) {
  const int file = open(argv[argc - 1], O_RDWR | O_CREAT, 0600);
  OK(ftruncate(file, THREADS * sizeof(long)));
  volatile long *ended = mmap(NULL, THREADS * sizeof(long), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  pthread_t thread;
  if (argc > 2) pause_ns = atol(argv[1]);
  omnitrace_init_tooling();
  OK(omnitrace_push_region("main"));
  for (int i = 0; i < THREADS; i++) OK(pthread_create(&thread, NULL, work, (void *)&ended[i]));
  for (int i = 0; i < THREADS; i++)
    while (ended[i] == 0) sleep_ms(1);
  ready();
  for (;;) pause();
}
