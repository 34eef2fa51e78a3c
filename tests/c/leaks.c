/* Frees all that it allocates, in so many generations of processes, unless a second argument asks for one leak. */
#include <pthread.h>
#include <sys/wait.h>

#include "check.h"

static void *works(void *unused) {
  free(malloc((size_t)burn(100) % 100));
  return unused;
}

static void *leaks(void *unused) {
  void *volatile block = malloc(1234);
  return block = NULL, block ? block : unused;
}

static void on_thread(void *(*work)(void *)) {
  pthread_t thread;
  OK(pthread_create(&thread, NULL, work, NULL));
  OK(pthread_join(thread, NULL));
}

int main(int argc, char **argv) {
  for (int status, generations = atoi(argv[1]);;) {
    on_thread(works);
    if (--generations == 0) break;
    if (fork() == 0) continue;
    EXPECT(1, wait(&status) > 0 && status == 0);
    break;
  }
  if (argc > 2) on_thread(leaks);
}
