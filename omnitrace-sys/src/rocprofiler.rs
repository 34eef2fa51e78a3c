//! AMD's rocprofiler-sdk 1.x. Its functions return 0 or a status.
//!
//! Before 1.0 a correlation id had no ancestor, which moved the rest of every record.

use std::ffi::{c_char, c_int, c_void};

use crate::loader::{Library, ROCM, Toolkit};

/// The library through which ROCm's runtimes hand their functions to rocprofiler-sdk.
pub const REGISTER: &str = "librocprofiler-register.so";

pub type Context = u64;
pub type Configure = unsafe extern "C" fn(
    version: u32,
    about: *const c_char,
    priority: u32,
    client: *mut rocprofiler_client_id_t,
) -> *const rocprofiler_tool_configure_result_t;
pub type Callback = unsafe extern "C" fn(
    record: rocprofiler_callback_tracing_record_t,
    kept: *mut u64,
    argument: *mut c_void,
);
pub type CorrelationCallback = unsafe extern "C" fn(
    thread: u64,
    context: Context,
    kind: u32,
    operation: i32,
    internal: u64,
    external: *mut u64,
    argument: *mut c_void,
) -> c_int;
pub type AgentsCallback = unsafe extern "C" fn(
    version: u32,
    agents: *const *const rocprofiler_agent_v0_t,
    count: usize,
    argument: *mut c_void,
) -> u32;

library! {
    Library {
        variable: "OMNITRACE_ROCPROFILER_SDK_LIBRARY",
        sonames: &["librocprofiler-sdk.so.1", "librocprofiler-sdk.so"],
        toolkit: Toolkit { runtime: Some(REGISTER), ..ROCM },
    };
    fn rocprofiler_get_version(*mut u32, *mut u32, *mut u32) -> u32;
    fn rocprofiler_force_configure(Configure) -> u32;
    fn rocprofiler_create_context(*mut Context) -> u32;
    fn rocprofiler_start_context(Context) -> u32;
    fn rocprofiler_configure_callback_tracing_service(Context, u32, *const i32, usize, Callback, *mut c_void) -> u32;
    fn rocprofiler_configure_external_correlation_id_request_service(
        Context, *const u32, usize, CorrelationCallback, *mut c_void
    ) -> u32;
    fn rocprofiler_query_callback_tracing_kind_operation_name(u32, i32, *mut *const c_char, *mut u64) -> u32;
    fn rocprofiler_query_available_agents(u32, AgentsCallback, usize, *mut c_void) -> u32;
    fn rocprofiler_get_timestamp(*mut u64) -> u32;
}

