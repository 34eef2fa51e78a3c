// CUDA's driver, CUPTI and NVML in one library, with two GPUs that CUDA counts in the opposite order to NVML.
//
// It behaves as CUPTI 13.0 was seen to: a record is written at the launch, a flush completes the records in place up to the
// first that is still running, and only a buffer that is complete comes back without force.
#include "stand_in.h"

#include <dlfcn.h>
#include <nvml.h>
#include <time.h>

#include <cstdio>
#include <cstring>
#include <deque>
#include <map>
#include <mutex>
#include <set>

using Record = CUpti_ActivityKernel9;
constexpr uint32_t INCOMPLETE = 1u << 31;

struct Work {
  Kernel kernel;
  uint64_t launched_ns, begin_ns, end_ns;
  Record *record;
};

struct Buffer {
  uint8_t *start;
  size_t size, used;
};

struct Driver {
  std::recursive_mutex lock;
  CUpti_CallbackFunc callback;
  CUpti_BuffersCallbackRequestFunc request;
  CUpti_BuffersCallbackCompleteFunc complete;
  std::set<std::pair<int, uint32_t>> enabled;
  // The work whose records are not complete.
  std::deque<Work> works;
  std::map<std::pair<uint32_t, uint32_t>, uint64_t> free_ns;
  std::map<uintptr_t, uint64_t> events_ns;
  std::deque<Buffer> buffers;
  uint32_t correlation;
};
static Driver &driver = *new Driver();

#define RUNTIME(name) {{CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_RUNTIME_TRACE_CBID_##name}, #name}
#define DRIVER(name) {{CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_##name}, #name}
static const auto &names = *new std::map<std::pair<int, uint32_t>, const char *>{
    RUNTIME(cudaGetDeviceCount_v3020), RUNTIME(cudaLaunchKernel_v7000), RUNTIME(cudaDeviceSynchronize_v3020),
    RUNTIME(cudaStreamSynchronize_v3020), RUNTIME(cudaEventSynchronize_v3020), RUNTIME(cudaStreamWaitEvent_v3020),
    DRIVER(cuEventRecord), RUNTIME(cudaMalloc_v3020), RUNTIME(cudaFree_v3020), DRIVER(cuMemAlloc_v2), DRIVER(cuMemFree_v2),
    DRIVER(cuMemAllocAsync_ptsz), DRIVER(cuMemCreate), DRIVER(cuMemMap), DRIVER(cuMemUnmap)};

static uint64_t now_ns() {
  timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1000000000ull + time.tv_nsec;
}

void sleep_ms(double ms) {
  const long ns = ms * 1e6;
  const timespec time = {ns / 1000000000, ns % 1000000000};
  nanosleep(&time, nullptr);
}

static void call(CUpti_CallbackDomain domain, uint32_t id, const std::function<void()> &body,
                 const void *arguments = nullptr, CUresult result = CUDA_SUCCESS) {
  const std::string whole = names.at({domain, id});
  const std::string name = domain == CUPTI_CB_DOMAIN_RUNTIME_API ? whole.substr(0, whole.find("_v")) : whole;
  CUpti_CallbackData data = {};
  data.functionName = name.c_str(), data.functionParams = arguments, data.functionReturnValue = &result;
  data.correlationId = ++driver.correlation;
  if (driver.enabled.count({domain, id})) driver.callback(nullptr, domain, id, &data);
  body();
  data.callbackSite = CUPTI_API_EXIT;
  if (driver.enabled.count({domain, id})) driver.callback(nullptr, domain, id, &data);
}

void start_driver() {
  if (const char *tool = getenv("CUDA_INJECTION64_PATH"))
    reinterpret_cast<int (*)()>(dlsym(dlopen(tool, RTLD_NOW), "InitializeInjection"))();
  call(CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_RUNTIME_TRACE_CBID_cudaGetDeviceCount_v3020, [] {});
}

void call_driver(CUpti_CallbackId outer, CUpti_CallbackId id, const void *arguments, CUresult result) {
  const auto inner = [&] { call(CUPTI_CB_DOMAIN_DRIVER_API, id, [] {}, arguments, result); };
  outer ? call(CUPTI_CB_DOMAIN_RUNTIME_API, outer, inner) : inner();
}

// Works out the times that can be known by now. Returns whether all the work has ended.
static bool advance() {
  std::lock_guard guard(driver.lock);
  std::set<std::pair<uint32_t, uint32_t>> blocked;
  bool is_idle = true;
  for (Work &work : driver.works) {
    const std::pair queue(work.kernel.device, work.kernel.stream);
    if (!work.end_ns && !blocked.count(queue)) {
      work.begin_ns = std::max(work.launched_ns + 5000, driver.free_ns[queue] + 1000);
      if ((work.end_ns = work.kernel.end_ns(work.begin_ns))) driver.free_ns[queue] = work.end_ns;
    }
    if (!work.end_ns) blocked.insert(queue);
    is_idle = is_idle && work.end_ns && work.end_ns <= now_ns();
  }
  return is_idle;
}

