// What passes between the stand-ins for a runtime and for rocprofiler-sdk.
#pragma once
#include <ctime>
#include <functional>

#include "interface.h"

// Reports work that ran between these times.
using Completion = std::function<void(uint64_t start_ns, uint64_t end_ns)>;

// A runtime hands this over empty, and rocprofiler-sdk fills it in if it is there.
struct Table {
  void (*call)(rocprofiler_callback_tracing_kind_t, int operation, void *payload, const std::function<void()> &body);
  void (*symbol)(rocprofiler_callback_phase_t, uint64_t id, const char *name);
  Completion (*dispatch)(rocprofiler_kernel_dispatch_info_t);
  Completion (*copy)(rocprofiler_memory_copy_operation_t, uint64_t from, uint64_t to, uint64_t bytes);
};

// The agents. A GPU's node is its handle less `CPU`.
enum : uint64_t { CPU = 7000, GPU_1, GPU_2 };

// Numbers of functions. They are equal across runtimes, as the real ones are.
enum { LAUNCH, COPY, MALLOC, HSA_STORE = 0, HSA_COPY = 0, ALL_REDUCE = 0 };

// The tracer's clock, which is well ahead of the monotonic one.
inline uint64_t now_ns() {
  timespec now;
  clock_gettime(CLOCK_BOOTTIME, &now);
  return (now.tv_sec + 1000) * 1000000000ull + now.tv_nsec;
}
