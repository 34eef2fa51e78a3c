// rocprofiler-sdk's headers as Triton ships them, and the two payloads that its copy leaves out. The compiler can check
// those only as far as their members' types go.
#pragma once
#include <rocprofiler-sdk/agent.h>
#include <rocprofiler-sdk/external_correlation.h>
#include <rocprofiler-sdk/marker/api_id.h>
#include <rocprofiler-sdk/registration.h>
// Triton's cut of the next header has lost its C linkage. What it includes must not get that.
#include <rocprofiler-sdk/hip/api_args.h>
#include <rocprofiler-sdk/marker/api_args.h>
extern "C" {
#include <rocprofiler-sdk/callback_tracing.h>
}

struct rocprofiler_callback_tracing_kernel_dispatch_data_t {
  uint64_t size;
  rocprofiler_timestamp_t start_timestamp, end_timestamp;
  rocprofiler_kernel_dispatch_info_t dispatch_info;
};

struct rocprofiler_callback_tracing_memory_copy_data_t {
  uint64_t size;
  rocprofiler_timestamp_t start_timestamp, end_timestamp;
  rocprofiler_agent_id_t dst_agent_id, src_agent_id;
  uint64_t bytes;
  rocprofiler_address_t dst_address, src_address;
};

extern "C" rocprofiler_status_t rocprofiler_create_context(rocprofiler_context_id_t *);
extern "C" rocprofiler_status_t rocprofiler_start_context(rocprofiler_context_id_t);
