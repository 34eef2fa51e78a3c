// Stands in for libamdhip64.so.6: it has no GPU, but tells roctracer of calls and work as the real one does.
// STAND_IN=newer gives it a function that roctracer does not know, and STAND_IN=older takes away those of ROCm 6.
// With STAND_IN=faulted, the GPU has a fault after the first submission.
#include <hip/hip_runtime.h>

#include <atomic>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <deque>
#include <map>
#include <mutex>

#include "roctracer_hip.h"

static std::atomic<int (*)(activity_domain_t, uint32_t, void *)> tracer;

extern "C" void hipRegisterTracerCallback(int (*function)(activity_domain_t, uint32_t, void *)) { tracer = function; }

static bool is(const char *version) { return getenv("STAND_IN") && strcmp(getenv("STAND_IN"), version) == 0; }

const char *hipApiName(uint32_t id) {
  if (is("newer") && id == HIP_API_ID_LAST + 1) return "hipFromTheFuture";
  return is("older") && id > 363 ? "unknown" : hip_api_name(id);
}

extern "C" const char *hipGetCmdName(unsigned kind) { return kind == 0x11F4 ? "CopyHostToDevice" : "KernelExecution"; }

static uint64_t now_ns() {
  timespec now;
  clock_gettime(CLOCK_BOOTTIME, &now);
  return now.tv_sec * 1000000000ull + now.tv_nsec;
}

// Reports a call that lasts as long as it does.
struct Call {
  hip_api_data_t data;
  uint64_t enter_ns = 0, phase_data = 0;
  void (*enter)(uint32_t, Call *) = nullptr, (*exit)(uint32_t, Call *) = nullptr;
  uint32_t id;

  explicit Call(uint32_t id, hip_api_data_t arguments = {}) : data(arguments), id(id) {
    if (tracer && tracer.load()(ACTIVITY_DOMAIN_HIP_API, id, this) == 0 && enter) enter(id, this);
  }
  ~Call() {
    if (exit) exit(id, this);
  }

  // Its work starts `later_ns` from now, and lasts a microsecond.
  activity_record_t work(uint32_t operation, uint64_t queue, uint64_t later_ns) const {
    activity_record_t record{};
    record.domain = ACTIVITY_DOMAIN_HIP_OPS;
    record.op = operation;
    record.kind = operation == HIP_OP_ID_COPY ? 0x11F4 : 0x11F0;
    record.correlation_id = data.correlation_id;
    record.begin_ns = now_ns() + later_ns;
    record.end_ns = record.begin_ns + 1000;
    record.device_id = 2;
    record.queue_id = queue;
    if (operation == HIP_OP_ID_DISPATCH) record.kernel_name = "_Z5saxpyifPfS_";
    if (operation == HIP_OP_ID_COPY) record.bytes = 4096;
    return record;
  }
};

static void report(activity_record_t record) {
  if (tracer) tracer.load()(ACTIVITY_DOMAIN_HIP_OPS, record.op, &record);
}

static std::atomic<bool> has_faulted;

// Makes one call, and reports its work at once.
extern "C" void stand_in_submit(uint32_t operation, uint64_t queue, uint64_t later_ns) {
  const uint32_t calls[] = {HIP_API_ID_hipLaunchKernel, HIP_API_ID_hipMemcpyAsync, HIP_API_ID_hipEventRecord};
  if (is("newer")) Call(HIP_API_ID_LAST + 1);
  const activity_record_t record = Call(calls[operation]).work(operation, queue, later_ns);
  report(record);
  has_faulted = is("faulted");
}

static thread_local int device;

// As HIP's own state, it is made at its first use and destroyed at the exit. A default stream's key is its device.
struct Streams {
  std::mutex lock;
  std::map<uintptr_t, std::deque<activity_record_t>> work;
  uintptr_t last = 100;
  bool is_capturing = false;
  bool is_gone = false;
  ~Streams() { *(volatile bool *)&is_gone = true; }
};

