// Stands in for libamdhip64.so.6: it has no GPU, but tells roctracer of calls and work as the real one does.
#include <hip/hip_runtime.h>

#include <atomic>
#include <ctime>

#include "roctracer_hip.h"

static std::atomic<int (*)(activity_domain_t, uint32_t, void *)> tracer;

extern "C" void hipRegisterTracerCallback(int (*function)(activity_domain_t, uint32_t, void *)) { tracer = function; }

const char *hipApiName(uint32_t id) {
  return id == HIP_API_ID_hipLaunchKernel ? "hipLaunchKernel" : id == HIP_API_ID_hipMemcpyAsync ? "hipMemcpyAsync" : "hipEventRecord";
}

extern "C" const char *hipGetCmdName(unsigned kind) { return kind == 0x11F4 ? "CopyHostToDevice" : "KernelExecution"; }

// Makes one call, whose work starts `later_ns` after it and lasts a microsecond.
extern "C" void stand_in_submit(uint32_t operation, uint64_t queue, uint64_t later_ns) {
  const uint32_t calls[] = {HIP_API_ID_hipLaunchKernel, HIP_API_ID_hipMemcpyAsync, HIP_API_ID_hipEventRecord};
  struct Trace {
    hip_api_data_t data;
    uint64_t enter_ns, phase_data;
    void (*enter)(uint32_t, Trace *), (*exit)(uint32_t, Trace *);
  } trace{};
  if (!tracer) return;
  const bool traced = tracer.load()(ACTIVITY_DOMAIN_HIP_API, calls[operation], &trace) == 0;
  if (traced && trace.enter) trace.enter(calls[operation], &trace);
  timespec now;
  clock_gettime(CLOCK_BOOTTIME, &now);
  if (traced) trace.exit(calls[operation], &trace);

  activity_record_t record{};
  record.domain = ACTIVITY_DOMAIN_HIP_OPS;
  record.op = operation;
  record.kind = operation == HIP_OP_ID_COPY ? 0x11F4 : 0x11F0;
  record.correlation_id = trace.data.correlation_id;
  record.begin_ns = now.tv_sec * 1000000000ull + now.tv_nsec + later_ns;
  record.end_ns = record.begin_ns + 1000;
  record.device_id = 2;
  record.queue_id = queue;
  if (operation == HIP_OP_ID_DISPATCH) record.kernel_name = "_Z5saxpyifPfS_";
  if (operation == HIP_OP_ID_COPY) record.bytes = 4096;
  tracer.load()(ACTIVITY_DOMAIN_HIP_OPS, operation, &record);
}