static Record *new_record(const Kernel &kernel) {
  if (!driver.request) return nullptr;
  if (driver.buffers.empty() || driver.buffers.back().used + sizeof(Record) > driver.buffers.back().size) {
    size_t most;
    Buffer &buffer = driver.buffers.emplace_back();
    driver.request(&buffer.start, &buffer.size, &most);
  }
  Buffer &buffer = driver.buffers.back();
  Record *record = new (buffer.start + buffer.used) Record();
  buffer.used += sizeof *record;
  const uint32_t kind = INCOMPLETE | CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
  memcpy(&record->kind, &kind, sizeof kind);
  record->name = kernel.name, record->correlationId = driver.correlation;
  record->deviceId = kernel.device, record->streamId = kernel.stream;
  record->gridX = 10, record->gridY = record->gridZ = record->blockY = record->blockZ = 1;
  record->blockX = kernel.threads, record->registersPerThread = kernel.registers;
  record->staticSharedMemory = kernel.shared_bytes / 4;
  record->dynamicSharedMemory = kernel.shared_bytes - kernel.shared_bytes / 4;
  return record;
}

void launch(const Kernel &kernel) {
  call(CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_RUNTIME_TRACE_CBID_cudaLaunchKernel_v7000, [&] {
    std::lock_guard guard(driver.lock);
    driver.works.push_back({kernel, now_ns(), 0, 0, new_record(kernel)});
  });
}

void hold_lock(double ms) {
  std::lock_guard guard(driver.lock);
  sleep_ms(ms);
}

void synchronize() {
  call(CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_RUNTIME_TRACE_CBID_cudaDeviceSynchronize_v3020, [] {
    while (!advance()) sleep_ms(0.2);
  });
}

// A stream's handle is its id. These are for device 0, and for kernels that know their ends.
static uint64_t &free_ns(uint32_t stream) { return advance(), driver.free_ns[{0, stream}]; }
static cudaStream_t stream_handle(uintptr_t id) { return reinterpret_cast<cudaStream_t>(id); }
static cudaEvent_t event_handle(uintptr_t id) { return reinterpret_cast<cudaEvent_t>(id); }
static void wait_until(uint64_t ns) {
  while (now_ns() < ns) sleep_ms(0.2);
}

void record_event(uintptr_t event, uint32_t stream) {
  const cuEventRecord_params arguments = {event_handle(event), stream_handle(stream)};
  call(CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_cuEventRecord,
       [&] { driver.events_ns[event] = free_ns(stream); }, &arguments);
}

void stream_awaits(uint32_t stream, uintptr_t event) {
  const cudaStreamWaitEvent_v3020_params arguments = {stream_handle(stream), event_handle(event), 0};
  call(CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_RUNTIME_TRACE_CBID_cudaStreamWaitEvent_v3020,
       [&] { free_ns(stream) = std::max(free_ns(stream), driver.events_ns[event] + 10000); }, &arguments);
}

void await_stream(uint32_t stream) {
  const cudaStreamSynchronize_v3020_params arguments = {stream_handle(stream)};
  call(CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_RUNTIME_TRACE_CBID_cudaStreamSynchronize_v3020,
       [&] { wait_until(free_ns(stream) + 20000); }, &arguments);
}

void await_event(uintptr_t event) {
  const cudaEventSynchronize_v3020_params arguments = {event_handle(event)};
  call(CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_RUNTIME_TRACE_CBID_cudaEventSynchronize_v3020,
       [&] { wait_until(driver.events_ns[event] + 20000); }, &arguments);
}

void run_kernel(int ms) { launch(lasting("model", ms)), synchronize(); }

