// Regions that reach another tool: through omnitrace, or in the mode `beside` by the program's own calls.

#include <omnitrace/omnitrace.hpp>

#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string>

extern "C" {
extern long tool_calls;
void cali_begin_string(uint64_t, const char *);
void cali_safe_end_string(uint64_t, const char *);
}

struct Beside {
  const char *name;
  explicit Beside(const char *text) : name(text) {
    if (name) cali_begin_string(1, name);
  }
  ~Beside() {
    if (name) cali_safe_end_string(1, name);
  }
};

int main(int, char **argv) {
  const char *own = std::string(argv[1]) == "beside" ? "a_region_of_20_bytes" : nullptr;
  const long regions = std::atol(argv[3]);
  omnitrace_init_tooling();
  const auto start = std::chrono::steady_clock::now();
  for (long done = 0; done < regions; done += 2) {
    OMNITRACE_REGION("outer_region_20bytes");
    const Beside outer(own);
    OMNITRACE_REGION("inner_region_20bytes");
    const Beside inner(own);
  }
  const std::chrono::duration<double, std::nano> time = std::chrono::steady_clock::now() - start;
  std::printf("%f 0\n", time.count() / static_cast<double>(regions));
  return tool_calls != 2 * regions;
}
