//! AMD's roctracer 4.1. Its functions return 0 or a negative status.

use std::ffi::{c_char, c_void};

use crate::loader::{Library, ROCM};

pub type Callback =
    unsafe extern "C" fn(domain: u32, operation: u32, data: *const c_void, argument: *mut c_void);
pub type BufferCallback = unsafe extern "C" fn(begin: *const u8, end: *const u8, argument: *mut c_void);

library! {
    Library { variable: "OMNITRACE_ROCTRACER_LIBRARY", sonames: &["libroctracer64.so.4", "libroctracer64.so"], toolkit: ROCM };
    fn roctracer_version_major() -> u32;
    fn roctracer_version_minor() -> u32;
    fn roctracer_op_string(u32, u32, u32) -> *const c_char;
    fn roctracer_op_code(u32, *const c_char, *mut u32, *mut u32) -> i32;
    fn roctracer_enable_domain_callback(u32, Callback, *mut c_void) -> i32;
    fn roctracer_open_pool(*const roctracer_properties_t) -> i32;
    fn roctracer_open_pool_expl(*const roctracer_properties_t, *mut *mut c_void) -> i32;
    fn roctracer_enable_domain_activity_expl(u32, *mut c_void) -> i32;
    fn roctracer_disable_domain_activity(u32) -> i32;
    fn roctracer_flush_activity_expl(*mut c_void) -> i32;
    fn roctracer_get_timestamp(*mut u64) -> i32;
}

layout! {
    const ROCTRACER_STATUS_ERROR_DEFAULT_POOL_ALREADY_DEFINED: i32 = -5;
    const ACTIVITY_DOMAIN_HSA_API: u32 = 0;
    const ACTIVITY_DOMAIN_HSA_OPS: u32 = 1;
    const ACTIVITY_DOMAIN_HIP_OPS: u32 = 2;
    const ACTIVITY_DOMAIN_HIP_API: u32 = 3;
    const ACTIVITY_DOMAIN_ROCTX: u32 = 6;
    const ACTIVITY_API_PHASE_ENTER: u32 = 0;
    const HIP_OP_ID_DISPATCH: u32 = 0;
    const HIP_OP_ID_COPY: u32 = 1;
    const HSA_OP_ID_DISPATCH: u32 = 0;
    const HSA_OP_ID_COPY: u32 = 1;
    const ROCTX_API_ID_roctxMarkA: u32 = 0;
    const ROCTX_API_ID_roctxRangePushA: u32 = 1;
    const ROCTX_API_ID_roctxRangePop: u32 = 2;
    const ROCTX_API_ID_roctxRangeStartA: u32 = 3;
    const ROCTX_API_ID_roctxRangeStop: u32 = 4;

    struct activity_record_t, 64 bytes {
        domain: u32,
        kind: u32,
        op: u32,
        correlation_id: u64,
        begin_ns: u64,
        end_ns: u64,
        device_id: i32,
        queue_id: u64,
        bytes_or_kernel_name as "kernel_name": usize,
    }

    struct roctracer_properties_t, 48 bytes {
        mode: u32,
        buffer_size: usize,
        alloc_fun: usize,
        alloc_arg: usize,
        buffer_callback_fun: BufferCallback,
        buffer_callback_arg: usize,
    }

    struct hip_api_data_t {
        correlation_id: u64,
        phase: u32,
    }

    struct hsa_api_data_t {
        correlation_id: u64,
        phase: u32,
    }

    struct roctx_api_data_t, 16 bytes {
        message as "args.message": *const c_char,
        id as "args.id": u64,
    }
}