static Streams &streams() {
  static Streams all;
  if (all.is_gone) abort();
  return all;
}

static uintptr_t key(hipStream_t stream) { return stream ? uintptr_t(stream) : device; }

// The work is reported only when its stream is asked about after its end.
static void enqueue(const Call &call, uint32_t operation, hipStream_t stream, uint64_t later_ns) {
  const std::lock_guard held(streams().lock);
  if (!streams().is_capturing) streams().work[key(stream)].push_back(call.work(operation, key(stream), later_ns));
}

// A stream that is unknown is taken to be older than the tracing.
extern "C" void stand_in_launch(hipStream_t stream, uint64_t later_ns) {
  hip_api_data_t data{};
  data.args.hipLaunchKernel.stream = stream;
  enqueue(Call(HIP_API_ID_hipLaunchKernel, data), HIP_OP_ID_DISPATCH, stream, later_ns);
}

extern "C" void stand_in_copy(hipStream_t stream, uint64_t later_ns) {
  enqueue(Call(HIP_API_ID_hipMemcpyAsync), HIP_OP_ID_COPY, stream, later_ns);
}

extern "C" void stand_in_failed_launch() { Call{HIP_API_ID_hipLaunchKernel}; }

hipError_t hipStreamBeginCapture(hipStream_t stream, hipStreamCaptureMode) {
  hip_api_data_t data{};
  data.args.hipStreamBeginCapture.stream = stream;
  const Call call(HIP_API_ID_hipStreamBeginCapture, data);
  const std::lock_guard held(streams().lock);
  return streams().is_capturing = true, hipSuccess;
}

hipError_t hipStreamEndCapture(hipStream_t stream, hipGraph_t *) {
  hip_api_data_t data{};
  data.args.hipStreamEndCapture.stream = stream;
  const Call call(HIP_API_ID_hipStreamEndCapture, data);
  const std::lock_guard held(streams().lock);
  return streams().is_capturing = false, hipSuccess;
}

hipError_t hipStreamQuery(hipStream_t stream) {
  const Call call(HIP_API_ID_hipStreamQuery);
  const std::lock_guard held(streams().lock);
  // The real one would spoil the capture, or use a stream that is gone.
  if (streams().is_capturing || (stream && !streams().work.count(key(stream)))) abort();
  auto &work = streams().work[key(stream)];
  report(call.work(HIP_OP_ID_BARRIER, key(stream), 0));
  for (; !work.empty() && work.front().end_ns <= now_ns(); work.pop_front()) report(work.front());
  return work.empty() ? hipSuccess : hipErrorNotReady;
}

int hipGetStreamDeviceId(hipStream_t stream) {
  const std::lock_guard held(streams().lock);
  return streams().work.count(key(stream)) ? 0 : -1;
}

hipError_t hipStreamCreate(hipStream_t *stream) {
  hip_api_data_t data{};
  data.args.hipStreamCreate.stream = stream;
  const Call call(HIP_API_ID_hipStreamCreate, data);
  const std::lock_guard held(streams().lock);
  streams().work[key(*stream = hipStream_t(++streams().last))];
  return hipSuccess;
}

hipError_t hipStreamDestroy(hipStream_t stream) {
  hip_api_data_t data{};
  data.args.hipStreamDestroy.stream = stream;
  const Call call(HIP_API_ID_hipStreamDestroy, data);
  const std::lock_guard held(streams().lock);
  streams().work.erase(key(stream));
  return hipSuccess;
}

hipError_t hipSetDevice(int chosen) {
  hip_api_data_t data{};
  data.args.hipSetDevice.deviceId = device = chosen;
  return Call(HIP_API_ID_hipSetDevice, data), hipSuccess;
}

hipError_t hipEventQuery(hipEvent_t) { return Call(HIP_API_ID_hipEventQuery), hipErrorNotReady; }

hipError_t hipPeekAtLastError() {
  return has_faulted ? hipErrorLaunchFailure : (Call(HIP_API_ID_hipPeekAtLastError), hipSuccess);
}
