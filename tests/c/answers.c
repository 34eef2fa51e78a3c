/* Programs whose reports have known answers. */
#include <omnitrace/omnitrace.h>
#include <pthread.h>
#include <signal.h>

#include "check.h"

static long number;

static void work(const char *name, long ms) {
  OK(omnitrace_push_region(name));
  sleep_ms(ms);
  OK(omnitrace_pop_region(name));
}

static void *worker(void *name) {
  work(name, strcmp(name, "long") == 0 ? 300 : 100);
  return NULL;
}

static void joins(void) {
  pthread_t threads[2];
  OK(pthread_create(threads, NULL, worker, "long"));
  OK(pthread_create(threads + 1, NULL, worker, "short"));
  work("meanwhile", 50);
  for (int i = 0; i < 2; i++) OK(pthread_join(threads[i], NULL));
  work("tail", 100);
}

static void *producer(void *pipe) {
  work("produce", 200);
  const uint64_t flow = omnitrace_begin_flow("sent");
  EXPECT(sizeof flow, write(((int *)pipe)[1], &flow, sizeof flow));
  return NULL;
}

static void hands_over(void) {
  int ends[2];
  uint64_t flow;
  pthread_t thread;
  OK(pipe(ends));
  OK(pthread_create(&thread, NULL, producer, ends));
  OK(omnitrace_push_region("receive"));
  EXPECT(sizeof flow, read(ends[0], &flow, sizeof flow));
  OK(omnitrace_pop_region("receive"));
  omnitrace_end_flow("received", flow);
  work("consume", 50);
}

/* The number is the milliseconds of `solve`. */
static void phases(void) {
  OK(omnitrace_push_region("step"));
  work("solve", number);
  OK(omnitrace_push_category_region(OMNITRACE_CATEGORY_MPI, "exchange", NULL, 0));
  for (int i = 0; i < 1000; i++) REGION("tiny");
  OK(omnitrace_pop_region("exchange"));
  OK(omnitrace_pop_region("step"));
  if (getenv("ALSO")) work(getenv("ALSO"), 0);
}

static void two_threads(void) {
  pthread_t thread;
  OK(pthread_create(&thread, NULL, worker, "both"));
  worker("both");
  OK(pthread_join(thread, NULL));
}

/* Two threads pass a flow back and forth, and each has a region between. The number is the rounds. */
static int pipes[2][2];

static void *player(void *first) {
  const int own = first != NULL;
  uint64_t flow = 0;
  if (first) EXPECT(sizeof flow, write(pipes[own][1], &flow, sizeof flow));
  for (long round = 0; round < number; round++) {
    EXPECT(sizeof flow, read(pipes[own][0], &flow, sizeof flow));
    omnitrace_end_flow("received", flow);
    REGION("turn");
    for (int i = 0; i < 100; i++) omnitrace_end_flow("own", omnitrace_begin_flow("own"));
    flow = omnitrace_begin_flow("sent");
    EXPECT(sizeof flow, write(pipes[!own][1], &flow, sizeof flow));
  }
  return NULL;
}

static void rally(void) {
  pthread_t thread;
  for (int i = 0; i < 2; i++) OK(pipe(pipes[i]));
  OK(pthread_create(&thread, NULL, player, NULL));
  player("first");
  OK(pthread_join(thread, NULL));
}

/* The number is how often a region of 50 ms is called. */
static void repeats(void) {
  for (long i = 0; i < number; i++) work("again", 50);
  if (getenv("KILLED")) raise(SIGKILL);
  if (getenv("STAYS")) ready(), (void)getchar();
}

/* A long region, and then so many short ones that a small journal cannot keep them. */
static void floods(void) {
  work("long", number);
  for (int i = 0; i < 200000; i++) REGION("tiny");
}

/* The number is the depth. */
static void deep(void) {
  for (long i = 0; i < number; i++) OK(omnitrace_push_region("level"));
  for (long i = 0; i < number; i++) OK(omnitrace_pop_region("level"));
}

static void names(void) {
  const char *names[] = {"</script><script>window.pwned=1</script>", "=SUM(A1)", "a;b 7", "\x1b[31mred", "say \"a,b\""};
  for (int i = 0; i < 5; i++) work(names[i], 2);
  omnitrace_pop_region("<b>never pushed</b>");
}

int main(int argc, char **argv) {
  number = argc > 2 ? atol(argv[2]) : 0;
  SCENARIO(joins);
  SCENARIO(hands_over);
  SCENARIO(phases);
  SCENARIO(two_threads);
  SCENARIO(rally);
  SCENARIO(repeats);
  SCENARIO(floods);
  SCENARIO(deep);
  SCENARIO(names);
  return 98;
}
