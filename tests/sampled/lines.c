// One function with two loops, which two others call. The regions are opened by functions that stay on the stack.
#include <omnitrace/user.h>

static volatile long sink;

__attribute__((noinline)) static void relax(long steps) {
  for (long step = 0; step < steps; step++) sink = sink * 3 / 7 + step;      // a quarter
  for (long step = 0; step < 3 * steps; step++) sink = sink * 3 / 7 + step;  // three quarters
}

__attribute__((noinline)) static void coarse(void) {
  relax(20000000);
  sink++;
}

__attribute__((noinline)) static void fine(void) {
  omnitrace_user_push_region("smoothing");
  relax(80000000);
  omnitrace_user_pop_region("smoothing");
  sink++;
}

int main(void) {
  omnitrace_user_push_region("cycle");
  coarse();
  fine();
  omnitrace_user_pop_region("cycle");
  return 0;
}