layout! {
    const ROCPROFILER_STATUS_ERROR_CONFIGURATION_LOCKED: u32 = 16;
    const ROCPROFILER_AGENT_INFO_VERSION_0: u32 = 1;
    const ROCPROFILER_AGENT_TYPE_GPU: u32 = 2;
    const ROCPROFILER_CALLBACK_PHASE_ENTER: u32 = 1;
    const ROCPROFILER_CALLBACK_PHASE_EXIT: u32 = 2;
    const ROCPROFILER_CALLBACK_PHASE_LOAD: u32 = 1;
    const ROCPROFILER_CALLBACK_TRACING_HSA_CORE_API: u32 = 1;
    const ROCPROFILER_CALLBACK_TRACING_HSA_AMD_EXT_API: u32 = 2;
    const ROCPROFILER_CALLBACK_TRACING_HIP_RUNTIME_API: u32 = 5;
    const ROCPROFILER_CALLBACK_TRACING_MARKER_CORE_API: u32 = 7;
    const ROCPROFILER_CALLBACK_TRACING_CODE_OBJECT: u32 = 10;
    const ROCPROFILER_CALLBACK_TRACING_KERNEL_DISPATCH: u32 = 12;
    const ROCPROFILER_CALLBACK_TRACING_MEMORY_COPY: u32 = 13;
    const ROCPROFILER_CALLBACK_TRACING_RCCL_API: u32 = 14;
    const ROCPROFILER_EXTERNAL_CORRELATION_REQUEST_MEMORY_COPY: u32 = 10;
    const ROCPROFILER_EXTERNAL_CORRELATION_REQUEST_KERNEL_DISPATCH: u32 = 11;
    const ROCPROFILER_CODE_OBJECT_DEVICE_KERNEL_SYMBOL_REGISTER: i32 = 2;
    const ROCPROFILER_KERNEL_DISPATCH_ENQUEUE: i32 = 1;
    const ROCPROFILER_KERNEL_DISPATCH_COMPLETE: i32 = 2;
    const ROCPROFILER_MEMORY_COPY_HOST_TO_DEVICE: i32 = 2;
    const ROCPROFILER_MEMORY_COPY_DEVICE_TO_HOST: i32 = 3;
    const ROCPROFILER_MEMORY_COPY_DEVICE_TO_DEVICE: i32 = 4;
    const ROCPROFILER_MARKER_CORE_API_ID_roctxMarkA: i32 = 0;
    const ROCPROFILER_MARKER_CORE_API_ID_roctxRangePushA: i32 = 1;
    const ROCPROFILER_MARKER_CORE_API_ID_roctxRangePop: i32 = 2;
    const ROCPROFILER_MARKER_CORE_API_ID_roctxRangeStartA: i32 = 3;
    const ROCPROFILER_MARKER_CORE_API_ID_roctxRangeStop: i32 = 4;

    struct rocprofiler_client_id_t {
        _size: usize,
        name: *const c_char,
    }

    struct rocprofiler_tool_configure_result_t, 32 bytes {
        size: usize,
        initialize: unsafe extern "C" fn(finalize: *const c_void, argument: *mut c_void) -> c_int,
        finalize: unsafe extern "C" fn(argument: *mut c_void),
        tool_data: usize,
    }

    struct rocprofiler_callback_tracing_record_t, 64 bytes {
        _context_thread_and_internal_id: [u64; 3],
        external_id as "correlation_id.external": u64,
        _ancestor: u64,
        kind: u32,
        operation: i32,
        phase: u32,
        payload: *const c_void,
    }

    struct rocprofiler_agent_v0_t {
        _size: u64,
        id: u64,
        kind as "type": u32,
        _properties: [u32; 22],
        location_id: u32,
        domain: u32,
        _more_properties: [u32; 41],
        node_id: u32,
    }

    struct KernelSymbol = "rocprofiler_callback_tracing_code_object_kernel_symbol_register_data_t" {
        _size: u64,
        kernel_id: u64,
        _code_object: u64,
        kernel_name: *const c_char,
        _object_and_segments: [u64; 3],
        _scalar_registers: u32,
        arch_vgpr_count: u32,
        accum_vgpr_count: u32,
    }

    struct Dispatch = "rocprofiler_callback_tracing_kernel_dispatch_data_t" {
        size: u64,
        start_timestamp: u64,
        end_timestamp: u64,
        _size_of_the_rest: u64,
        agent_id as "dispatch_info.agent_id": u64,
        queue_id as "dispatch_info.queue_id": u64,
        kernel_id as "dispatch_info.kernel_id": u64,
        _dispatch_id: u64,
        _private_segment_size: u32,
        group_segment_size as "dispatch_info.group_segment_size": u32,
        workgroup_size as "dispatch_info.workgroup_size": [u32; 3],
        grid_size as "dispatch_info.grid_size": [u32; 3],
    }

    struct MemoryCopy = "rocprofiler_callback_tracing_memory_copy_data_t" {
        size: u64,
        start_timestamp: u64,
        end_timestamp: u64,
        dst_agent_id: u64,
        src_agent_id: u64,
        bytes: u64,
    }

    struct Marker = "rocprofiler_callback_tracing_marker_api_data_t" {
        _size: u64,
        message_or_id as "args.roctxRangeStop.id": usize,
        _second_argument: u64,
        new_id as "retval.roctx_range_id_t_retval": u64,
    }
}
