// Stands in for librocprofiler-sdk.so.1, with its rules on who may ask for what and when. SDK_VERSION gives its version.
// From 1.3.2 on it takes a tool at any time.
#include <dlfcn.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <set>
#include <vector>

#include "table.h"

namespace {

struct Context {
  std::map<int, void (*)(rocprofiler_callback_tracing_record_t, rocprofiler_user_data_t *, void *)> callbacks;
  std::set<int> requests;
  rocprofiler_external_correlation_id_request_cb_t request;
  bool is_started;
};

// Neither is ever destroyed, since the program's GPU runs on during the exit.
auto &contexts = *new std::vector<Context>;
auto &tools = *new std::map<rocprofiler_configure_func_t, rocprofiler_tool_configure_result_t *>;
enum { UNSTARTED, STARTING, STARTED } state;
std::atomic<bool> is_finalized;
std::atomic<uint64_t> last_id;
thread_local uint64_t innermost_call;

void add_tool(void *function);

void start(rocprofiler_configure_func_t forced) {
  if (state == UNSTARTED)
    atexit([] {
      is_finalized = true;
      for (auto [_, tool] : tools)
        if (tool->finalize) tool->finalize(tool->tool_data);
    });
  state = STARTING;
  add_tool(reinterpret_cast<void *>(forced));
  add_tool(dlsym(RTLD_DEFAULT, "rocprofiler_configure"));
  if (const char *path = getenv("ROCP_TOOL_LIBRARIES")) add_tool(dlsym(dlopen(path, RTLD_LAZY), "rocprofiler_configure"));
  state = STARTED;
}

void add_tool(void *function) {
  const auto configure = reinterpret_cast<rocprofiler_configure_func_t>(function);
  if (!configure || tools.count(configure)) return;
  rocprofiler_client_id_t client{sizeof client, nullptr, 77};
  auto *tool = tools[configure] = configure(10201, "1.2.1", tools.size(), &client);
  if (!client.name || client.size != sizeof client || tool->size != sizeof *tool) abort();
  tool->initialize(nullptr, tool->tool_data);
}

// One operation, as each context that asked for its kind sees it.
struct Traced {
  struct Listener {
    rocprofiler_callback_tracing_cb_t callback;
    rocprofiler_callback_tracing_record_t record;
    rocprofiler_user_data_t kept;
  };
  std::vector<Listener> listeners;

  explicit Traced(rocprofiler_callback_tracing_kind_t kind, int request = 0) {
    for (uint64_t at = 0; at < contexts.size(); at++) {
      const Context &context = contexts[at];
      if (!context.is_started || !context.callbacks.count(kind)) continue;
      rocprofiler_callback_tracing_record_t record{};
      record.context_id = {at}, record.thread_id = gettid(), record.kind = kind;
      record.correlation_id.internal = innermost_call, record.correlation_id.ancestor = ~0ull;
      if (context.requests.count(request) &&
          context.request(gettid(), {at}, rocprofiler_external_correlation_id_request_kind_t(request), 0, innermost_call,
                          &record.correlation_id.external, nullptr) != 0)
        abort();
      listeners.push_back({context.callbacks.at(kind), record, {}});
    }
  }

  void tell(int operation, rocprofiler_callback_phase_t phase, void *payload) {
    for (auto &[callback, record, kept] : listeners) {
      record.operation = operation, record.phase = phase, record.payload = payload;
      if (!is_finalized) callback(record, &kept, nullptr);
    }
  }
};

void call(rocprofiler_callback_tracing_kind_t kind, int operation, void *payload, const std::function<void()> &body) {
  const uint64_t outer = innermost_call;
  innermost_call = ++last_id;
  Traced traced(kind);
  traced.tell(operation, ROCPROFILER_CALLBACK_PHASE_ENTER, payload);
  body();
  traced.tell(operation, ROCPROFILER_CALLBACK_PHASE_EXIT, payload);
  innermost_call = outer;
}

void symbol(rocprofiler_callback_phase_t phase, uint64_t id, const char *name) {
  Traced traced(ROCPROFILER_CALLBACK_TRACING_CODE_OBJECT);
  rocprofiler_callback_tracing_code_object_load_data_t object{};
  object.code_object_id = id;
  traced.tell(ROCPROFILER_CODE_OBJECT_LOAD, phase, &object);
  rocprofiler_callback_tracing_code_object_kernel_symbol_register_data_t data{};
  char *copy = strdup(name);
  data.size = sizeof data, data.kernel_id = id, data.kernel_name = copy;
  data.group_segment_size = 16, data.sgpr_count = 96, data.arch_vgpr_count = 40, data.accum_vgpr_count = 8;
  traced.tell(ROCPROFILER_CODE_OBJECT_DEVICE_KERNEL_SYMBOL_REGISTER, phase, &data);
  explicit_bzero(copy, strlen(copy));
  free(copy);
}

Completion dispatch(rocprofiler_kernel_dispatch_info_t info) {
  Traced traced(ROCPROFILER_CALLBACK_TRACING_KERNEL_DISPATCH, ROCPROFILER_EXTERNAL_CORRELATION_REQUEST_KERNEL_DISPATCH);
  rocprofiler_callback_tracing_kernel_dispatch_data_t data{sizeof data, 0, 0, info};
  traced.tell(ROCPROFILER_KERNEL_DISPATCH_ENQUEUE, ROCPROFILER_CALLBACK_PHASE_ENTER, &data);
  traced.tell(ROCPROFILER_KERNEL_DISPATCH_ENQUEUE, ROCPROFILER_CALLBACK_PHASE_EXIT, &data);
  return [=](uint64_t start_ns, uint64_t end_ns) mutable {
    data.start_timestamp = start_ns, data.end_timestamp = end_ns;
    traced.tell(ROCPROFILER_KERNEL_DISPATCH_COMPLETE, ROCPROFILER_CALLBACK_PHASE_NONE, &data);
  };
}

Completion copy(rocprofiler_memory_copy_operation_t direction, uint64_t from, uint64_t to, uint64_t bytes) {
  Traced traced(ROCPROFILER_CALLBACK_TRACING_MEMORY_COPY, ROCPROFILER_EXTERNAL_CORRELATION_REQUEST_MEMORY_COPY);
  rocprofiler_callback_tracing_memory_copy_data_t data{sizeof data, 0, 0, {to}, {from}, bytes, {}, {}};
  traced.tell(direction, ROCPROFILER_CALLBACK_PHASE_ENTER, &data);
  return [=](uint64_t start_ns, uint64_t end_ns) mutable {
    data.start_timestamp = start_ns, data.end_timestamp = end_ns;
    traced.tell(direction, ROCPROFILER_CALLBACK_PHASE_EXIT, &data);
  };
}

constexpr auto OK = ROCPROFILER_STATUS_SUCCESS, LOCKED = ROCPROFILER_STATUS_ERROR_CONFIGURATION_LOCKED;

}  // namespace

