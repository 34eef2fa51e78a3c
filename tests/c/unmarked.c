/* Programs for sampling, for the compilers' hooks and for the thread hooks. Only one scenario has a region. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>

#include "check.h"

#define APART __attribute__((noipa))

extern int omnitrace_push_region(const char *) __attribute__((weak)), omnitrace_pop_region(const char *) __attribute__((weak));
static long number;

APART static long heavy(void) { return burn(700) + 1; }
APART static long light(void) { return burn(300) + 2; }
APART static long first_caller(void) { return heavy() + 1; }

APART static void *second_caller(void *unused) {
  number += light();
  return unused;
}

static void split(void) {
  pthread_t thread;
  OK(pthread_create(&thread, NULL, second_caller, NULL));
  if (omnitrace_push_region) omnitrace_push_region("phase");
  first_caller();
  if (omnitrace_pop_region) omnitrace_pop_region("phase");
  OK(pthread_join(thread, NULL));
  if (getenv("DIE")) raise(SIGKILL);
}

APART static void naps(void) {
  for (const long until = now_ns() + 300000000; now_ns() < until;) poll(NULL, 0, 50);
}

static void *hammer(void *sum) {
  for (int round = 0; round < 150; round++) {
    int status;
    for (int i = 0; i < 20000; i++) {
      char *volatile block = malloc(16 + i % 5000);
      *(long *)sum += *block = (char)(i % 100);
      free(block);
    }
    OK(dlclose(dlopen("libm.so.6", RTLD_NOW)));
    OK(poll(NULL, 0, 1));
    const pid_t child = fork();
    if (child == 0) _exit(round % 7);
    EXPECT(child, waitpid(child, &status, 0));
    *(long *)sum += WEXITSTATUS(status);
  }
  return NULL;
}

static void hammers(void) {
  long sums[2] = {0, 0};
  pthread_t thread;
  OK(pthread_create(&thread, NULL, hammer, sums + 1));
  hammer(sums);
  OK(pthread_join(thread, NULL));
  printf("%ld %ld\n", sums[0], sums[1]);
}

APART static long leaf(long n) { return n; }
APART static long fibonacci(long n) { return n < 2 ? leaf(n) : fibonacci(n - 1) + fibonacci(n - 2); }
static void recurses(void) { printf("%ld\n", fibonacci(number)); }

static pthread_barrier_t barrier;

static void *meets(void *leave) {
  /* Each has its own, since a lock that has to wait is always recorded. */
  pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  pthread_barrier_wait(&barrier);
  OK(pthread_mutex_lock(&mutex));
  OK(pthread_mutex_unlock(&mutex));
  if (leave) pthread_exit(leave);
  return NULL;
}

static void threads(void) {
  pthread_t threads[2];
  void *result;
  pthread_barrier_init(&barrier, NULL, 2);
  for (int i = 0; i < 2; i++) OK(pthread_create(threads + i, NULL, meets, i ? threads : NULL));
  for (int i = 0; i < 2; i++) OK(pthread_join(threads[i], &result));
  EXPECT(threads, result);
}

int main(int argc, char **argv) {
  number = argc > 2 ? atol(argv[2]) : 0;
  SCENARIO(split);
  SCENARIO(naps);
  SCENARIO(hammers);
  SCENARIO(recurses);
  SCENARIO(threads);
  return 98;
}
