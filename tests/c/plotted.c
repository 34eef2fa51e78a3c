// Counters that a plot can get wrong: one spike among many readings, a tiny value, and a single reading.
#include <omnitrace/omnitrace.h>

int main(void) {
  omnitrace_counter("once", 42);
  for (int step = 0; step < 20000; step++) {
    omnitrace_counter("depth", step == 12345 ? 5000 : 10);
    omnitrace_counter("residual", 0.001 * (1 + step % 2));
  }
  return 0;
}
