// Usage: counted direct|user|guard PAIRS. Makes pairs of nested regions in `counted_loop`, where callgrind counts.
#include <omnitrace/omnitrace.hpp>
#include <omnitrace/user.h>

#include <cstdlib>
#include <cstring>

// Names at fixed places in a page. The recorder looks a name up by its address, and takes care at a page's end.
alignas(4096) static char names[2][32] = {"outer_region_20bytes", "inner_region_20bytes"};

template <int (*push)(const char *), int (*pop)(const char *)>
static void by_name(long pairs) {
  for (long done = 0; done < pairs; done++) {
    push(names[0]);
    push(names[1]);
    pop(names[1]);
    pop(names[0]);
  }
}

static void by_guard(long pairs) {
  for (long done = 0; done < pairs; done++) {
    OMNITRACE_REGION("outer_region_20bytes");
    OMNITRACE_REGION("inner_region_20bytes");
  }
}

extern "C" __attribute__((noinline)) void counted_loop(const char *mode, long pairs) {
  if (std::strcmp(mode, "direct") == 0) by_name<omnitrace_push_region, omnitrace_pop_region>(pairs);
  if (std::strcmp(mode, "user") == 0) by_name<omnitrace_user_push_region, omnitrace_user_pop_region>(pairs);
  if (std::strcmp(mode, "guard") == 0) by_guard(pairs);
}

int main(int, char **argv) {
  omnitrace_init_tooling();
  counted_loop(argv[1], std::atol(argv[2]));
}
