/* A library whose constructor calls its functions, on a thread too. */
#include <pthread.h>

static volatile long sink;

__attribute__((noinline)) long plugin_step(long n) { return sink += n + STEP; }

__attribute__((noinline)) long plugin_work(long steps) {
  for (long done = 0; done < steps; done++) plugin_step(1);
  return sink;
}

static void *plugin_thread(void *unused) { return plugin_step(0) ? unused : unused; }

__attribute__((constructor)) static void plugin_starts(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, plugin_thread, NULL);
  pthread_join(thread, NULL);
}
