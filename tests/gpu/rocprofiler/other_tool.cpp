// Another tool of rocprofiler-sdk. It prints how many kernels it saw.
#include <atomic>
#include <cstdio>

#include "interface.h"

static std::atomic<int> kernels;

static int initialize(rocprofiler_client_finalize_t, void *) {
  const auto count = [](rocprofiler_callback_tracing_record_t record, rocprofiler_user_data_t *, void *) {
    kernels += record.operation == ROCPROFILER_KERNEL_DISPATCH_COMPLETE && record.correlation_id.external.value == 0;
  };
  rocprofiler_context_id_t context{};
  rocprofiler_create_context(&context);
  rocprofiler_configure_callback_tracing_service(context, ROCPROFILER_CALLBACK_TRACING_KERNEL_DISPATCH, nullptr, 0, count,
                                                 nullptr);
  return rocprofiler_start_context(context);
}

rocprofiler_tool_configure_result_t *rocprofiler_configure(uint32_t, const char *, uint32_t, rocprofiler_client_id_t *id) {
  static rocprofiler_tool_configure_result_t tool{sizeof tool, initialize, [](void *) { printf("%d kernels\n", +kernels); },
                                                  nullptr};
  id->name = "other";
  return &tool;
}

extern "C" void force() {
  if (rocprofiler_force_configure(rocprofiler_configure) != ROCPROFILER_STATUS_SUCCESS) puts("locked out");
}
