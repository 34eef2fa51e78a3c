// Usage: programs SCENARIO PASSES [PERCENT]
//
// Threaded programs in which one function really takes PERCENT less time. Each prints a checksum, and on stderr the
// nanoseconds for a pass. They are built for Coz with -DCOZ, and without progress points with -DUNMARKED.
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#if defined COZ
#include <coz.h>
#define PROGRESS COZ_PROGRESS_NAMED("pass");
#define BEGIN(name) COZ_BEGIN(name);
#define END(name) COZ_END(name);
#else
#ifdef UNMARKED
#define OMNITRACE_CAUSAL_ENABLED 0
#endif
#include <omnitrace/causal.h>
#define PROGRESS OMNITRACE_CAUSAL_PROGRESS_NAMED("pass")
#define BEGIN OMNITRACE_CAUSAL_BEGIN
#define END OMNITRACE_CAUSAL_END
#endif

// With -DSLEEPS the work is a region that sleeps, and so needs no free core.
#ifdef SLEEPS
#define SPEND(name, us) BEGIN(name) usleep(4 * (us)), value += __LINE__; END(name)
#define IDLE_US 9000
#else
#define SPEND(name, us) for (long left = (us) * 800; left > 0; left--) value = value * 6364136223846793005u + __LINE__;
#define IDLE_US 3000
#endif

static long passes, kept_percent = 100;
static atomic_ulong checksum;

// A function of one line, which takes about so many microseconds. No two have the same code, which would be merged.
#define WORK(name, us)                               \
  __attribute__((noinline)) static void name(void) { \
    uint64_t value = 1;                              \
    SPEND(#name, us)                                 \
    checksum += value;                               \
  }
#define DIALLED(us) (us) * kept_percent / 100

static double now_ns(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1e9 + time.tv_nsec;
}

static void in_two_threads(void *(*first)(void *), void *(*second)(void *)) {
  pthread_t threads[2];
  pthread_create(&threads[0], NULL, first, NULL), pthread_create(&threads[1], NULL, second, NULL);
  pthread_join(threads[0], NULL), pthread_join(threads[1], NULL);
}

WORK(longer, DIALLED(4000))
WORK(shorter, 3200)
static void *run_longer(void *none) { return longer(), none; }
static void *run_shorter(void *none) { return shorter(), none; }
static void unequal(void) {
  for (long pass = 0; pass < passes; pass++) {
    in_two_threads(run_longer, run_shorter);
    PROGRESS
  }
}

WORK(parse, DIALLED(900))
WORK(store, 600)
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static int queued;
static void change_queue(int by) {
  pthread_mutex_lock(&lock);
  while (queued + by < 0 || queued + by > 8) pthread_cond_wait(&changed, &lock);
  queued += by;
  pthread_cond_broadcast(&changed), pthread_mutex_unlock(&lock);
}
static void *produce(void *none) {
  for (long pass = 0; pass < passes; pass++) parse(), change_queue(1);
  return none;
}
static void *consume(void *none) {
  for (long pass = 0; pass < passes; pass++) {
    change_queue(-1), store();
    PROGRESS
  }
  return none;
}
static void pipeline(void) { in_two_threads(produce, consume); }

WORK(update, DIALLED(900))
WORK(think, 600)
static void *take_turns(void *none) {
  for (long pass = 0; pass < passes / 2; pass++) {
    think();
    pthread_mutex_lock(&lock), update(), pthread_mutex_unlock(&lock);
    PROGRESS
  }
  return none;
}
static void convoy(void) { in_two_threads(take_turns, take_turns); }

WORK(assemble, DIALLED(1500))
WORK(exchange, 1000)
WORK(relax, 500)
static pthread_barrier_t barrier;
static void *first_half(void *none) {
  for (long pass = 0; pass < passes; pass++) {
    assemble(), pthread_barrier_wait(&barrier), relax(), pthread_barrier_wait(&barrier);
    PROGRESS
  }
  return none;
}
static void *second_half(void *none) {
  for (long pass = 0; pass < passes; pass++) exchange(), pthread_barrier_wait(&barrier), relax(), pthread_barrier_wait(&barrier);
  return none;
}
static void barriers(void) { pthread_barrier_init(&barrier, NULL, 2), in_two_threads(first_half, second_half); }

// Most of the server's time comes after its answer.
WORK(look_up, DIALLED(900))
WORK(render, 400)
WORK(audit, 1800)
static sem_t asked, answered;
static double latency_ns;
static void *serve(void *none) {
  for (long pass = 0; pass < passes; pass++) sem_wait(&asked), look_up(), render(), sem_post(&answered), audit();
  return none;
}
static void *ask(void *none) {
  for (long pass = 0; pass < passes; pass++) {
    latency_ns -= now_ns();
    BEGIN("request")
    sem_post(&asked), sem_wait(&answered);
    END("request")
    latency_ns += now_ns();
    usleep(IDLE_US);
  }
  return none;
}
static void server(void) { sem_init(&asked, 0, 0), sem_init(&answered, 0, 0), in_two_threads(serve, ask); }

// The sooner a helper is back from `poll_slowly`, the more often it holds the lock that the main work needs.
WORK(poll_slowly, DIALLED(2000))
WORK(tidy, 1000)
WORK(step, 600)
static atomic_bool is_over;
static void *help(void *none) {
  while (!is_over) poll_slowly(), pthread_mutex_lock(&lock), tidy(), pthread_mutex_unlock(&lock);
  return none;
}
static void *advance(void *none) {
  for (long pass = 0; pass < passes; pass++) {
    pthread_mutex_lock(&lock), pthread_mutex_unlock(&lock), step();
    PROGRESS
  }
  is_over = 1;
  return none;
}
static void contention(void) { in_two_threads(help, advance), checksum = 0; }

int main(int count, char **words) {
  passes = atol(words[2]), kept_percent -= count > 3 ? atol(words[3]) : 0;
  const double start_ns = now_ns();
#define SCENARIO(name) if (!strcmp(words[1], #name)) name();
  SCENARIO(unequal) SCENARIO(pipeline) SCENARIO(convoy) SCENARIO(barriers) SCENARIO(server) SCENARIO(contention)
  fprintf(stderr, "%.0f ns\n", (latency_ns ? latency_ns : now_ns() - start_ns) / passes);
  printf("%lu\n", checksum);
}
