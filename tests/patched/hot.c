/* Threads that call short functions while those are throttled, and a long one that is not. Half of them are not aligned. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#define EACH(X) X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(11) X(12) X(13) X(14) X(15)
#define DEFINE(n) __attribute__((noipa)) static long short_##n(long x) { return x * (n + 3) % 1000003 + n; }
#define CALL(n) x = short_##n(x);

EACH(DEFINE)

static long rounds;

__attribute__((noipa)) static long long_one(long x) {
  for (int round = 0; round < 500; round++) { EACH(CALL) }
  return x;
}

static void *worker(void *start) {
  long x = (long)start;
  for (long round = 0; round < rounds; round++) x = long_one(x);
  return (void *)x;
}

int main(int argc, char **argv) {
  pthread_t threads[4];
  rounds = argc > 1 ? atol(argv[1]) : 300;
  for (long at = 0; at < 4; at++) pthread_create(&threads[at], NULL, worker, (void *)at);
  for (int at = 0; at < 4; at++) {
    void *result;
    pthread_join(threads[at], &result);
    printf("%ld\n", (long)result);
  }
}
