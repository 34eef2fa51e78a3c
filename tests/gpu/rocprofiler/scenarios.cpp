// What the tests play, with stand-ins for ROCm's runtimes, which start in the real ones' order, and for a GPU.
#include <dlfcn.h>
#include <fcntl.h>
#include <omnitrace/omnitrace.h>
#include <omnitrace/user.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <mutex>
#include <string>
#include <thread>

#include "err.h"
#include "profiler.h"
#include "table.h"

extern "C" int rocprofiler_register_library_api_table(const char *, void *, uint32_t, void **, uint64_t, void *);
// Tells roctracer of a launch and its kernel.
extern "C" void stand_in_submit(uint32_t operation, uint64_t queue, uint64_t later_ns);

namespace {

using Body = std::function<void()>;
constexpr uint64_t MS = 1000000, SAXPY = 11, REDUCE = 12;

struct Runtime : Table {
  explicit Runtime(const char *name) : Table{} {
    void *table = static_cast<Table *>(this);
    uint64_t id;
    rocprofiler_register_library_api_table(name, nullptr, 70000, &table, 1, &id);
  }
  void operator()(rocprofiler_callback_tracing_kind_t kind, int function, const Body &body, void *payload = nullptr) const {
    call ? call(kind, function, payload, body) : body();
  }
};

const Runtime compiler("hip_compiler");

const Runtime &hsa() {
  static const Runtime runtime = [] {
    open("dev/kfd", O_RDONLY);
    const Runtime runtime("hsa");
    if (runtime.symbol) runtime.symbol(ROCPROFILER_CALLBACK_PHASE_LOAD, SAXPY, "_Z5saxpyifPfS_.kd");
    if (runtime.symbol) runtime.symbol(ROCPROFILER_CALLBACK_PHASE_LOAD, REDUCE, "ncclDevKernel_Generic.kd");
    return runtime;
  }();
  return runtime;
}

void hip(int function, const Body &body) {
  static const Runtime runtime("hip");
  runtime(ROCPROFILER_CALLBACK_TRACING_HIP_RUNTIME_API, function, body);
}

// It does its work in order, and reports each piece from a thread of its own.
struct Gpu {
  std::mutex lock;
  std::deque<std::pair<uint64_t, Completion>> queue;
  std::atomic<int> pending{0};
  std::once_flag started;

