/* Stacks with little room left. Each scenario spends its time in `crowded`, and prints "ok". */
#define _GNU_SOURCE
#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "check.h"

#define APART __attribute__((noipa))

extern int omnitrace_push_region(const char *) __attribute__((weak)), omnitrace_pop_region(const char *) __attribute__((weak));
static char *bottom;

/* Memory above a page that cannot be touched. */
static char *guarded(size_t size) {
  char *guard = mmap(NULL, 65536 + size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  OK(mprotect(guard + 65536, size, PROT_READ | PROT_WRITE));
  return bottom = guard + 65536;
}

APART static void crowded(size_t used) {
  volatile char *block = alloca(used);
  for (size_t at = 0; at < used; at++) block[at] = 1;
  burn(200);
  block[0]++;
}

/* Leaves less than the kernel needs for a signal. */
static void fill(void) { crowded((size_t)((char *)__builtin_frame_address(0) - bottom) - 768); }

static void *most_of_32_kib(void *unused) { return crowded(26 << 10), unused; }
static void *all_of_it(void *unused) { return fill(), unused; }

static void on_thread(pthread_attr_t *attributes, void *(*work)(void *)) {
  pthread_t thread;
  OK(pthread_create(&thread, attributes, work, NULL));
  OK(pthread_join(thread, NULL));
}

static void on_coroutine(size_t size, void (*work)(void)) {
  static ucontext_t caller, coroutine;
  OK(getcontext(&coroutine));
  coroutine.uc_stack = (stack_t){.ss_sp = guarded(size), .ss_size = size};
  coroutine.uc_link = &caller;
  makecontext(&coroutine, work, 0);
  OK(swapcontext(&caller, &coroutine));
}

static void small_thread(void) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 32 << 10);
  on_thread(&attributes, most_of_32_kib);
}

static void thread_on_own_memory(void) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  OK(pthread_attr_setstack(&attributes, guarded(128 << 10), 128 << 10));
  on_thread(&attributes, all_of_it);
}

static void coroutine(void) { on_coroutine(8 << 10, fill); }

static void handler(int signal) {
  (void)signal;
  EXPECT(1, (size_t)((char *)__builtin_frame_address(0) - bottom) < (32 << 10));
  fill();
}

/* The program sees only its own, and its handler has all of it. */
static void alternate_stack(void) {
  const stack_t own = {.ss_sp = guarded(32 << 10), .ss_size = 32 << 10}, none = {.ss_flags = SS_DISABLE};
  struct sigaction action = {.sa_handler = handler, .sa_flags = SA_ONSTACK}, before;
  stack_t seen;
  OK(sigaltstack(&own, &seen));
  EXPECT(1, seen.ss_flags == SS_DISABLE && !seen.ss_sp && !seen.ss_size);
  OK(sigaction(SIGUSR1, &action, NULL));
  OK(sigaction(SIGUSR1, NULL, &before));
  OK(memcmp(&before.sa_mask, &action.sa_mask, 8));
  OK(raise(SIGUSR1));
  OK(sigaltstack(&none, &seen));
  EXPECT(1, seen.ss_sp == own.ss_sp && seen.ss_size == own.ss_size);
  coroutine();
}

/* Older headers call this size enough, and a program that takes no signal never learns otherwise. */
static void tiny_alternate_stack(void) {
  const stack_t own = {.ss_sp = guarded(4096), .ss_size = 2048};
  stack_t seen;
  if (sigaltstack(&own, NULL) == 0) {
    OK(sigaltstack(NULL, &seen));
    EXPECT(1, seen.ss_sp == own.ss_sp && seen.ss_size == own.ss_size);
  }
  crowded(1);
}

static void whole_recording(void) {
  OK(omnitrace_push_region("on a coroutine"));
  OK(omnitrace_pop_region("on a coroutine"));
  exit(0);
}

/* The recording starts and finishes there. */
static void recording_on_coroutine(void) { on_coroutine(24 << 10, whole_recording); }

static void say_ok(void) { puts("ok"); }

int main(int argc, char **argv) {
  atexit(say_ok);
  /* The loader's first look-up of a function takes kilobytes. */
  burn(1);
  SCENARIO(small_thread);
  SCENARIO(thread_on_own_memory);
  SCENARIO(coroutine);
  SCENARIO(alternate_stack);
  SCENARIO(tiny_alternate_stack);
  SCENARIO(recording_on_coroutine);
  return 98;
}
