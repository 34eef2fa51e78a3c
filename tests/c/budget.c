// Usage: budget SCENARIO CALLS. Short regions in the ways that an overhead budget has to cope with.
#include <omnitrace/omnitrace.h>
#include <omnitrace/user.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define PUSH omnitrace_user_push_region
#define POP omnitrace_user_pop_region

static long calls;
static _Thread_local uint64_t state = 1;

static unsigned below(unsigned limit) {
  state = state * 6364136223846793005u + 1442695040888963407u;
  return (state >> 33) % limit;
}

__attribute__((noinline)) static void work(unsigned steps) {
  while (steps--) below(2);
}

// Every fourth call of `heavy` is long, which timing at a fixed interval could miss.
static void steady(void) {
  PUSH("loop");
  for (long call = 0; call < calls; call++) {
    PUSH("heavy"), work(call % 4 ? 150 : 750), POP("heavy");
    PUSH("light"), work(150), POP("light");
  }
  POP("loop");
}

static void rare(void) {
  for (long call = 1; call <= calls; call++) {
    PUSH("insert"), PUSH("hash"), work(20), POP("hash");
    if (call % (calls / 4) == 0) PUSH("grow"), usleep(100000), POP("grow");
    POP("insert");
  }
}

static void slows_down(void) {
  for (long call = 0; call < calls; call++) PUSH("step"), POP("step");
  for (int call = 0; call < 100; call++) PUSH("step"), usleep(10000), POP("step");
}

static sem_t done;
static void *worker(void *stays) {
  steady(), sem_post(&done);
  while (stays) pause();
  return NULL;
}

static void threads(void) {
  pthread_t thread;
  sem_init(&done, 0, 0);
  pthread_create(&thread, NULL, worker, NULL), pthread_join(thread, NULL);
  pthread_create(&thread, NULL, worker, &done), sem_wait(&done), sem_wait(&done);
}

// The fork comes inside a call that is only counted.
static void forks(void) {
  for (long call = 0; call < calls; call++) {
    PUSH("tick");
    if (call == calls - 7 && fork() == 0) POP("tick"), steady(), exit(0);
    POP("tick");
  }
  wait(NULL);
}

static void waits(void) {
  steady(), usleep(1000000), puts("done"), fflush(stdout), pause();
}

// More siblings and more depth than a thread keeps paths for.
static void many_paths(void) {
  char name[16];
  for (long call = 0; call < calls; call++) snprintf(name, sizeof name, "n%ld", call % 100), PUSH(name), POP(name);
  for (int round = 0; round < 3; round++) {
    for (int depth = 0; depth < 200; depth++) PUSH("deep");
    for (int depth = 0; depth < 200; depth++) POP("deep");
  }
}

// Any calls in a seeded order. Most are plain.
static void mixed(void) {
  static const char *const names[] = {"a", "b", "c"};
  int64_t number = 7;
  omnitrace_annotation_t note = {"number", OMNITRACE_INT64, &number};
  for (long call = 0; call < calls; call++) {
    const char *outer = names[below(2)], *inner = names[2];
    const unsigned kind = below(3000);
    PUSH(outer);
    if (kind == 0) omnitrace_user_stop_thread_trace();
    if (kind == 1) omnitrace_user_stop_trace();
    const uint64_t token = kind == 2 ? omnitrace_begin_named_region(inner, 1) : 0;
    if (kind != 2) kind == 3 ? omnitrace_user_push_annotated_region(inner, &note, 1) : PUSH(inner);
    if (kind == 4) omnitrace_end_span(omnitrace_begin_span("span"));
    if (kind == 5) omnitrace_mark("mark");
    if (kind == 0) omnitrace_user_start_thread_trace();
    if (kind == 1) omnitrace_user_start_trace();
    if (kind == 2) omnitrace_end_region(token);
    if (kind == 6) omnitrace_user_pop_annotated_region(inner, &note, 1);
    if (kind != 2 && kind != 6 && kind != 7) POP(inner);
    POP(outer);
  }
}

int main(int count, char **words) {
  if (count != 3) return 2;
  calls = atol(words[2]);
#define SCENARIO(name) if (!strcmp(words[1], #name)) name();
  SCENARIO(steady) SCENARIO(rare) SCENARIO(slows_down) SCENARIO(threads) SCENARIO(forks) SCENARIO(waits)
  SCENARIO(many_paths) SCENARIO(mixed)
}
