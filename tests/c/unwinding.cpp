// Functions that are left without their exit hooks. The argument names the way.
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <ucontext.h>

#define KEPT __attribute__((noinline))
#define INLINED __attribute__((always_inline)) inline

static jmp_buf landing;
static volatile bool jumps;
static volatile int sink;

KEPT void leaf() { sink = 1; }
KEPT void fails() {
  if (jumps) longjmp(landing, 1);
  throw 1;
}
KEPT void middle() { fails(); }
KEPT void other() { fails(); }
// Its stack pointer is far below those of the functions that were left.
KEPT void large() {
  char text[9000];
  sink = snprintf(text, sizeof text, "%d", sink);
  leaf();
}
INLINED void inlined() { leaf(); }
KEPT void recurses(int depth) { depth > 0 ? recurses(depth - 1) : depth == 0 ? fails() : leaf(); }

#define ATTEMPT(call)           \
  try {                         \
    if (!setjmp(landing)) call; \
  } catch (int) {               \
  }

KEPT void *catches(void *) {
  ATTEMPT(middle())
  large();
  ATTEMPT(middle())
  inlined();
  ATTEMPT(recurses(2))
  leaf();
  // One place calls several functions. They fail often enough for some of them to be timed.
  static void (*volatile const tests[])() = {middle, other, leaf};
  for (volatile int i = 0; i < 3300; i = i + 1) ATTEMPT(tests[i % 3]())
  return nullptr;
}

// Nothing is left in the rest, although frames vary, or lie on other stacks above those that are open.
static char *upper_stack;
constexpr int STACK_BYTES = 1 << 18;

KEPT void aligned() {
  alignas(256) char text[256];
  char *more = (char *)__builtin_alloca(sink % 64 + 16);
  sink = snprintf(text, sizeof text, "%p", more);
}
KEPT void pushes(long, long, long, long, long, long, long, long, long, long last) { sink = last; }
KEPT void shifts(int bytes) {
  sink = snprintf((char *)__builtin_alloca(bytes), bytes, "%d", bytes);
  aligned();
  pushes(1, 2, 3, 4, 5, 6, 7, 8, 9, sink);
  inlined();
}
KEPT void handler(int) { leaf(); }
KEPT void interrupted() { raise(SIGUSR1), leaf(); }
KEPT void coroutine() { leaf(); }
KEPT void *visits(void *) {
  for (int bytes = 16; bytes <= 512; bytes += 16) shifts(bytes);
  char own_stack[STACK_BYTES];
  stack_t stack = {own_stack, 0, sizeof own_stack};
  struct sigaction action = {};
  action.sa_handler = handler, action.sa_flags = SA_ONSTACK;
  sigaltstack(&stack, nullptr), sigaction(SIGUSR1, &action, nullptr);
  interrupted();
  stack.ss_flags = SS_DISABLE, sigaltstack(&stack, nullptr);

  ucontext_t here, there;
  getcontext(&there);
  there.uc_stack = {upper_stack, 0, STACK_BYTES}, there.uc_link = &here;
  makecontext(&there, coroutine, 0);
  swapcontext(&here, &there);
  leaf();
  return nullptr;
}

int main(int, char **argv) {
  char stack[STACK_BYTES];
  upper_stack = stack, jumps = !strcmp(argv[1], "jumps");
  pthread_t thread;
  if (!strcmp(argv[1], "visits")) return pthread_create(&thread, nullptr, visits, nullptr) || pthread_join(thread, nullptr);
  catches(nullptr);
  leaf();
}