CUptiResult cuptiActivityFlushAll(uint32_t is_forced) {
  std::lock_guard guard(driver.lock);
  advance();
  for (; !driver.works.empty(); driver.works.pop_front()) {
    const Work &work = driver.works.front();
    const bool has_ended = work.end_ns && work.end_ns <= now_ns();
    if (!has_ended && !is_forced) break;
    if (has_ended) work.record->start = work.begin_ns, work.record->end = work.end_ns;
    work.record->kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
  }
  for (; !driver.buffers.empty(); driver.buffers.pop_front()) {
    const Buffer &buffer = driver.buffers.front();
    const auto *running = driver.works.empty() ? nullptr : reinterpret_cast<uint8_t *>(driver.works.front().record);
    if (running >= buffer.start && running < buffer.start + buffer.size) break;
    driver.complete(nullptr, 0, buffer.start, buffer.size, buffer.used);
  }
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t *buffer, size_t size, CUpti_Activity **record) {
  uint8_t *next = *record ? reinterpret_cast<uint8_t *>(*record) + sizeof(Record) : buffer;
  if (next + sizeof(Record) > buffer + size) return CUPTI_ERROR_MAX_LIMIT_REACHED;
  uint32_t kind;
  memcpy(&kind, next, sizeof kind);
  if (kind != CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) return CUPTI_ERROR_INVALID_KIND;
  return *record = reinterpret_cast<CUpti_Activity *>(next), CUPTI_SUCCESS;
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t id, const char **name) {
  return names.count({domain, id}) ? (*name = names.at({domain, id}), CUPTI_SUCCESS) : CUPTI_ERROR_INVALID_PARAMETER;
}
CUptiResult cuptiEnableCallback(uint32_t, CUpti_SubscriberHandle, CUpti_CallbackDomain domain, CUpti_CallbackId id) {
  return driver.enabled.insert({domain, id}), CUPTI_SUCCESS;
}
CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *, CUpti_CallbackFunc callback, void *) {
  return driver.callback = callback, CUPTI_SUCCESS;
}
CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc request,
                                           CUpti_BuffersCallbackCompleteFunc complete) {
  return driver.request = request, driver.complete = complete, CUPTI_SUCCESS;
}
CUptiResult cuptiGetVersion(uint32_t *version) { return *version = CUPTI_API_VERSION, CUPTI_SUCCESS; }
CUptiResult cuptiGetResultString(CUptiResult, const char **text) { return *text = "no", CUPTI_SUCCESS; }
CUptiResult cuptiGetDeviceId(CUcontext, uint32_t *device) { return *device = 0, CUPTI_SUCCESS; }
CUptiResult cuptiGetStreamIdEx(CUcontext, CUstream stream, uint8_t, uint32_t *id) {
  return *id = reinterpret_cast<uintptr_t>(stream), CUPTI_SUCCESS;
}
CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc) { return CUPTI_SUCCESS; }
CUptiResult cuptiActivitySetAttribute(CUpti_ActivityAttribute, size_t *, void *) { return CUPTI_SUCCESS; }
CUptiResult cuptiActivityEnable(CUpti_ActivityKind) { return CUPTI_SUCCESS; }
CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext, uint32_t, size_t *count) { return *count = 0, CUPTI_SUCCESS; }

CUresult cuDeviceGetCount(int *count) { return *count = 2, CUDA_SUCCESS; }
CUresult cuDeviceGet(CUdevice *device, int ordinal) { return *device = ordinal, CUDA_SUCCESS; }
CUresult cuDeviceGetPCIBusId(char *text, int size, CUdevice device) {
  return snprintf(text, size, "0000:%d0:00.0", 2 - device), CUDA_SUCCESS;
}

// Device 0 has the limits of an H100, and device 1 those of a T4.
CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device) {
  const std::map<int, std::array<int, 2>> limits = {
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, {9, 7}},
      {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR, {2048, 1024}},
      {CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR, {32, 16}},
      {CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR, {65536, 65536}},
      {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR, {233472, 65536}},
      {CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK, {1024, 0}}};
  return *value = limits.at(attribute)[device], CUDA_SUCCESS;
}

// A GPU's handle is its number.
static unsigned number(nvmlDevice_t gpu) { return reinterpret_cast<uintptr_t>(gpu); }
nvmlReturn_t nvmlInit_v2() { return NVML_SUCCESS; }
const char *nvmlErrorString(nvmlReturn_t) { return "no"; }
nvmlReturn_t nvmlDeviceGetCount_v2(unsigned *count) { return *count = 2, NVML_SUCCESS; }
nvmlReturn_t nvmlDeviceGetHandleByIndex_v2(unsigned index, nvmlDevice_t *gpu) {
  return *gpu = reinterpret_cast<nvmlDevice_t>(uintptr_t{index}), NVML_SUCCESS;
}
nvmlReturn_t nvmlDeviceGetHandleByPciBusId_v2(const char *address, nvmlDevice_t *gpu) {
  return nvmlDeviceGetHandleByIndex_v2(address[5] - '1', gpu);
}
nvmlReturn_t nvmlDeviceGetIndex(nvmlDevice_t gpu, unsigned *index) { return *index = number(gpu), NVML_SUCCESS; }
nvmlReturn_t nvmlDeviceGetUtilizationRates(nvmlDevice_t gpu, nvmlUtilization_t *rates) {
  return rates->gpu = number(gpu) == 1 ? 90 : 0, NVML_SUCCESS;
}
nvmlReturn_t nvmlDeviceGetTemperature(nvmlDevice_t, nvmlTemperatureSensors_t, unsigned *) { return NVML_ERROR_NOT_SUPPORTED; }
nvmlReturn_t nvmlDeviceGetPowerUsage(nvmlDevice_t, unsigned *) { return NVML_ERROR_NOT_SUPPORTED; }
nvmlReturn_t nvmlDeviceGetMemoryInfo_v2(nvmlDevice_t, nvmlMemory_v2_t *) { return NVML_ERROR_NOT_SUPPORTED; }
