/* The same as tests/outside/src/bin/recursive.rs. */
#define _GNU_SOURCE
#include <omnitrace/omnitrace.h>
#include <omnitrace/user.h>
#include <pthread.h>
#include <stdio.h>

#include "check.h"

static void descend(long levels) {
  OK(omnitrace_push_region("descend"));
  if (levels > 1) {
    descend(levels - 1);
    descend(levels - 1);
  }
  OK(omnitrace_pop_region("descend"));
}

static void *work(void *levels) {
  char name[16];
  snprintf(name, sizeof name, "worker %d", (char)(long)levels);
  pthread_setname_np(pthread_self(), name);
  descend((long)levels);
  return NULL;
}

int main(void) {
  pthread_t threads[3];
  omnitrace_init_tooling();
  for (long i = 0; i < 3; i++) OK(pthread_create(&threads[i], NULL, work, (void *)(i + 2)));
  for (long i = 0; i < 3; i++) OK(pthread_join(threads[i], NULL));
  OK(omnitrace_user_push_region("outer"));
  OK(omnitrace_user_push_region("sleep"));
  const long start = now_ns();
  sleep_ms(50);
  const long slept = now_ns() - start;
  OK(omnitrace_user_pop_region("sleep"));
  OK(omnitrace_user_pop_region("outer"));
  omnitrace_finalize();
  printf("%ld\n", slept);
  return 0;
}
