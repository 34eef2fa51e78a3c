/* Joins its threads before each fork and starts them again after it, as OpenBLAS does. */
#include <pthread.h>
#include <semaphore.h>
#include <sys/wait.h>

#include "check.h"

static pthread_t worker;
static sem_t stop;

static void *waits(void *unused) { return sem_wait(&stop), unused; }
static void start(void) { OK(pthread_create(&worker, NULL, waits, NULL)); }

static void join(void) {
  OK(sem_post(&stop));
  OK(pthread_join(worker, NULL));
}

int main(void) {
  OK(sem_init(&stop, 0, 0));
  OK(pthread_atfork(join, start, start));
  start();
  for (int status, i = 0; i < 3; i++) {
    if (fork() == 0) join(), exit(5);
    EXPECT(1, wait(&status) > 0 && status == 5 << 8);
  }
  join();
  puts("ok");
}
