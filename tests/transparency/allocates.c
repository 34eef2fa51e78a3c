/* Usage: allocates [overflow|leak|race]. Threads that allocate, take every kind of lock and fork. It is built with
 * jemalloc and with each sanitizer. The argument adds a fault for a sanitizer to find. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { THREADS = 3, TURNS = 100000 };

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_spinlock_t spin;
static pthread_barrier_t barrier;
static long sums[3];
static volatile long unguarded;
static const char *fault = "";

static void *work(void *unused) {
  pthread_barrier_wait(&barrier);
  if (strcmp(fault, "race") == 0) unguarded++;
  for (int turn = 0; turn < TURNS; turn++) {
    size_t size = 1 + (size_t)turn * 7919 % (turn % 1000 ? 500 : 300000);
    char *volatile block = calloc(size, 1);
    long value = block[size - 1] + (long)size;
    free(block);
    if (turn % 100) continue;
    pthread_mutex_lock(&mutex), sums[0] += value, pthread_mutex_unlock(&mutex);
    pthread_rwlock_wrlock(&rwlock), sums[1] += value, pthread_rwlock_unlock(&rwlock);
    pthread_spin_lock(&spin), sums[2] += value, pthread_spin_unlock(&spin);
  }
  return unused;
}

static void *misuse(void *unused) {
  char *volatile block = malloc(8);
  volatile int largest = 0x7fffffff, past = 8;
  if (strcmp(fault, "overflow") == 0) unguarded = largest + past + block[past];
  if (strcmp(fault, "leak") != 0) free(block);
  block = NULL;
  return unused;
}

int main(int argc, char **argv) {
  pthread_t threads[THREADS];
  int status = -1;
  if (argc > 1) fault = argv[1];
  setvbuf(stdout, NULL, _IOLBF, 0);
  pthread_spin_init(&spin, PTHREAD_PROCESS_PRIVATE);
  pthread_barrier_init(&barrier, NULL, THREADS);
  for (int at = 0; at < THREADS; at++) pthread_create(threads + at, NULL, work, NULL);
  for (int at = 0; at < THREADS; at++) pthread_join(threads[at], NULL);
  printf("%ld %ld %ld\n", sums[0], sums[1], sums[2]);
  if (fork() == 0) {
    pthread_mutex_lock(&mutex);
    puts(strdup("child"));
    _exit(9);
  }
  wait(&status);
  printf("%d\n", status);
  pthread_create(threads, NULL, misuse, NULL);
  return pthread_join(threads[0], NULL);
}
