/* Calls whose numbers are known, for builds with and without -finstrument-functions. Nothing is inlined. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#define APART __attribute__((noinline, used))

static volatile long sink;

APART static long fibonacci(long n) {
  sink++;
  const long sum = n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
  sink++;
  return sum;
}

APART static int compare(const void *a, const void *b) { return *(const int *)a - *(const int *)b + (int)(sink & 0); }

APART static long leaf(long n) { return sink += n; }

APART static long jumps_to_leaf(long n) { return leaf(n + sink % 2); }

APART static long jumps_twice(long n) { return jumps_to_leaf(n + sink % 2); }

APART static void *worker(void *unused) {
  for (long done = 0; done < 3000; done++) jumps_twice(done);
  return unused;
}

APART static void never_called(void) { sink = 7 * sink + 1; }

__attribute__((constructor)) static void constructor(void) { leaf(1); }

int main(int argc, char **argv) {
  pthread_t threads[2];
  int numbers[100];
  for (int at = 0; at < 100; at++) numbers[at] = at * 37 % 100;
  qsort(numbers, 100, sizeof *numbers, compare);
  for (int at = 0; at < 2; at++) pthread_create(&threads[at], NULL, worker, NULL);
  for (int at = 0; at < 2; at++) pthread_join(threads[at], NULL);
  if (argc > 2) never_called();
  printf("%ld %d\n", fibonacci(argc > 1 ? atol(argv[1]) : 15), numbers[99]);
}
