/* OpenMP with known answers. A thread that is to come last waits for a flag of the other's, and then sleeps. */
#include "turns.h"

#include <omp.h>
#include <signal.h>
#include <sys/wait.h>

#define APART __attribute__((noinline))

static int flags[4], count;

static void come_last(int flag, int thread) {
  omp_get_thread_num() == thread ? (until_set(&flags[flag]), nap(100)) : set(&flags[flag], 1);
}

APART static void first_phase(void) {
#pragma omp parallel num_threads(2) /* first_phase */
  {
    come_last(0, 1);
#pragma omp barrier
    come_last(1, 0);
  }
}

APART static void second_phase(int flag) {
#pragma omp parallel num_threads(2) /* second_phase */
  come_last(flag, 0);
  releases("second_phase");
}

static void phases(void) {
  first_phase();
  releases("first_phase");
  nap(300);
  second_phase(2);
  nap(300);
}

static void killed(void) { phases(), nap(1500), raise(SIGKILL); }

static void forked(void) {
  int status;
  second_phase(0);
  if (fork() == 0) second_phase(1), exit(0);
  CHECK(wait(&status) > 0 && status == 0);
}

APART static void tasks(void) {
#pragma omp parallel num_threads(2)
#pragma omp single
  for (int i = 0; i < 20; i++) {
#pragma omp task /* tasks */
    nap(20);
  }
}

/* The worker takes the one task, which the main thread then waits for. */
APART static void awaits_task(void) {
#pragma omp parallel num_threads(2)
  if (omp_get_thread_num() == 0) {
    until_set(&flags[0]), nap(100);
#pragma omp task
    set(&flags[1], 1), nap(100);
    until_set(&flags[1]);
#pragma omp taskwait
  } else {
    set(&flags[0], 1);
  }
}

/* With tied tasks among the untied ones, LLVM 14's runtime now and then never ends. */
APART static long fibonacci(int n) {
  long a, b;
  if (n < 2) return n;
#pragma omp task shared(a) untied
  a = fibonacci(n - 1);
#pragma omp task shared(b) untied
  b = fibonacci(n - 2);
#pragma omp taskwait
  return a + b;
}

APART static void many_tasks(void) {
#pragma omp parallel num_threads(3)
#pragma omp single
  {
    printf("%ld\n", fibonacci(10));
#pragma omp taskloop num_tasks(7)
    for (int i = 0; i < 70; i++) __atomic_add_fetch(&count, 1, __ATOMIC_RELAXED);
  }
}

APART static void hold(int flag) { set(&flags[flag], 1), until_set(&flags[flag + 1]), nap(100); }

/* The worker holds a critical section and then a lock, and the main thread waits for each. */
APART static void locks(void) {
  omp_lock_t lock;
  omp_init_lock(&lock);
#pragma omp parallel num_threads(2)
  {
    const int is_main = omp_get_thread_num() == 0;
    if (is_main) until_set(&flags[0]), set(&flags[1], 1);
#pragma omp critical /* critical */
    if (!is_main) hold(0);
    if (is_main) until_set(&flags[2]), CHECK(!omp_test_lock(&lock)), releases("tested"), set(&flags[3], 1);
    omp_set_lock(&lock); /* lock */
    if (!is_main) hold(2);
    omp_unset_lock(&lock);
  }
  for (int i = 0; i < 100; i++) omp_set_lock(&lock), omp_unset_lock(&lock);
}

APART static void cancels(void) {
#pragma omp parallel num_threads(2)
  {
#pragma omp for schedule(dynamic)
    for (int i = 0; i < 100000; i++) {
#pragma omp cancel for if (i == 3)
#pragma omp cancellation point for
      nap(1);
    }
#pragma omp master
    nap(1);
  }
}

int main(int argc, char **argv) {
#define SCENARIO(name) \
  if (argc > 1 && strcmp(argv[1], #name) == 0) return name(), 0
  SCENARIO(phases);
  SCENARIO(killed);
  SCENARIO(forked);
  SCENARIO(tasks);
  SCENARIO(awaits_task);
  SCENARIO(many_tasks);
  SCENARIO(locks);
  SCENARIO(cancels);
  return 98;
}
