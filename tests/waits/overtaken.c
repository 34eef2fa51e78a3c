/* The main thread finds a lock free, and another takes it first. A fault at the lock's first write holds that moment open. */
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

static void *lock;
static char kind;
static atomic_int step;

static void take(int writes) {
  if (kind == 'm') pthread_mutex_lock(lock);
  else if (kind == 's') sem_wait(lock);
  else if (writes) pthread_rwlock_wrlock(lock);
  else pthread_rwlock_rdlock(lock);
}

static void *overtakes(void *unused) {
  while (step < 1) usleep(1000);
  take(1);
  step = 2;
  usleep(300000);
  kind == 'm' ? pthread_mutex_unlock(lock) : kind == 's' ? sem_post(lock) : pthread_rwlock_unlock(lock);
  return unused;
}

static void at_fault(int number) {
  (void)number;
  mprotect(lock, 1, PROT_READ | PROT_WRITE);
  for (step = 1; step < 2;) usleep(1000);
}

int main(int argc, char **argv) {
  pthread_t thread;
  kind = argv[argc - 1][0];
  lock = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (kind == 's') sem_init(lock, 0, 1);
  mprotect(lock, 1, PROT_READ);
  signal(SIGSEGV, at_fault);
  pthread_create(&thread, NULL, overtakes, NULL);
  take(kind == 'w');
  return pthread_join(thread, NULL);
}
