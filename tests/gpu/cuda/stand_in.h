// What the test programs call in place of CUDA's runtime.
#ifndef STAND_IN_H
#define STAND_IN_H

#include <cupti.h>

#include <cstdint>
#include <functional>

struct Kernel {
  const char *name;
  // Given its begin, says when it ends; or 0, if that is not known yet.
  std::function<uint64_t(uint64_t)> end_ns;
  uint32_t stream = 7, device = 0;
  int threads = 128, registers = 32, shared_bytes = 0;
};

inline Kernel lasting(const char *name, double ms) {
  return {name, [=](uint64_t begin_ns) { return begin_ns + static_cast<uint64_t>(ms * 1e6); }};
}

extern "C" void start_driver();
void launch(const Kernel &kernel);
void synchronize();
void record_event(uintptr_t event, uint32_t stream);
void stream_awaits(uint32_t stream, uintptr_t event);
void await_stream(uint32_t stream);
void await_event(uintptr_t event);
// As a launch does when the queue is full.
void hold_lock(double ms);
// One of the driver's calls, inside one of the runtime's unless that is 0.
void call_driver(CUpti_CallbackId outer, CUpti_CallbackId id, const void *arguments, CUresult result = CUDA_SUCCESS);
// For Python: launches a kernel and waits for it.
extern "C" void run_kernel(int ms);
void sleep_ms(double ms);

#endif