  // The work starts `later_ns` from now, and lasts a microsecond.
  void submit(Completion completion, uint64_t later_ns) {
    std::call_once(started, [&] { std::thread(&Gpu::run, this).detach(); });
    const std::lock_guard held(lock);
    pending++, queue.emplace_back(now_ns() + later_ns, completion);
  }
  void run() {
    for (;; usleep(200))
      for (const std::lock_guard held(lock); !queue.empty() && queue.front().first + 1000 <= now_ns(); pending--)
        queue.front().second(queue.front().first, queue.front().first + 1000), queue.pop_front();
  }
  void synchronize() {
    while (pending > 0) usleep(200);
  }
} &gpu = *new Gpu;

rocprofiler_kernel_dispatch_info_t packet(uint64_t kernel, uint64_t agent = GPU_2) {
  return {72, {agent}, {0}, kernel, 1, 0, 2048, {64, 2, 1}, {1000, 6, 1}, {}};
}

void dispatch(uint64_t kernel, uint64_t later_ns = 0) {
  hsa()(ROCPROFILER_CALLBACK_TRACING_HSA_CORE_API, HSA_STORE, [=] {
    if (hsa().dispatch) gpu.submit(hsa().dispatch(packet(kernel)), later_ns);
  });
}

void launch(int count = 1, uint64_t later_ns = 0, uint64_t kernel = SAXPY) {
  while (count--) hip(LAUNCH, [=] { dispatch(kernel, later_ns); });
}

void copy(rocprofiler_memory_copy_operation_t direction, uint64_t from, uint64_t to, uint64_t later_ns = 0) {
  hip(COPY, [=] {
    hsa()(ROCPROFILER_CALLBACK_TRACING_HSA_AMD_EXT_API, HSA_COPY, [=] {
      if (hsa().copy) gpu.submit(hsa().copy(direction, from, to, 4096), later_ns);
    });
  });
}

void region(const char *name, const Body &body) {
  omnitrace_push_region(name), body(), omnitrace_pop_region(name);
}

// RCCL tells its profiler of an operation right after it has launched the kernel.
void all_reduce() {
  static const Runtime rccl("rccl");
  rccl(ROCPROFILER_CALLBACK_TRACING_RCCL_API, ALL_REDUCE, [] {
    launch(1, 50 * MS, REDUCE);
    if (!getenv("NCCL_PROFILER_PLUGIN")) return;
    void *plugin = dlopen(getenv("NCCL_PROFILER_PLUGIN"), RTLD_NOW), *context, *handle;
    const auto *profiler = static_cast<const ncclProfiler_v4_t *>(dlsym(plugin, "ncclProfiler_v4"));
    int events;
    ncclProfilerEventDescr_v4_t event = {};
    event.type = ncclProfileColl, event.coll.func = "AllReduce", event.coll.count = 250;
    event.coll.datatype = "ncclFloat32";
    if (profiler->init(&context, &events, "", 9, 1, 1, 0, nullptr) || profiler->startEvent(context, &handle, &event)) abort();
  });
}

void work() {
  region("launches", [] {
    for (int round = 0; round < 100; round++) {
      launch(1, 50 * MS);
      copy(ROCPROFILER_MEMORY_COPY_HOST_TO_DEVICE, CPU, GPU_2, 50 * MS);
      copy(ROCPROFILER_MEMORY_COPY_DEVICE_TO_HOST, GPU_1, CPU, 50 * MS);
    }
  });
  region("reduces", all_reduce);
  gpu.synchronize();
}

// What librocprofiler-sdk-roctx does with each call, which a preloaded wrapper sees as well.
uint64_t roctx(int function, const char *name, const char *text, uint64_t id = 0) {
  static const Runtime runtime("roctx");
  const auto wrapper = reinterpret_cast<uint64_t (*)(uint64_t)>(dlsym(RTLD_DEFAULT, name));
  rocprofiler_callback_tracing_marker_api_data_t data{};
  text ? void(data.args.roctxMarkA.message = text) : void(data.args.roctxRangeStop.id = id);
  const auto body = [&] { data.retval.roctx_range_id_t_retval = wrapper(text ? uint64_t(text) : id); };
  runtime(ROCPROFILER_CALLBACK_TRACING_MARKER_CORE_API, function, body, &data);
  return data.retval.roctx_range_id_t_retval;
}

#define ROCTX(name, ...) roctx(ROCPROFILER_MARKER_CORE_API_ID_##name, #name, __VA_ARGS__)

void ranges() {
  const uint64_t first = ROCTX(roctxRangeStartA, "first"), second = ROCTX(roctxRangeStartA, "second");
  ROCTX(roctxRangePushA, "pushed"), ROCTX(roctxMarkA, "marked"), launch(), ROCTX(roctxRangePop, nullptr);
  ROCTX(roctxRangeStop, nullptr, first), usleep(1000), ROCTX(roctxRangeStop, nullptr, second);
}

void spoiled() {
  launch();
  hsa().dispatch(packet(SAXPY))(0, 0);
  hsa().dispatch(packet(SAXPY))(now_ns(), now_ns() - MS);
  hsa().dispatch(packet(SAXPY, 5))(now_ns(), now_ns());
  hsa().copy(ROCPROFILER_MEMORY_COPY_HOST_TO_DEVICE, CPU, 5, 1)(now_ns(), now_ns());
  copy(ROCPROFILER_MEMORY_COPY_HOST_TO_HOST, CPU, CPU);
  launch(1, 0, 99);
}

void forks() {
  launch(1, 500 * MS);
  for (int status = 0, round = 0; round < 3; round++) {
    if (fork() == 0) {
      region("child", [] { hip(MALLOC, [] {}); });
      hsa().symbol(ROCPROFILER_CALLBACK_PHASE_UNLOAD, SAXPY, "");
      exit(0);
    }
    if (wait(&status) < 0 || status != 0) abort();
  }
}

}  // namespace

extern "C" void scenario(const char *text) {
  const std::string name = text;
  if (const char *tool = getenv("FORCED_TOOL"))
    reinterpret_cast<void (*)()>(dlsym(dlopen(tool, RTLD_NOW | RTLD_LOCAL), "force"))();
  if (name == "late") hsa();
  if (name == "both") launch(), stand_in_submit(0, 0, 0);
  if (name == "reduce") all_reduce();
  if (name == "work") work();
  if (name == "five" || name == "late") region("user", [] { launch(5); });
  if (name == "ranges") region("user", ranges);
  if (name == "spoiled") spoiled();
  if (name == "forks") forks();
  if (name == "hsa") hsa(), region("offload", [] { dispatch(SAXPY); });
  if (name == "inside") region("allocates", [] { hip(MALLOC, [] { dispatch(SAXPY); }); });
  if (name == "unloaded") launch(1, 50 * MS), hsa().symbol(ROCPROFILER_CALLBACK_PHASE_UNLOAD, SAXPY, "");
  if (name == "paused") launch(), omnitrace_user_stop_trace(), launch(3, 50 * MS), omnitrace_user_start_trace();
  if (name == "killed") launch(1000), gpu.synchronize(), launch(1, 3600000 * MS), raise(SIGKILL);
  if (name == "unsynchronized") return launch(20, 300 * MS), omnitrace_finalize();
  if (name == "hung") return launch(), gpu.synchronize(), launch(3, 3600000 * MS), omnitrace_finalize();
  gpu.synchronize();
}
