#include <omnitrace/omnitrace.hpp>

// The integral of `function` from 0 to 1, by the midpoint rule.
extern "C" double integrate(double (*function)(double), int steps) {
  OMNITRACE_FUNCTION();
  double sum = 0;
  for (int step = 0; step < steps; step++) {
    OMNITRACE_REGION("step");
    sum += function((step + 0.5) / steps);
  }
  return sum / steps;
}
