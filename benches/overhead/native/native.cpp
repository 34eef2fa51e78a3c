// omnitrace through the shared library, from C and C++. See ../src/lib.rs for the arguments.

#include <omnitrace/omnitrace.hpp>
#include <omnitrace/user.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <string>

template <typename Pair>
static void measure(long regions, Pair pair) {
  const auto start = std::chrono::steady_clock::now();
  for (long done = 0; done < regions; done += 2) pair();
  const std::chrono::duration<double, std::nano> time = std::chrono::steady_clock::now() - start;
  std::printf("%f 0\n", time.count() / static_cast<double>(regions));
}

int main(int, char **argv) {
  const std::string mode = argv[1];
  const long regions = std::atol(argv[3]);
  // The names are made at run time, in buffers that the library has never seen.
  const std::string outer = "outer_region_" + std::to_string(20) + "bytes";
  const std::string inner = "inner_region_" + std::to_string(20) + "bytes";
  if (mode != "dormant") omnitrace_init_tooling();
  if (mode == "direct") {
    measure(regions, [&] {
      omnitrace_push_region(outer.c_str());
      omnitrace_push_region(inner.c_str());
      omnitrace_pop_region(inner.c_str());
      omnitrace_pop_region(outer.c_str());
    });
  } else if (mode == "user") {
    measure(regions, [&] {
      omnitrace_user_push_region(outer.c_str());
      omnitrace_user_push_region(inner.c_str());
      omnitrace_user_pop_region(inner.c_str());
      omnitrace_user_pop_region(outer.c_str());
    });
  } else {
    measure(regions, [] {
      OMNITRACE_REGION("outer_region_20bytes");
      OMNITRACE_REGION("inner_region_20bytes");
    });
  }
}