extern "C" {

rocprofiler_status_t rocprofiler_get_version(uint32_t *major, uint32_t *minor, uint32_t *patch) {
  sscanf(getenv("SDK_VERSION") ? getenv("SDK_VERSION") : "1.2.1", "%u.%u.%u", major, minor, patch);
  return OK;
}

rocprofiler_status_t rocprofiler_force_configure(rocprofiler_configure_func_t configure) {
  uint32_t major, minor, patch;
  rocprofiler_get_version(&major, &minor, &patch);
  if (state != UNSTARTED && minor * 100 + patch < 302) return LOCKED;
  setenv("ROCPROFILER_REGISTER_FORCE_LOAD", "1", 1);
  return start(configure), OK;
}

int rocprofiler_set_api_table(const char *, uint64_t, uint64_t, void **tables, uint64_t) {
  if (state == UNSTARTED) start(nullptr);
  *static_cast<Table *>(*tables) = {call, symbol, dispatch, copy};
  return 0;
}

rocprofiler_status_t rocprofiler_create_context(rocprofiler_context_id_t *id) {
  if (state != STARTING) return LOCKED;
  if (id->handle != 0) return ROCPROFILER_STATUS_ERROR_CONTEXT_ID_NOT_ZERO;
  id->handle = contexts.size();
  return contexts.emplace_back(), OK;
}

rocprofiler_status_t rocprofiler_start_context(rocprofiler_context_id_t id) {
  return contexts.at(id.handle).is_started = true, OK;
}

rocprofiler_status_t rocprofiler_configure_callback_tracing_service(rocprofiler_context_id_t id,
                                                                    rocprofiler_callback_tracing_kind_t kind,
                                                                    const rocprofiler_tracing_operation_t *, size_t,
                                                                    rocprofiler_callback_tracing_cb_t callback, void *) {
  if (state != STARTING) return LOCKED;
  const bool is_new = contexts.at(id.handle).callbacks.emplace(kind, callback).second;
  return is_new ? OK : ROCPROFILER_STATUS_ERROR_SERVICE_ALREADY_CONFIGURED;
}

rocprofiler_status_t rocprofiler_configure_external_correlation_id_request_service(
    rocprofiler_context_id_t id, const rocprofiler_external_correlation_id_request_kind_t *kinds, size_t count,
    rocprofiler_external_correlation_id_request_cb_t callback, void *) {
  contexts.at(id.handle).requests.insert(kinds, kinds + count);
  return contexts.at(id.handle).request = callback, OK;
}

rocprofiler_status_t rocprofiler_query_callback_tracing_kind_operation_name(rocprofiler_callback_tracing_kind_t kind,
                                                                            int operation, const char **name, uint64_t *) {
  const std::map<int, std::vector<const char *>> names = {
      {ROCPROFILER_CALLBACK_TRACING_HIP_RUNTIME_API, {"hipLaunchKernel", "hipMemcpyAsync", "hipMalloc"}},
      {ROCPROFILER_CALLBACK_TRACING_HSA_CORE_API, {"hsa_signal_store_screlease"}},
      {ROCPROFILER_CALLBACK_TRACING_HSA_AMD_EXT_API, {"hsa_amd_memory_async_copy"}},
      {ROCPROFILER_CALLBACK_TRACING_RCCL_API, {"ncclAllReduce"}}};
  return *name = names.at(kind).at(operation), OK;
}

rocprofiler_status_t rocprofiler_query_available_agents(rocprofiler_agent_version_t version,
                                                        rocprofiler_query_available_agents_cb_t callback, size_t size,
                                                        void *argument) {
  if (version != ROCPROFILER_AGENT_INFO_VERSION_0 || size > sizeof(rocprofiler_agent_v0_t)) abort();
  rocprofiler_agent_v0_t agents[3] = {};
  const void *pointers[3];
  for (uint32_t node = 0; node < 3; node++) {
    agents[node].id = {CPU + node}, agents[node].node_id = node, pointers[node] = &agents[node];
    agents[node].location_id = (5 - node) << 8;
    agents[node].type = node ? ROCPROFILER_AGENT_TYPE_GPU : ROCPROFILER_AGENT_TYPE_CPU;
  }
  return callback(version, pointers, 3, argument);
}

rocprofiler_status_t rocprofiler_get_timestamp(rocprofiler_timestamp_t *time) { return *time = now_ns(), OK; }
}
