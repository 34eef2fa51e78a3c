// Uses all of omnitrace.hpp in release 1.0. It is also built with OMNITRACE_DISABLED.
#include <omnitrace/omnitrace.hpp>

#include <cstdio>
#include <stdexcept>
#include <string>

namespace app {

template <typename T>
struct Grid {
  T step(T value) const {
    OMNITRACE_FUNCTION();
    OMNITRACE_COUNTER("test value", value);
    return value;
  }
};

void fail() {
  OMNITRACE_REGION("throws");
  throw std::runtime_error("caught");
}

}  // namespace app

static int evaluations = 0;

std::string made(int number) {
  evaluations++;
  return "phase " + std::to_string(number);
}

int main() {
#ifndef OMNITRACE_DISABLED
  omnitrace_init_library();
  { OMNITRACE_DYNAMIC_REGION(made(0)); }
  omnitrace_init_tooling();
#endif
  OMNITRACE_FUNCTION();
  OMNITRACE_REGION("first"); OMNITRACE_CATEGORY_REGION("solver", "second on its line");
  for (int number : {1, 2, 1}) {
    OMNITRACE_DYNAMIC_REGION(made(number));
    const char *name = number == 1 ? "odd" : "even";
    OMNITRACE_DYNAMIC_REGION(name);
  }
  std::printf("%d %g\n", app::Grid<int>().step(3), app::Grid<double>().step(0.5));
  try {
    app::fail();
  } catch (const std::exception &error) {
    OMNITRACE_MARK(error.what());
  }
  std::printf("%d names were made\n", evaluations);
}
